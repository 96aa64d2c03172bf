"""Priors inside EM: each model carries its own, and its M-step climbs likelihood × prior."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np

from suffice.banks.bank import Bank, Context, Draw, ListBank
from suffice.banks.leaf import LeafBank, NewtonBank
from suffice.core.errors import ModelError
from suffice.core.statistics import Scatters, Score
from suffice.core.types import Floats
from suffice.data.rows import Rows
from suffice.families.categorical import Categorical
from suffice.families.multinomial import Multinomial
from suffice.families.univariate import Univariate
from suffice.inference.bayes.beliefs import FLAT, Product, Shares, Single, as_alternatives
from suffice.inference.bayes.blanks import own_blanks
from suffice.inference.bayes.conjugate import conjugate_update, inverse, mean_form, spread_belief
from suffice.inference.bayes.observed import Observed
from suffice.inference.bayes.priors import Stated, beliefs_of, or_flat, within


def with_priors(node: Any, stated: Stated, d: int, prefix: str = "") -> Any:
    """A copy in which each model that has a prior holds it as `_prior`."""
    if children := getattr(node, "_children", ()):
        prefixes = (f"{prefix}{node._prefix(index)}." for index in range(len(children)))
        inner = (with_priors(c, stated, d, own) for c, own in zip(children, prefixes, strict=True))
        node = node._with(**{node._children_field: tuple(inner)})
    own = within(stated, prefix, own_blanks(node))
    if any(model != FLAT for model in own.values()):
        node = node._with()
        vars(node)["_prior"] = MemberPrior(node, own, d if node._layout[0] == "table" else 1)
    return node


class MemberPrior:
    def __init__(self, node: Any, stated: Stated, d: int) -> None:
        self.d, self.is_leaf = d, not hasattr(node, "_children") and not node._sequential
        self.belief = Product(beliefs_of(node, or_flat(stated, own_blanks(node)), d))
        for factor in self.belief.factors:
            if isinstance(factor, Shares) and (factor.alpha[factor.free] < 1).any():
                raise ModelError(
                    f"With a concentration below 1, the prior of {factor.names[0]} is infinite at "
                    "0, so no mode exists. Use concentrations of 1 or more, or sf.posterior."
                )

    def extra_counts(self, name: str) -> Any:
        factor: Any = self.belief.owners.get(name)
        return 0.0 if factor is None else factor.alpha - factor.free

    def bank(self, templates: Sequence[Any], context: Context) -> Bank:
        """For models of which at least this one has a prior."""
        pulls = [_pull_of(template, self.d) for template in templates]
        if all(pulls) and len({template._bank_kind for template in templates}) == 1:
            return templates[0]._bank(templates, context)._with(pull=partial(_pulled, pulls))
        if len(templates) > 1:
            return ListBank(
                [(t._prior.bank if t._prior else t._bank)([t], context) for t in templates]
            )
        (template,) = templates
        if isinstance(template, Categorical | Multinomial):
            return _SharesBank(template, context)
        if isinstance(template, Univariate):
            return _PriorNewtonBank(template, context)
        raise ModelError(
            f"Inside EM, {template.name} does not take this prior. A multivariate normal or t "
            "takes NormalInverseWishart, or a normal mean and an InverseWishart spread."
        )


def _pull_of(template: Any, d: int) -> Any:
    """A normal's prior as a belief about its spread and a normal about its mean, if it is that."""
    if not hasattr(template, "_normal_parts"):
        return None
    prior = template._prior.belief if template._prior else Product([])
    stated = {name: getattr(own, "model", FLAT) for name, own in prior.owners.items()}
    spread = spread_belief(template, prior, d)
    mean = mean_form(stated.get(list(template._domains)[-2], FLAT), d)
    return (spread, *mean) if spread and mean and stated.get("df", FLAT) == FLAT else None


def _pulled(pulls: list[Any], bank: Any, stats: Scatters, divisors: Floats) -> Any:
    """The means that are best under the present covariances, then the scatters and divisors."""
    means, extra = stats.means.copy(), np.zeros_like(stats.scatters)
    covs = getattr(bank, "covs", stats.scatters / stats.counts[:, None, None])
    full = extra.shape[1] == extra.shape[2]
    for j, (spread, centre, precision) in enumerate(pulls):
        n, imagined = stats.counts[j], spread.count * spread.with_mean
        if j in bank.given_means:
            means[j] = bank.given_means[j]
        elif imagined:
            means[j] += (spread.mean - means[j]) * (imagined / (imagined + n))
        elif precision.any():
            own = n * inverse(covs[j] if full else np.diag(covs[j, :, 0]))
            means[j] += inverse(precision + own) @ precision @ (centre - means[j])
        offset = means[j] - spread.mean
        added = spread.scatter / spread.tied + imagined * np.outer(offset, offset)
        extra[j] = added if full else added.diagonal()[:, None]
    return means, stats.about(means) + extra, divisors + [pull[0].power for pull in pulls]


def _conjugate_mode(template: Any, stats: Any) -> Any:
    prior = template._prior
    pair = conjugate_update(template, prior.belief, Observed(prior.d, stats))
    return pair and template.fill(**Product(pair[0]).mode())


class _SharesBank(LeafBank):
    def started(self, rows: Rows, weights: Floats, draw: Draw) -> Self:
        return super().started(rows, weights, draw).relaxed()

    def _maximized(self, stats: Any, damping: float) -> Any:
        return _conjugate_mode(self.template, stats)


class _PriorNewtonBank(NewtonBank):
    """A formula where the prior is conjugate, and otherwise one Newton step inside its range."""

    def __init__(self, template: Any, context: Context) -> None:
        super().__init__(template, context)
        self.textbook = self.exact = False
        self.belief = template._prior.belief
        singles = (own for own in self.belief.factors if isinstance(own, Single))
        self.ranges = {own.names[0]: own.model._bounds for own in singles}

    def _log_prior(self, model: Any) -> float:
        return self.belief.log_height(as_alternatives(model.params))[0]

    def started(self, rows: Rows, weights: Floats, draw: Draw) -> Self:
        bank = super().started(rows, weights, draw)
        for factor in self.belief.factors:
            if not np.isfinite(factor.log_height(as_alternatives(bank.model.params))[0]):
                inside = factor.centre() if factor.proper else bank.relaxed().model.params
                bank = bank.holding([bank.model._with(**inside)])
        return bank

    def _maximized(self, stats: Any, damping: float) -> Any:
        model = self.model
        if not isinstance(stats, Score):
            if not self.bounds and (exact := _conjugate_mode(self.template, stats)):
                return exact
            stats = model._score(stats)
        pull = model._differentiate(lambda m: self._log_prior(self._clipped(m)), self.names, 0)
        score = stats + pull
        slopes = dict(zip(model._domains, score.gradient, strict=True))
        # A parameter that is pressed against the end of its prior stays there.
        pressed = [
            n for n, ends in self.ranges.items() if model.params[n] == ends[int(slopes[n] > 0)]
        ]
        free = self._with(names=[name for name in self.names if name not in pressed])
        return self._clipped(NewtonBank._maximized(free, score, damping))

    def _clipped(self, model: Any) -> Any:
        ranges = self.ranges.items()
        return model._with(**{n: min(max(model.params[n], a), b) for n, (a, b) in ranges})
