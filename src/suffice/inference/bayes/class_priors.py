"""Classifiers from each class's posterior. Normals borrow their prior from all the classes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import multigammaln

from suffice.core.statistics import Each, Scatters
from suffice.core.types import Floats
from suffice.families.multivariate_normal import MultivariateNormal
from suffice.families.normal import Normal
from suffice.inference.bayes.blanks import require_parametric
from suffice.inference.bayes.normal_priors import NormalInverseGamma, NormalInverseWishart
from suffice.inference.bayes.observed import Observed
from suffice.inference.bayes.observing import observed_in
from suffice.inference.bayes.posterior import Posterior
from suffice.inference.bayes.priors import Stated, names_of, read_prior
from suffice.inference.class_moments import class_moments
from suffice.inference.classification import in_class
from suffice.inference.discriminants import Discriminant
from suffice.inference.labelled import Labelled
from suffice.models.independent import Independent


def class_posteriors(
    template: Any, classes: Sequence[Any], observed: Sequence[Any], prior: Any, seed: int
) -> list[Posterior]:
    stated = read_prior(template, prior)
    taken = {name for key in stated for name in names_of(key)}
    stated |= {k: v for k, v in _pooled_priors(template, observed).items() if not taken & set(k)}
    posteriors = []
    for name, own in zip(classes, observed, strict=True):
        with in_class(name):
            posteriors.append(Posterior(template, stated, own, seed=seed)._warned())
    return posteriors


def _pooled_priors(template: Any, observed: Sequence[Any], prefix: str = "") -> Stated:
    if isinstance(observed[0], Each):
        parts = zip(template.parts, zip(*observed, strict=True), strict=True)
        return {
            key: model
            for j, (part, own) in enumerate(parts)
            for key, model in _pooled_priors(part, own, template._prefix(j) + ".").items()
        }
    stats = [own.stats for own in observed if own.stats is not None]
    if not (
        isinstance(template, Normal | MultivariateNormal) and len(template.blanks) == 2 and stats
    ):
        return {}
    key = tuple(prefix + name for name in template.blanks)
    if isinstance(template, Normal):
        stats = [
            Scatters(np.array([s.n]), np.array([[s.mean]]), np.array([[[s.n * s.var]]]))
            for s in stats
        ]
    mean, count, within = _pooled(stats)
    if getattr(template, "structure", "") != "full":
        return {key: NormalInverseGamma(mean.mean(), count, 1.5, within.mean() / 2)}
    rows = _imagined_rows(stats, within)
    return {key: NormalInverseWishart(mean, count, len(mean) + 1 + rows, rows * within)}


def _variances(stats: Scatters) -> Floats:
    own = stats.scatters[0]
    return own[:, 0] if own.shape[1] == 1 else own.diagonal()


def _pooled(stats: list[Scatters]) -> tuple[Floats, float, Floats]:
    """The mean of all, a count that leaves room for every class's, and the variances within."""
    total = sum(stats[1:], stats[0])
    mean, overall = total.means[0], _variances(total) / total.n
    overall = np.where(overall > (1e-14 * mean) ** 2, overall, np.where(mean == 0, 1, mean * mean))
    within = sum(map(_variances, stats)) / max(total.n - len(stats), total.n / 10)
    within = np.where(within > 1e-20 * overall, within, 0.01 * overall)
    return mean, 0.1 * min((within / overall).min(), 1.0), within


def _imagined_rows(stats: list[Scatters], within: Floats) -> float:
    """How many rows the pooled variances should count for: the number with the most evidence."""
    d, units = len(within), np.sqrt(np.outer(within, within))
    rows = np.geomspace(0.25, 1e3 * d, 60)
    df, evidence = d + 1 + rows, np.zeros(len(rows))
    for own in stats:
        n, spreads = max(own.n - 1, 0), np.linalg.eigvalsh(own.scatters[0] / units).clip(0)
        evidence += multigammaln((df + n) / 2, d) - multigammaln(df / 2, d)
        log_det = np.log(rows[:, None] + spreads).sum(axis=1)
        evidence += df / 2 * d * np.log(rows) - (df + n) / 2 * log_det
    return rows[evidence.argmax()]


def observed_by_class(labelled: Labelled, structure: str | None) -> tuple[Any, list[Any]]:
    """The model, and what it keeps of each class. `structure` is that of plain normals."""
    require_parametric(labelled.template)
    template, rows, d = labelled.template, labelled.rows, labelled.rows.dimension
    if structure == "diag":
        template = Independent([Normal()] * d, template.columns)
    elif structure:
        # With gaps the exact posterior would need sampling, so expected moments stand in.
        rule = Discriminant(0.0, 0.5, structure)
        stats = rule.fitted(labelled)[1] if rows.gaps else class_moments(labelled, "own")
        scatters = (
            stats.scatters if structure == "full" else stats.scatters.diagonal(0, 1, 2)[..., None]
        )
        lines = zip(stats.counts[:, None], stats.means[:, None], scatters[:, None], strict=True)
        return template._with(structure=structure), [Observed(d, Scatters(*own)) for own in lines]
    members = map(labelled.of_class, range(len(labelled.classes)))
    return template, [observed_in(template, own) for own in members]
