"""Posteriors of more than three numbers, by emcee's ensemble sampler."""

import math
from typing import Any

import numpy as np
from scipy.special import expit, logsumexp, softmax

from suffice.core.special import LOG_2PI, student_constant
from suffice.core.types import Floats
from suffice.inference.bayes.labels import Labelling
from suffice.inference.bayes.numerical import Points
from suffice.inference.bayes.peaks import Peak
from suffice.inference.bayes.solution import improper
from suffice.inference.bayes.space import Space

MOST_COORDINATES = 100
_DF = 6.0
#: Sampling goes on until it has this many effective draws and its chains agree, or has used
#: this many likelihoods.
_EFFECTIVE, _R_HAT, _BUDGET = 2000, 1.01, 150_000


class Guide:
    """A mixture of t distributions like the posterior, which proposes moves and measures mass."""

    def __init__(self, peaks: list[Peak]) -> None:
        self.peaks, self.d = peaks, len(peaks[0].centre)
        self.shares = 0.9 * softmax([peak.log_mass for peak in peaks]) + 0.1 / len(peaks)

    def logs(self, u: Floats) -> Floats:
        """Peaks × points of joint log densities."""
        constant = student_constant(_DF, self.d) - self.d * LOG_2PI / 2
        squares = [
            (np.linalg.solve(p.frame, (u - p.centre).T) ** 2).sum(axis=0) for p in self.peaks
        ]
        offsets = np.log(self.shares) - [np.linalg.slogdet(p.frame)[1] for p in self.peaks]
        return constant + offsets[:, None] - (_DF + self.d) / 2 * np.log1p(np.array(squares) / _DF)

    def log_density(self, u: Floats) -> Floats:
        return logsumexp(self.logs(u), axis=0)

    def draw(self, rng: Any, n: int) -> Floats:
        z = rng.standard_normal((n, self.d)) / np.sqrt(rng.chisquare(_DF, (n, 1)) / _DF)
        chosen = [self.peaks[j] for j in rng.choice(len(self.peaks), n, p=self.shares)]
        return np.array(
            [peak.centre + peak.frame @ own for peak, own in zip(chosen, z, strict=True)]
        )

    def propose(self, u: Floats, rng: Any) -> tuple[Floats, Floats]:
        moved = self.draw(rng, len(u))
        return moved, self.log_density(u) - self.log_density(moved)

    def refitted(self, u: Floats) -> "Guide":
        owners, peaks = self.logs(u).argmax(axis=0), list(self.peaks)
        for j, peak in enumerate(peaks):
            if len(np.unique(own := u[owners == j], axis=0)) > 10 * self.d:
                z = np.linalg.solve(peak.frame, (own - own.mean(axis=0)).T)
                frame = peak.frame @ np.linalg.cholesky(np.cov(z) * 0.85 + 1e-3 * np.eye(self.d))
                peaks[j] = Peak(own.mean(axis=0), peak.height, frame)
        guide = Guide(peaks)
        guide.shares = 0.95 * np.bincount(owners, minlength=len(peaks)) / len(u) + 0.05 / len(peaks)
        return guide


