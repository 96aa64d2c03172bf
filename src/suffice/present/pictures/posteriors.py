"""Marginal posteriors; of several posteriors, how they sharpen as data arrive."""

from itertools import islice
from typing import Any

import numpy as np

from suffice.families.scalar import Scalar
from suffice.present.pictures.scene import Scene, add_legend, name_axes

_MOST_PANELS, _MOST_NAMED = 8, 6


def marginals(scene: Scene) -> list[Any]:
    posteriors = list(scene.result) if isinstance(scene.result, list | tuple) else [scene.result]
    last = posteriors[-1]
    numbers = last.template._with(**last.mean)._entries()
    moving = (
        own for own in numbers if own[1] in last.sd and np.asarray(last.sd[own[1]])[own[2]] != 0
    )
    shown = list(islice(moving, _MOST_PANELS))
    axes = scene.axes(len(shown))
    named = np.linspace(1, len(posteriors), _MOST_NAMED).round()
    for axis, (label, name, at) in zip(axes, shown, strict=False):
        models = [own.marginal(name, *at) for own in posteriors]
        ends = np.array([model.quantile([0.002, 0.998]) for model in models])
        # A vague first posterior must not squeeze the last into a line.
        reach = 4 * (ends[-1, 1] - ends[-1, 0])
        low, high = max(ends.min(), ends[-1, 0] - reach), min(ends.max(), ends[-1, 1] + reach)
        for place, (own, model) in enumerate(zip(posteriors, models, strict=True), 1):
            style = {"color": "C0", "alpha": 0.2 + 0.8 * (place / len(models)) ** 2}
            _curve(
                axis, model, low, high, label=f"n = {own.n:,g}" if place in named else None, **style
            )
        prior = last.prior.get(name)
        if len(posteriors) == 1 and isinstance(prior, Scalar) and not (at or prior._discrete):
            _curve(axis, prior, low, high, color="0.5", linestyle="--", label="prior")
        axis.set_ylim(0, None)
        name_axes(axis, label, "posterior density")
    add_legend(axes[0])
    return axes


def _curve(axis: Any, model: Any, low: float, high: float, **style: Any) -> None:
    if model._discrete:
        grid = np.unique(model.quantile(np.linspace(0.001, 0.999, 500)))
        axis.plot(grid, model.pdf(grid), ".", **style)
    else:
        grid = np.linspace(low - (high - low) / 20, high + (high - low) / 20, 500)
        axis.plot(grid, model.pdf(grid), **style)
