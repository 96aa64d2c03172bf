"""The log-likelihood of any model, and its derivatives by each entry of its parameters.

By Fisher's identity these are the derivatives for complete data, averaged over what is hidden.
So one E-step gives them all.
"""

from typing import Any

import numpy as np

from suffice.banks.gaussian import GaussianBank
from suffice.banks.student import StudentBank
from suffice.core.domains import WHOLE
from suffice.core.dot import dot
from suffice.core.statistics import Each
from suffice.core.types import Floats
from suffice.data.rows import Rows
from suffice.families.categorical import Categorical
from suffice.families.elliptical import Elliptical
from suffice.families.shifted import Shifted
from suffice.families.univariate import Univariate
from suffice.models.hmm import HMM
from suffice.models.independent import Independent
from suffice.models.markov import MarkovChain
from suffice.models.mixture import Mixture

_STEP = 1e-5


@np.errstate(all="ignore")
def slopes(template: Any, model: Any, rows: Rows) -> dict[str, Any]:
    """The derivatives of the log-likelihood at `model`, for the blanks of `template`."""
    blanks = template.blanks

    def of_block(block: Rows) -> Each:
        found = _slopes(template, model, block, block.weights)
        return Each(found[name] for name in blanks)

    width = model._scorer.width if model._sequential else model._width(rows)
    return dict(zip(blanks, rows.reduce(of_block, width), strict=True))


def _slopes(template: Any, model: Any, block: Any, weights: Floats) -> dict[str, Any]:
    if not template.blanks:
        return {}
    if isinstance(model, Mixture):
        bank = model._scorer
        shares = bank.members.posterior(block, bank.log_shares, weights, block.labels)[2]
        own = {"weights": _per_share(shares.sum(axis=1), model.weights)}
        return own | _of_members(template, model, block, shares)
    if isinstance(model, HMM):
        _, shares, pairs = model._scorer.smoothed(block)
        own = _of_chain(model, shares[:, block.starts[:-1]].sum(axis=1), pairs)
        return own | _of_members(template, model, block.steps, shares)
    if isinstance(model, MarkovChain):
        counts = model._scorer.evaluate(block).counts
        return _of_chain(model, counts[-1], counts[:-1])
    if isinstance(model, Independent):
        parts = enumerate(zip(template.parts, model.parts, strict=True))
        return _nested(model, [_slopes(*pair, block.column(j), weights) for j, pair in parts])
    if isinstance(model, Elliptical):
        return _of_normals(model._scorer, [model], block, weights[None])[0]
    # Another member may have made values that are impossible here; they have no weight.
    return _of_leaf(template, model, block.weighted(weights))


def _per_share(counts: np.ndarray, shares: Floats) -> Floats:
    return np.where(shares > 1e-300, counts / shares, 0.0)


def _of_chain(model: Any, first: Floats, pairs: Floats) -> dict[str, Floats]:
    return {
        "initial": _per_share(first, model.initial),
        "transitions": _per_share(pairs, model.transitions),
    }


def _nested(model: Any, children: list[dict[str, Any]]) -> dict[str, Any]:
    return {
        f"{model._prefix(j)}.{name}": slope
        for j, child in enumerate(children)
        for name, slope in child.items()
    }


def _of_members(template: Any, model: Any, block: Rows, shares: Floats) -> dict[str, Any]:
    if isinstance(bank := model._scorer.members, GaussianBank):
        return _nested(model, _of_normals(bank, model._children, block, shares))
    members = zip(template._children, model._children, shares, strict=True)
    return _nested(model, [_slopes(blank, filled, block, own) for blank, filled, own in members])


def _of_normals(bank: Any, models: Any, block: Rows, shares: Floats) -> list[dict[str, Any]]:
    if student := isinstance(bank, StudentBank):
        sums = bank._with(free=range(bank.size)).expect(block, shares)
        stats, totals = sums.moments, [score.n for score in sums.scores]
    else:
        stats = bank.expect(block, shares)
        totals = stats.counts
    scatters, result = stats.about(bank.means), []
    pulls = stats.counts[:, None] * (stats.means - bank.means)
    for j, (model, precision) in enumerate(zip(models, bank._precisions(), strict=True)):
        if bank._full:
            centre = precision @ pulls[j]
            matrix = (precision @ scatters[j] @ precision - totals[j] * precision) / 2
        else:
            centre = precision[:, 0] * pulls[j]
            matrix = np.diagflat(precision * (scatters[j] * precision - totals[j])) / 2
        if student:
            by_df = sums.scores[j].gradient[0] / model.df
            result.append({"df": by_df, "loc": centre, "scale": matrix})
        elif isinstance(model, Elliptical):
            result.append({"mean": centre, "cov": matrix})
        else:
            result.append({"mean": centre[0], "sd": 2 * model.sd * matrix[0, 0]})
    return result


def _of_leaf(template: Any, model: Any, rows: Rows) -> dict[str, Any]:
    if isinstance(model, Categorical):
        codes, weights = rows.values[rows.exact].astype(np.intp), rows.weights[rows.exact]
        return {"probs": _per_share(np.bincount(codes, weights, len(model.probs)), model.probs)}
    blanks = template.blanks
    still = {*model._on_boundary(blanks), *(n for n in blanks if model._domains[n] is WHOLE)}
    result: dict[str, Any] = dict.fromkeys(still, 0.0)
    # A profile may lead from a regular fit to where the usual theory fails, and needs slopes there.
    names = [name for name in blanks if name not in {*still, *model._irregular(blanks)}]
    if isinstance(model, Univariate) and not isinstance(model, Shifted) and names:
        gradient = model._block_score(rows, rows.weights, names).gradient
        by_name = dict(zip(model._domains, gradient, strict=True))
        result |= {name: by_name[name] / model._slope(name) for name in names}
    return result | {n: _by_differences(model, n, rows) for n in blanks if n not in result}


def _by_differences(model: Any, name: str, rows: Rows) -> Any:
    value = np.array(model.params[name])
    steps = _STEP * (abs(value) if value.ndim else np.array(model._slope(name)))
    result = np.zeros(value.shape)
    for at in np.ndindex(value.shape):
        ahead, behind = value.copy(), value.copy()
        ahead[at] += steps[at]
        behind[at] -= steps[at]
        if run := ahead[at] - behind[at]:
            high, low = (
                model._with(**{name: v[()]})._log_likelihoods(rows) for v in (ahead, behind)
            )
            result[at] = dot(high - low, rows.weights) / run
    return result[()]
