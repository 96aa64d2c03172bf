"""From --columns, --family and --structure to the models that a hidden state chooses among."""

import re
from dataclasses import dataclass
from typing import Any, Self

import suffice as sf
from suffice.cli.columns import (
    Variable,
    default_columns,
    listed_columns,
    read_variables,
    worded_columns,
)
from suffice.cli.model_names import bare, listed_models, parse_model
from suffice.core.errors import DataError, ModelError
from suffice.data.files import Table

#: Each name's structure, and whether the members share the covariance.
_STRUCTURES = {
    "full": ("full", None), "diag": ("diag", None), "spherical": ("spherical", None),
    "shared": ("full", "cov"), "shared-diag": ("diag", "cov"),
    "shared-spherical": ("spherical", "cov"),
}  # fmt: skip
_SYNONYMS = {"diagonal": "diag", "tied": "shared", "shared-full": "shared"}


@dataclass
class Members:
    """The columns to model, and each member to try with what it shares."""

    names: list[str]
    choices: list[tuple[Any, str | None]]
    #: Where the data are, if they are one variable.
    variable: Variable | None

    @classmethod
    def chosen(
        cls, table: Table, columns: list[str] | None, families: list[str] | None, structure: str,
        taken: list[str | None], censoring: tuple[str | None, ...] = (None, None, None),
    ) -> Self:  # fmt: skip
        texts = listed_models(families or ["normal"])
        pairs = [re.fullmatch(r"(.+?)=([^=(]+(?:\(.*\))?)", text) for text in texts]
        by_column = {
            table.find(p[1]): parse_model(p[2])
            for p in pairs
            if p and p[1].count("(") == p[1].count(")")
        }
        if by_column and (len(by_column) < len(texts) or columns):
            raise ModelError(
                "Give each column's family once, as name=family, and leave out --columns."
            )
        names = list(by_column) or (listed_columns(table, columns) if columns else [])
        variable = None
        if any(censoring):
            if len(names) > 1:
                raise DataError("--event, --lower and --upper apply to a single variable.")
            event, lower, upper = censoring
            variable = Variable.named(
                table, names[0] if names else None, event, lower, upper, taken
            )
        elif len(names := names or default_columns(table, taken)) == 1:
            variable = Variable(names[0])
            if not families and names[0] not in table.numeric_names():
                texts = ["categorical"]
        models = [sf.Independent(by_column)] if len(by_column) > 1 else list(by_column.values())
        count = 1 if variable else len(names)
        choices = [
            (_structured(model, count, kind), shared)
            for model in models or map(_member, texts)
            for kind, shared in _parse_structures(structure)
        ]
        return cls([str(variable)] if variable else names, list(dict.fromkeys(choices)), variable)

    def sized(self, counts: list[int]) -> list[tuple[Any, int, str | None]]:
        """Each member, count and sharing to try. One member has nothing to share."""
        every = (
            (model, k, shared if k > 1 else None) for model, shared in self.choices for k in counts
        )
        return list(dict.fromkeys(every))

    @property
    def worded(self) -> list[str]:
        return worded_columns(self.choices[0][0], self.names)

    def read(self, table: Table) -> Any:
        model = self.choices[0][0]
        if self.variable:
            return self.variable.read(table, model)
        return read_variables(table, self.names, model)


def _member(text: str) -> Any:
    if family := {"multinomial": sf.Multinomial, "dirichlet": sf.Dirichlet}.get(bare(text)):
        return family()
    return parse_model(re.sub(r"(?i)^multivariate[-_ ]?", "", text))


def _parse_structures(text: str) -> list[tuple[str, str | None]]:
    names = [name.strip().lower().replace("_", "-") for name in text.split(",")]
    names = list(_STRUCTURES) if names == ["all"] else [_SYNONYMS.get(name, name) for name in names]
    if unknown := set(names) - set(_STRUCTURES):
        raise ModelError(
            f"There is no structure {min(unknown)!r}. Choose from {', '.join(_STRUCTURES)}."
        )
    return [_STRUCTURES[name] for name in names]


def _structured(model: Any, count: int, structure: str) -> Any:
    """A family of one variable, extended to `count` of them."""
    if count == 1 or model._layout[0] == "table":
        return model
    if model == sf.Normal():
        return sf.MultivariateNormal(structure=structure)
    if structure != "full":
        raise ModelError(f"The structure {structure} is for the normal family, not {model.name}.")
    if isinstance(model, sf.StudentT) and model.blanks[-2:] == ("loc", "scale"):
        return sf.MultivariateT(model.df)
    return sf.Independent([model] * count)
