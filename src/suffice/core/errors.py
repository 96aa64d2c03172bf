"""Errors and warnings. Each says what is wrong, where, and what to do."""


class SufficeError(ValueError):
    """The base of every error that Suffice raises on purpose."""


class ModelError(SufficeError):
    """A model, or a request made of it, is not valid."""


class DataError(SufficeError):
    """The data cannot be used as they are."""


class RowError(DataError):
    """One row is at fault. `row` counts from 0, so that a file's reader can name its line."""

    def __init__(self, problem: str, row: int) -> None:
        super().__init__(problem, row)
        self.problem = problem
        self.row = row

    def __str__(self) -> str:
        return f"Row {self.row}: {self.problem}"


class FitError(SufficeError):
    """The data are valid, but no estimate exists."""


class FitWarning(UserWarning):
    """A fit was returned, but must be read with care."""


class ConvergenceWarning(FitWarning):
    """The search stopped before it reached a maximum."""


class ImpossiblePathWarning(UserWarning):
    """A step-by-step decoder gave states that the model cannot pass through."""
