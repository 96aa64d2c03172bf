"""`sf.study`: draw from a known model again and again, and see how each method does."""

import warnings
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Any

import numpy as np

from suffice.core.arguments import (
    check_choice,
    check_count,
    check_interval,
    interval_ends,
    random_source,
)
from suffice.core.errors import FitError, FitWarning, ModelError, SufficeError
from suffice.core.types import Floats, Seed
from suffice.data.rows import Rows
from suffice.families.distribution import Distribution
from suffice.families.normal import Normal
from suffice.inference.batches.alignment import aligner
from suffice.inference.batches.batch import Batch
from suffice.inference.batches.stack import Stack, portions
from suffice.inference.bayes.observing import observed_in
from suffice.inference.bayes.posterior import Posterior
from suffice.inference.bayes.priors import Stated, read_prior
from suffice.inference.request import check_request
from suffice.inference.result import METHOD_NAMES, Fit, Options
from suffice.inference.studies.outcome import Performance, Study
from suffice.inference.studies.targets import Experiment, Functions, Targets
from suffice.inference.uncertainty.expected import template_for

#: For each data set: the estimates with the ends of their intervals, 3 × targets; or why not.
Findings = Iterator[Floats | SufficeError]
#: A posterior that no formula summarizes is judged by this many draws.
_DRAWS = 200
_LARGEST = 10**8


def study(
    truth: Distribution,
    n: int | Sequence[int],
    methods: str | Sequence[str] = ("ml",),
    *,
    model: Distribution | None = None,
    repeats: int = 1000,
    derive: Functions | None = None,
    level: float = 0.95,
    interval: str = "wald",
    censor: Any = None,
    prior: Any = None,
    restarts: int | None = None,
    seed: Seed = 0,
) -> Study:
    """Measure the bias, variance, efficiency and interval coverage of estimates, by simulation.

    Parameters
    ----------
    truth : Model
        The filled model that makes the data.
    n : int or list of int
        The numbers of rows; for a model of sequences, the lengths of one sequence.
    methods : list of {"ml", "moments", "unbiased", "bayes"}
        Each sees the same data sets. The last gives the posterior mean and credible interval.
    model : Model, optional
        What to fit: by default the family of `truth`, all blank. Another family's parameters are
        judged against those of its member nearest to the truth.
    repeats : int
        The number of data sets of each size.
    derive : dict, optional
        Functions of the model to estimate too, by name. For a normal the default is its `var`.
    level, interval
        The level and method of the intervals, as for `Fit.interval`.
    censor : float or Model, optional
        Values above this limit, or above a draw from this model, are right-censored.
    prior : optional
        As for `posterior`.
    restarts : int, optional
        As for `fit`. Fewer make a study of a mixture or an HMM quicker.

    Examples
    --------
    >>> import suffice as sf
    >>> found = sf.study(sf.Normal(0, 1), n=5, repeats=2000)["var", "ml", 5]
    >>> abs(found.bias - -1 / 5) < 3 * found.bias_se
    True
    """
    template = _checked_template(truth, model)
    sizes = list(dict.fromkeys(np.ravel(n).tolist()))
    methods = list(dict.fromkeys([methods] if isinstance(methods, str) else methods or ()))
    for size in sizes or [n]:
        check_count("n", size, 1)
        if size > _LARGEST:
            raise ModelError(f"A sample must fit in memory, so n is limited to {_LARGEST:,}.")
    for method in methods or [None]:  # type: ignore[list-item]
        check_choice("method", method, (*METHOD_NAMES, "bayes"))
    check_count("repeats", repeats, 2)
    check_interval(level, interval, {})
    check_request(template, "ml", options := Options(restarts=restarts))
    functions = None if derive is None else ...
    if derive is None:
        derive = {"var": _variance} if isinstance(template, Normal) and template.sd is None else {}
    if not (hasattr(derive, "values") and all(map(callable, derive.values()))):
        raise ModelError('derive takes functions by name, as in {"mean": lambda m: m.mean}.')
    if prior is not None and "bayes" not in methods:
        raise ModelError('A prior only counts for the method "bayes". Add that to methods.')
    stated = read_prior(template, prior) if "bayes" in methods else {}
    experiment, results = Experiment(truth, censor), []
    notes: list[str] = []
    with np.errstate(all="ignore"), warnings.catch_warnings():
        # What would be a warning about one fit shows here as a failure or a missing interval.
        warnings.simplefilter("ignore", FitWarning)
        targets = Targets(experiment, template, derive)
        estimator = _Estimator(targets, level, interval, stated, options)
        for size in sizes:
            found: dict[str, list[Any]] = {method: [] for method in methods}
            rng, bounds = random_source(seed, size), targets.bounds(size)
            for count in portions(repeats, size * len(targets.labels)):
                stack = experiment.draw(size, count, rng)
                for method in methods:
                    found[method] += estimator.findings(stack, method)
            for method, findings in found.items():
                results += _summarized(targets, method, size, bounds, findings, notes)
    if not results:
        raise FitError(" ".join(notes))
    results.sort(key=lambda r: (targets.labels.index(r.parameter), methods.index(r.method), r.n))
    heading = f"{template!r} fitted to {repeats:,} samples of {truth!r}; {level * 100:g}% intervals"
    result = Study(heading, level, results, [*targets.notes, *notes, *estimator.notes.values()])
    return result._made_by(
        "sf.study", truth, sizes, methods, model=model, repeats=repeats, derive=functions,
        level=level, interval=interval, censor=censor, prior=prior, restarts=restarts, seed=seed,
    )  # fmt: skip


