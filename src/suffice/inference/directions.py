"""A projection with what its directions explain."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from suffice.core.types import Data, Floats
from suffice.data.tables import Columns
from suffice.inference.discriminants import Discriminant
from suffice.inference.labelled import Labelled
from suffice.inference.pca import Components, summarize
from suffice.inference.separation import fisher_directions
from suffice.models.projection import Projection


@dataclass
class Directions:
    """Its fields have the names of an estimator's, so that either can be drawn and listed."""

    model_: Projection
    components_: Floats
    explained_variance_ratio_: Floats
    explained_variance_: Floats | None = None

    @classmethod
    def principal(
        cls, data: Data, weights: Data, count: Any, standardize: bool, whiten: bool = False,
        columns: Columns = None,
    ) -> "Directions":  # fmt: skip
        root = summarize(data, weights, count, standardize, columns)
        found = Components.of(root, count, standardize)
        model = found.projection(root, whiten, columns)
        return cls(model, found.axes, found.shares, found.variances)

    @classmethod
    def fisher(cls, cases: Labelled, count: int | None, columns: Columns) -> "Directions":
        model, shares = fisher_directions(Discriminant(1.0).moments(cases), count, columns)
        return cls(model, model.matrix, shares)

    def facing(self, others: Floats) -> "Directions":
        """With each direction's sign that of its product with the same line of `others`."""
        signs = np.copysign(1.0, np.vecdot(self.components_, others))
        return replace(self, components_=self.components_ * signs[:, None])
