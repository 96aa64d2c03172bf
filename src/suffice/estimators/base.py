"""What the shells share."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from suffice.core.types import Data, Floats, Seed


class Shell(BaseEstimator):
    """An estimator of dense numeric tables in which NaN is a missing cell."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _table(self, X: Data, *, fitting: bool = False) -> Floats:
        if not fitting:
            check_is_fitted(self)
        # The core refuses infinities in its own pass over the data.
        return validate_data(self, X, reset=fitting, dtype=np.float64, ensure_all_finite=False)

    @property
    def _columns(self) -> list[str] | None:
        return list(self.feature_names_in_) if hasattr(self, "feature_names_in_") else None


def as_seed(random_state: Any) -> Seed:
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    return random_state


def class_array(classes: Any, y: Data) -> Any:
    """The classes in the type of the labels that were given."""
    return np.array(
        classes, dtype=np.asarray(y).dtype if len(set(map(type, classes))) == 1 else object
    )