def _variance(model: Any) -> float:
    return model.var


def _checked_template(truth: Any, model: Any) -> Any:
    template = template_for(truth, model)
    if not template._parametric:
        raise ModelError(f"{template.name} has no parameters to study. Name a model that has.")
    if not template.blanks:
        raise ModelError(f"{template!r} has no blanks, so nothing would be estimated.")
    if template._sequential != truth._sequential or not template._agrees_with(truth):
        raise ModelError(f"{template.name} does not take the kind of data that {truth.name} makes.")
    return template


def _summarized(
    targets: Targets, method: str, n: int, bounds: Floats, findings: list[Any], notes: list[str]
) -> list[Performance]:
    errors = [found for found in findings if isinstance(found, SufficeError)]
    if errors:
        every = len(errors) == len(findings)
        share = "No sample has an" if every else f"{len(errors):,} samples have no"
        problem = getattr(errors[0], "problem", errors[0])
        notes.append(f"{method}, n = {n:,}: {share} estimate. {problem}")
    if len(errors) > len(findings) - 2:
        return []
    table = np.array([found for found in findings if not isinstance(found, SufficeError)]).T
    # No interval can be said to miss a truth that does not exist.
    table[np.isnan(targets.values), 1:] = np.nan
    lacking = np.isnan(table[:, 1:]).any(axis=1).sum(axis=1)
    if partly := list(compress(targets.labels, (lacking > 0) & (lacking < table.shape[2]))):
        notes.append(
            f"{method}, n = {n:,}: Some samples have no interval for {' or '.join(partly)}, and "
            "are left out of the coverage."
        )
    lines = zip(targets.labels, targets.values.tolist(), bounds, table, strict=True)
    return [Performance.of(label, method, n, *rest) for label, *rest in lines]  # type: ignore[arg-type]


class _Estimator:
    def __init__(
        self, targets: Targets, level: float, interval: str, prior: Stated, options: Options
    ) -> None:
        self.options, self.rng = options, np.random.default_rng(0)
        self.targets, self.level, self.interval, self.prior = targets, level, interval, prior
        self.template, self.adjust = targets.template, aligner(targets.template, targets.model)
        #: By method, why it first refused an interval.
        self.notes: dict[str, str] = {}

    def findings(self, stack: Stack, method: str) -> Findings:
        batch = None
        if method != "bayes":
            batch = Batch(self.template, stack, method, self.options, self.adjust)
        for index in range(len(stack)):
            try:
                if batch is None:
                    yield self._of_posterior(stack[index])
                elif batch.sound[index]:
                    yield self._of_fit(batch.fit(index))
                else:
                    yield batch.failures.get(index) or FitError(" ".join(batch.fit(index)._doubts))
            except SufficeError as error:
                yield error

    def _ends(self, intervals: dict[str, Any]) -> list[Floats]:
        sides = ({name: pair[side] for name, pair in intervals.items()} for side in (0, 1))
        return [self.targets.entries(side) for side in sides]

    def _of_fit(self, fit: Fit) -> Floats:
        targets, count = self.targets, len(self.targets.places)
        found = np.full((3, len(targets.labels)), np.nan)
        found[0] = targets.of(fit.model)
        # Losing the estimates along with their intervals would leave a biased choice of them.
        try:
            found[1:, :count] = self._ends(fit.interval(self.level, self.interval))
            if targets.functions:
                derived = fit.derive(targets.derived)
                # Otherwise it would take a bootstrap each time.
                if self.interval != "wald" or derived.method == "wald":
                    found[1:, count:] = derived.interval(self.level, self.interval)
        except SufficeError as error:
            self.notes.setdefault(fit.method, f"{fit.method}: Intervals are missing. {error}")
        return found

    def _of_posterior(self, rows: Rows) -> Floats:
        template, targets = self.template, self.targets
        template._check_rows(getattr(rows, "steps", rows))
        belief = Posterior(template, self.prior, observed_in(template, rows))
        found = np.empty((3, len(targets.labels)))
        if self.adjust or targets.functions:
            models = belief.sample(_DRAWS, self.rng)
            draws = np.array([targets.of(self.adjust(m) if self.adjust else m) for m in models])
            # These plotting positions give each tail its share, however few the draws.
            tails = interval_ends(self.level)
            found[0], found[1:] = draws.mean(axis=0), np.quantile(draws, tails, 0, method="weibull")
        # The posterior's own summaries would mix the numberings of members, or turns of a circle.
        if not self.adjust:
            exact = targets.entries(belief.mean), *self._ends(belief.interval(self.level))
            found[:, : len(targets.places)] = exact
        return found
