"""How classifiers, mixtures and projections are made again, with each part in the same place."""

from typing import Any

from suffice.core.errors import FitError
from suffice.core.types import Data
from suffice.families.multivariate_normal import MultivariateNormal
from suffice.inference.classification import classifier_from, fit_classes
from suffice.inference.directions import Directions
from suffice.inference.discriminants import Discriminant
from suffice.inference.fit import estimate_from
from suffice.inference.labelled import Labelled
from suffice.inference.result import Options
from suffice.inference.uncertainty.reweighting import Reweighting
from suffice.models.classifier import Classifier
from suffice.models.latent import Latent

#: A refit stops with this much left to gain per row, which is far below its own scatter.
_TOLERANCE = 1e-6


def _unlabelled(template: Any, data: Data, weights: Data, refit: Any) -> Reweighting:
    template, rows, _ = template._prepare(data, weights)
    cases = Labelled.as_one_class(template, rows.glimpse)
    return Reweighting(cases, refit, isinstance(template, Latent), len(cases) != len(rows))


def of_components(result: Any, data: Data, weights: Data, standardize: bool) -> Reweighting:
    axes, columns = result.components_, result.model_.columns

    def refit(cases: Labelled, _: float) -> Directions:
        found = Directions.principal(cases.rows.values, cases.weights, len(axes), standardize)
        return found.facing(axes)

    return _unlabelled(MultivariateNormal(columns=columns), data, weights, refit)


def of_fisher(result: Any, cases: Labelled) -> Reweighting:
    duals = result.components_ @ result.model_.density.components[0].cov
    return Reweighting(cases, lambda own, _: Directions.fisher(own, len(duals), None).facing(duals))


def of_discriminant(
    rule: Discriminant, cases: Labelled, priors: Data = None, structure: str = "full"
) -> Reweighting:
    return Reweighting(cases, lambda own, _: rule.train(own, priors, structure))


def of_classes(classifier: Classifier, cases: Labelled, priors: Data = None) -> Reweighting:
    by_em = any(isinstance(model, Latent) for model in classifier.models)

    def refit(own: Labelled, imagined: float) -> Classifier:
        options = Options(tol=_TOLERANCE if by_em else None)
        fits = fit_classes(own, options, classifier.models if by_em else None)
        return classifier_from(own.classes, own.sizes, fits, priors, imagined=imagined)

    return Reweighting(cases, refit, by_em)


def of_mixture(template: Any, model: Any, data: Data, weights: Data) -> Reweighting:
    options = Options(model, tol=_TOLERANCE)

    def refit(own: Labelled, _: float) -> Any:
        if (estimate := estimate_from(own.template, own.rows, "ml", options)).degenerate:
            raise FitError("A component collapses in them.")
        return estimate.model

    return _unlabelled(template, data, weights, refit)
