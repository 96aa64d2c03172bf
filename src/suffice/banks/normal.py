"""Normals of one variable, some of whose values may be censored."""

from typing import Any

import numpy as np

from suffice.banks.gaussian import GaussianBank
from suffice.core.statistics import Scatters
from suffice.core.types import Floats
from suffice.data.rows import Ranges, Rows


class NormalBank(GaussianBank):
    def log_likelihoods(self, block: Rows) -> Floats:
        if block.ranges is None:
            return super().log_likelihoods(block)
        return np.array([model._log_likelihoods(block) for model in self.models()])

    def expect(self, block: Rows, weights: Floats) -> Any:
        if (ranges := block.ranges) is None:
            return super().expect(block, weights)
        exact = self._moments(block.values[block.exact, None], weights[:, block.exact])
        weights = weights[:, ranges.rows]
        means, variances = np.array([_truncated(m, ranges) for m in self.models()]).swapaxes(0, 1)
        counts = weights.sum(axis=1)
        centres = (weights * means).sum(axis=1) / (counts + 1e-300)
        scatters = (weights * (variances + (means - centres[:, None]) ** 2)).sum(axis=1)
        return exact + Scatters(counts, centres[:, None], scatters[:, None, None])


def _truncated(model: Any, ranges: Ranges) -> tuple[Floats, Floats]:
    """The mean and variance of a normal within each range."""
    low, high = model._standardize(ranges.lower), model._standardize(ranges.upper)
    log_mass = model._log_ranges(ranges)
    at_low, at_high = (np.exp(next(model._terms(end)) - log_mass) for end in (low, high))
    mean = np.clip(np.nan_to_num(at_low - at_high), low, high)
    square = 1 + np.nan_to_num(low * at_low) - np.nan_to_num(high * at_high)
    # The bounds only matter for a range so narrow or far that the differences cancel.
    var = np.clip(square - mean * mean, 0, np.minimum((high - low) ** 2 / 12, 1))
    return model._restore(mean), np.nan_to_num(var) * model.sd**2