class Sampled(Points):
    route = "sampling"

    def __init__(self, space: Space, peaks: list[Peak], seed: Any) -> None:
        super().__init__(space, peaks)
        # The peak nearest the rough estimate has its members in that one's sorted order.
        heaviest = [peak for peak in self.peaks if peak.log_mass > self.peaks[0].log_mass - 2]
        first = min(heaviest, key=lambda peak: abs(peak.centre).sum())
        self.labelling = Labelling(space, first.centre, first.frame)
        self.peaks = [
            p for p in self.peaks if p is first or self.labelling.holds(p.centre[None])[0]
        ]
        self.rng = np.random.default_rng(seed)
        self.guide = Guide(self.peaks)
        chain, logs = self._run()
        self.points, self.logs = chain.reshape(-1, space.size), logs.ravel()
        self.shares = np.full(len(self.points), 1 / len(self.points))
        self.refuse_endless(self.points, self.shares)
        size, r_hat = self.diagnostics["effective_draws"], self.diagnostics["r_hat"]
        self.notes = [f"{size:,.0f} effective draws; the largest split R-hat is {r_hat:.3f}."]
        if self.labelling.groups:
            self.notes += ["Members that are alike keep the numbers that they have at the mode."]
        if not (size > 400 and r_hat < 1.03):
            if space.size <= 3 and not space.prior.proper:
                raise improper(space.template, "neither quadrature nor sampling finds an end to it")
            self.cautions += ["The sampler did not converge, so this result may be wrong."]
        self._bridge_seed = self.rng.integers(2**32)

    def _surface(self, u: Floats) -> Floats:
        logs = np.full(len(u), -np.inf)
        if (kept := self.labelling.holds(u)).any():
            logs[kept] = self.space.log_mass(u[kept])
        return logs

    def _run(self) -> tuple[Floats, Floats]:
        import emcee

        d = self.space.size
        walkers, guided = max(2 * d + 4, 32), 0.5
        u = self.guide.draw(self.rng, 8 * walkers)
        # The start is resampled toward the posterior, so that no walker is stranded.
        merit = self._surface(u) - self.guide.log_density(u) + self.rng.gumbel(size=len(u))
        state = emcee.State(u[np.argsort(-merit)[:walkers]])
        state.random_state = np.random.RandomState(self.rng.integers(2**32)).get_state()

        def sampler() -> Any:
            jump = emcee.moves.MHMove(self.guide.propose)
            moves = [(jump, guided), (emcee.moves.DEMove(1e-3), 1 - guided)]
            return emcee.EnsembleSampler(walkers, d, self._surface, moves=moves, vectorize=True)

        for steps in 40, 80:
            warming = sampler()
            state = warming.run_mcmc(state, steps, skip_initial_state_check=True)
            self.guide = self.guide.refitted(warming.get_chain(flat=True, discard=steps // 4))
        guided, steps = 0.75, 300
        run = sampler()
        while True:
            state = run.run_mcmc(state, steps, skip_initial_state_check=True)
            chain = run.get_chain()
            self.diagnostics = _diagnosed(chain, emcee.autocorr.integrated_time(chain, tol=0).max())
            enough = self.diagnostics["effective_draws"] > _EFFECTIVE
            if (enough and self.diagnostics["r_hat"] < _R_HAT) or len(chain) * walkers > _BUDGET:
                return chain, run.get_log_prob()
            steps = len(chain) // 2

    def log_evidence(self) -> float:
        """By Meng and Wong's bridge between the draws and the guide."""
        thinned = slice(None, None, len(self.points) // 3000 + 1)
        inside = self.logs[thinned] - self.guide.log_density(self.points[thinned])
        u = self.guide.draw(np.random.default_rng(self._bridge_seed), len(inside))
        outside, estimate = self._surface(u) - self.guide.log_density(u), float(np.median(inside))
        for _ in range(100):
            estimate += math.log(expit(outside - estimate).sum() / expit(estimate - inside).sum())
        return estimate + self.labelling.log_count

    def draw(self, rng: np.random.Generator, n: int) -> dict[str, Any]:
        chosen = rng.choice(len(self.points), n, replace=n > len(self.points))
        return {name: own[chosen] for name, own in self.values.items()}

    def predictive(self) -> Any:
        return self._predictive_from(np.linspace(0, len(self.points) - 1, 1000).astype(int))


def _diagnosed(chain: Floats, lag: float) -> dict[str, float]:
    """`chain` is steps × walkers × coordinates, and `lag` its autocorrelation time."""
    half = len(chain) // 2
    halves = np.concatenate([chain[:half], chain[-half:]], axis=1)
    ratio = halves.mean(axis=0).var(axis=0, ddof=1) / halves.var(axis=0, ddof=1).mean(axis=0)
    r_hat = math.sqrt(1 - 1 / half + ratio.max())
    return {"effective_draws": chain[..., 0].size / max(lag, 1.0), "r_hat": r_hat}
