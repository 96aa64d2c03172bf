"""What a solver is told, and what it answers."""

from dataclasses import dataclass, field
from typing import Any

from suffice.core.information import Covariance


@dataclass(frozen=True)
class Options:
    """How to search. None leaves the choice to the solver."""

    start: Any = None
    max_iter: int | None = None
    tol: float | None = None
    restarts: int | None = None
    seed: Any = 0
    labels: Any = None
    prior: Any = None
    checkpoint: Any = None


@dataclass
class Estimate:
    """A solver's answer, before it is presented as a `Fit`."""

    model: Any
    loglik: float
    #: None where it must be measured from the rows, as after EM.
    covariance: Covariance | None
    history: list[float] = field(default_factory=list)
    converged: bool = True
    #: Reasons to doubt the model, each of which becomes a warning.
    cautions: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    #: Whether the likelihood is only finite because of a floor under a spread.
    degenerate: bool = False
    #: The winning start's log-likelihoods in the search, before `history`; scaled from any sample.
    lead_in: list[float] = field(default_factory=list)
