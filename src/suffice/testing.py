"""The contract that every model keeps, as a test that users can run on their own families."""

import copy
import pickle
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import suffice as sf
from suffice.data.support import Support
from suffice.families.distribution import Distribution
from suffice.families.free_form import FreeForm
from suffice.families.scalar import Scalar

_ROWS = 400
#: Enough rows that a fit is split over threads.
_MANY_ROWS = 300_000


def check_model(model: Distribution, seed: int = 0) -> None:
    """Raise AssertionError if `model` breaks the contract that every model keeps.

    It checks that the model is an immutable value that survives saving; that its density, cdf,
    quantiles, moments and draws agree; and that its fit reaches the true parameters' likelihood and
    does not depend on units, weights against repeats, merging, missing rows or threads.

    A filled model is checked on its own draws. One with blanks is first fitted to made-up data.
    """
    rng = np.random.default_rng(seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", sf.FitWarning)
        template = model if model.blanks else model._blanked()
        if model.blanks:
            model = sf.fit(template, _made_up_data(template, rng)).model
        data = model.sample(_ROWS, seed)
        assert_array_equal(data, model.sample(_ROWS, seed), "a seed must fix the draws")
        _check_value(model)
        if isinstance(model, Scalar) and data.ndim == 1 and data.dtype.kind in "fi":
            _check_functions(model, seed)
        fit = sf.fit(template, data)
        _require(fit.converged, "the fit must converge")
        reached = fit.loglik >= model.loglik(data) - 1e-6 or not model._parametric
        _require(reached, "the fit must reach the true likelihood")
        _require(fit.model == sf.fit(template, data).model, "one call must give one answer")
        assert_allclose(fit.loglik, fit.model.logpdf(data).sum(), 1e-9, 1e-7, err_msg="loglik")
        _check_weights(template, data, rng)
        _check_missing(fit, data)
        if template._summarizable:
            _check_merging(fit, data)
        _check_units(fit, data)
        many: Any = _MANY_ROWS // np.size(data[0])
        many = [many // 8] * 8 if model._sequential else many
        _check_threads(fit, model.sample(many, seed))


def _require(holds: Any, rule: str) -> None:
    if not holds:
        raise AssertionError(rule)


def _assert_same(first: sf.Fit, second: sf.Fit, rule: str) -> None:
    assert_allclose(first.loglik, second.loglik, 1e-9, 1e-6, err_msg=rule)
    if not first.model._parametric:
        x = first.model.sample(50, 0)
        assert_allclose(second.model.logpdf(x), first.model.logpdf(x), 0, 1e-6, err_msg=rule)
        return
    for name, value in first.params.items():
        margin = 1e-4 * np.nan_to_num(first.se.get(name, 0.0)).max()
        # EM stops on the likelihood, which leaves the parameters about half of its digits.
        by_em = first._estimate.covariance is None or second._estimate.covariance is None
        margin += 1e-3 * np.abs(value).max() * by_em
        assert_allclose(second.params[name], value, 1e-6, margin, err_msg=f"{rule}: {name}")


def _made_up_data(template: Any, rng: np.random.Generator) -> Any:
    if hasattr(template, "parts"):
        return np.column_stack([_made_up_data(part, rng) for part in template.parts])
    if children := getattr(template, "_children", ()):
        parts = [_made_up_data(child, rng) for child in children]
        stretch = 1 if template._discrete or not template._has_units else 4
        return np.concatenate([part * stretch**j for j, part in enumerate(parts)])
    if template._layout[0] == "table":
        shares = rng.dirichlet(np.arange(2.0, 2 + (template._layout[1] or 3)), _ROWS)
        if template._has_units:
            return 1 + rng.lognormal(0, 0.5, shares.shape) + shares
        return rng.multinomial(20, shares) if template._discrete else shares
    if template._layout[0] == "symbol":
        return rng.choice(template._layout[1] or ["a", "b", "c"], _ROWS)
    support = _support_of(template)
    if template._discrete:
        trials = int(min(support.high - support.low, 12))
        return max(support.low, 0) + rng.binomial(trials, 0.4, _ROWS)
    if np.isfinite([support.low, support.high]).all():
        return support.low + (support.high - support.low) * rng.beta(3, 5, _ROWS)
    return (support.low if np.isfinite(support.low) else 0.0) + rng.lognormal(0, 0.4, _ROWS)


def _support_of(model: Any) -> Support:
    return Support("", *model._bounds) if isinstance(model, FreeForm) else model._support


def _check_value(model: Distribution) -> None:
    try:
        setattr(model, next(iter(model._arguments)), None)
    except AttributeError:
        pass
    else:
        raise AssertionError("a model must be immutable")
    # A class that is defined inside a function or a notebook cell cannot be pickled by name.
    kinds = [type(leaf) for leaf in _leaves(model)]
    named = all(hasattr(sys.modules.get(k.__module__), k.__qualname__) for k in kinds)
    copies = [pickle.loads(pickle.dumps(model)) if named else copy.deepcopy(model)]
    if all(kind.__module__.startswith("suffice.") for kind in kinds):
        with tempfile.TemporaryDirectory() as folder:
            sf.save(model, Path(folder, "model.json"))
            copies.append(sf.load(Path(folder, "model.json")))
    _require(all(c == model and hash(c) == hash(model) for c in copies), "a copy must be equal")


def _check_functions(model: Scalar, seed: int) -> None:
    levels = np.linspace(0.02, 0.98, 49)
    x = model.quantile(levels)
    cdf = model.cdf(x)
    assert_allclose(cdf + model.sf(x), 1, 1e-10, err_msg="cdf and sf must add to 1")
    draws = np.sort(model.sample(20_000, seed))
    seen = draws.searchsorted(x, side="right") / len(draws)
    assert_allclose(seen, cdf, 0, 0.02, err_msg="draws must follow the cdf")
    if model._discrete:
        _require((cdf >= levels - 1e-12).all(), "a quantile must reach its probability")
        jumps = cdf - model.cdf(np.nextafter(x, -np.inf) - 1e-9)
        assert_allclose(model.pdf(x), jumps, 1e-7, err_msg="masses must be the cdf's jumps")
    else:
        assert_allclose(cdf, levels, 1e-7, err_msg="the quantile must invert the cdf")
        step = 1e-5 * np.gradient(x)
        slopes = (model.cdf(x + step) - model.cdf(x - step)) / ((x + step) - (x - step))
        # At a jump, such as the edge of a bin, the cdf has no one slope.
        smooth = np.isclose(model.pdf(x - step), model.pdf(x + step), 1e-2, 0)
        rule = "the density must be the cdf's slope"
        assert_allclose(model.pdf(x)[smooth], slopes[smooth], 1e-4, err_msg=rule)
    if np.isfinite(model.skewness):
        margin = 5 * model.sd / len(draws) ** 0.5
        assert_allclose(draws.mean(), model.mean, 0, margin, err_msg="draws must have the mean")
        assert_allclose(draws.var(), model.var, 0.25, err_msg="draws must have the variance")


def _check_weights(template: Distribution, data: Any, rng: np.random.Generator) -> None:
    repeats: Any
    if template._sequential:
        parts, weights = np.array_split(data, 4), np.array([2, 0, 1, 3])
        data = sf.Sequences(parts)
        repeats = sf.Sequences([parts[i] for i in np.arange(4).repeat(weights)])
    else:
        weights = rng.integers(0, 4, len(data))
        repeats = np.repeat(data, weights, axis=0)
    weighted, repeated = sf.fit(template, data, weights=weights), sf.fit(template, repeats)
    _assert_same(weighted, repeated, "whole weights must equal repeated rows")
    assert_allclose(weighted.bic, repeated.bic, 1e-9, 1e-5, err_msg="weights must count in the BIC")


def _check_missing(fit: sf.Fit, data: Any) -> None:
    # In a sequence, a missing step changes nothing only at the end.
    places = [len(data)] * 2 if fit.model._sequential else [0, 7]
    gaps = np.insert(
        data.astype(float if data.dtype.kind in "fi" else object), places, np.nan, axis=0
    )
    with_gaps = sf.fit(fit.template, gaps)
    _assert_same(fit, with_gaps, "missing rows must be skipped")
    _require(with_gaps.n_missing == 2 * np.size(data[0]), "missing values must be counted")


def _check_merging(fit: sf.Fit, data: Any) -> None:
    merged = fit.template.summarize(data[:150]) + fit.template.summarize(data[150:])
    _assert_same(fit, sf.fit(fit.template, merged), "merged statistics must equal whole ones")


def _leaves(model: Any) -> list[Any]:
    children = getattr(model, "_children", ())
    return [leaf for child in children for leaf in _leaves(child)] or [model]


def _check_units(fit: sf.Fit, data: Any) -> None:
    template: Any = fit.template
    held = any(v is not None for leaf in _leaves(template) for v in leaf.params.values())
    free_form = [leaf for leaf in _leaves(template) if isinstance(leaf, FreeForm)]
    held |= any(
        np.isfinite(leaf._range(c)).any() for leaf in free_form for c in range(leaf._dimension)
    )
    held |= any(np.ndim(axis) for leaf in free_form for axis in getattr(leaf, "_axes", ()))
    if template._discrete or held or not template._has_units:
        return
    for factor in 1e-9, 1e9:
        expected = fit.loglik - data.size * np.log(factor)
        rescaled = sf.fit(template, data * factor).loglik
        assert_allclose(rescaled, expected, 0, 1e-5, err_msg="units must not matter")
    lone = [leaf for leaf in _leaves(template) if leaf._layout[0] != "table"]
    if all(_support_of(leaf).low == -np.inf for leaf in lone):
        offset = 1e6 * np.median(abs(data - np.median(data)))
        shifted = sf.fit(template, data + offset).loglik
        assert_allclose(shifted, fit.loglik, 0, 1e-4, err_msg="an offset must not matter")


def _check_threads(fit: sf.Fit, data: Any) -> None:
    results = []
    for count in 1, 3:
        with sf.threads(count):
            again = sf.fit(fit.template, data, restarts=2)
            results.append((again.model, again.loglik))
    _require(results[0] == results[1], "the number of threads must change no bit")
