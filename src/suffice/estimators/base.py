"""What the shells share."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from suffice.core.errors import DataError
from suffice.core.types import Data, Floats, Seed
from suffice.data.arrays import as_array
from suffice.data.matrices import whole_frame
from suffice.data.streams.sources import as_stream, is_stream
from suffice.data.tables import column_keys
from suffice.inference.class_moments import aligned_sum, class_moments, read_table_of_classes
from suffice.inference.labelled import Labelled

# The core refuses infinities in its own pass over the data.
_AS_FLOATS = {"dtype": np.float64, "ensure_all_finite": False}


class Shell(BaseEstimator):
    """An estimator of dense numeric tables in which NaN is a missing cell."""

    n_features_in_: int

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _table(self, X: Data, *, fitting: bool = False) -> Floats:
        # scikit-learn's own checks take longer than a small fit or prediction does.
        values, names = _plain(X)
        if values is not None and fitting:
            self.n_features_in_ = values.shape[1]
            self._name_features(names)
            return values
        known = values is not None and "model_" in vars(self)
        if known and (names, values.shape[1]) == (self._columns, self.n_features_in_):
            return values
        if not fitting:
            check_is_fitted(self)
        return validate_data(self, X, reset=fitting, **_AS_FLOATS)

    def _name_features(self, names: tuple[str, ...] | None) -> None:
        self.__dict__.pop("feature_names_in_", None)
        if names is not None:
            self.feature_names_in_ = np.array(names, object)

    def _source(self, X: Data, **extras: Data) -> tuple[Any, ...]:
        """The table to fit, then its labels or weights; None for those that a stream now holds."""
        if not is_stream(X):
            return self._table(X, fitting=True), *extras.values()
        stream = as_stream(X, True, **extras)
        self._name_features(stream.names)
        return stream, *[None] * len(extras)

    def _more(self, X: Data, **extras: Data) -> tuple[Any, ...]:
        """As `_source`, for further rows, which must be like the first."""
        if not is_stream(X):
            return validate_data(self, X, reset=False, **_AS_FLOATS), *extras.values()
        stream = as_stream(X, True, **extras)
        if self._columns and stream.names not in (None, self._columns):
            stream = stream.selected(self._columns)
        return stream, *[None] * len(extras)

    def _check_width(self, dimension: int, first: bool) -> None:
        if not first and dimension != self.n_features_in_:
            raise DataError(f"The earlier rows had {self.n_features_in_} columns, not {dimension}.")
        self.n_features_in_ = dimension

    @property
    def _columns(self) -> tuple[str, ...] | None:
        return tuple(self.feature_names_in_) if hasattr(self, "feature_names_in_") else None


def _plain(X: Data) -> tuple[Any, tuple[str, ...] | None]:
    """A matrix or a pandas frame of floats, and its names; or None, if it has to be checked."""
    names = None
    if type(X) is not np.ndarray:
        if (values := whole_frame(X, None)) is None:
            return None, None
        X, names = values, column_keys(X)
        if set(map(type, names)) != {str} or len(set(names)) < len(names):
            return None, None
    return X if X.dtype in (np.float64, np.float32) and X.ndim == 2 and X.size else None, names


def as_seed(random_state: Any) -> Seed:
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    return random_state


def class_array(classes: Any, y: Data) -> Any:
    """The classes in the type of the labels that were given."""
    kind = np.asarray(y).dtype if len(set(map(type, classes))) == 1 else np.dtype(object)
    return np.array(classes, dtype=None if kind.kind in "US" else kind)


class Supervised(Shell):
    """An estimator that reads the moments of classes, at once or batch by batch."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _labelled(
        self, X: Data, y: Data, weights: Data, *, first: bool = True
    ) -> tuple[Labelled, Any]:
        y = y if is_stream(X) else checked_labels(self, y)
        X, y, weights = (self._source if first else self._more)(X, labels=y, weights=weights)
        labelled = read_table_of_classes(X, y, weights, self._columns)
        self._check_width(labelled.rows.dimension, first)
        return labelled, labelled.classes if y is None else y

    def _cases(self, X: Data, y: Data, weights: Data) -> Labelled:
        """Labelled rows, with columns matched by name. The estimator is left as it is."""
        y = y if is_stream(X) else checked_labels(self, y)
        return read_table_of_classes(X, y, weights, self._columns)

    def _absorb(self, X: Data, y: Data, weights: Data) -> tuple[Labelled, Any]:
        """Add a batch to `_moments`, and its classes to `classes_`."""
        first = "_moments" not in vars(self)
        labelled, y = self._labelled(X, y, weights, first=first)
        if labelled.rows.gaps:
            raise DataError("partial_fit takes complete rows. With missing cells, use fit.")
        classes, stats = labelled.classes, class_moments(labelled, "own")
        if not first:
            classes, stats = aligned_sum(self._classes, self._moments, classes, stats)
        self._remember(classes, stats, y)
        return labelled, y

    def _remember(self, classes: Any, stats: Any, y: Any) -> None:
        self._classes, self._moments = tuple(classes), stats
        self.classes_ = class_array(classes, y)


def checked_labels(estimator: Any, y: Data) -> Any:
    if y is None:
        raise DataError(
            f"{type(estimator).__name__} requires y to be passed, but the target y is None."
        )
    if isinstance(y, str):
        raise DataError(f"Give the classes themselves: only a stream takes the name {y!r}.")
    if (y := as_array(y)).ndim != 1 or y.dtype.kind == "c":
        y = column_or_1d(y, warn=True)
    if y.dtype.kind == "f" and (wrong := ~np.isfinite(y) | (y != np.floor(y))).any():
        raise DataError(
            f"Unknown label type: y must hold classes, not continuous values such as {y[wrong][0]}."
        )
    return y
