"""What Markov chains and hidden Markov models share: their topology, and data in sequences."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np

from suffice.banks.transitions import Rules, stationary
from suffice.core.dot import dot
from suffice.core.errors import DataError, ModelError
from suffice.core.types import Data, Floats, Ints, Seed
from suffice.data.arrays import as_weights
from suffice.data.rows import Rows
from suffice.data.sequence_rows import SequenceRows
from suffice.data.sequences import Sequences, as_sequences
from suffice.families.distribution import Distribution

_TOPOLOGIES = {"ergodic": "ergodic", "lefttoright": "left-to-right", "leftright": "left-to-right"}


class Sequential(Distribution):
    """Subclasses declare `initial`, `transitions`, `topology`, `skips`, `absorbing`, `held` and
    `starts_stationary`, and say through `_step_model` what one step's data are."""

    _sequential = True
    _summarizable = False

    def _accept(self, values: Mapping[str, Any]) -> dict[str, Any]:
        values, own = dict(values), vars(self)
        if isinstance(values.get("initial"), str):
            if values.pop("initial") != "stationary":
                raise ModelError('initial must be a list of probabilities, or "stationary".')
            own.update(initial=None, starts_stationary=True)
        if (given := values.get("transitions")) is not None and np.isnan(
            _matrix(given, "transitions")
        ).any():
            own.update(transitions=None, held=values.pop("transitions"))
        return super()._accept(values)

    @property
    def _implied_states(self) -> int | None:
        own = vars(self)
        given = [own[name] for name in ("initial", "transitions", "held", "topology")]
        sizes = {
            len(part) for part in given if hasattr(part, "__len__") and not isinstance(part, str)
        }
        if len(sizes) > 1:
            raise ModelError(
                "initial, transitions and topology differ in their numbers of states: "
                f"{sorted(sizes)}."
            )
        return min(sizes, default=None)

    def _check_chain(self, k: int) -> None:
        own = vars(self)
        if isinstance(topology := own["topology"], str):
            own["topology"] = _TOPOLOGIES.get("".join(filter(str.isalpha, topology.lower())))
            if own["topology"] is None:
                raise ModelError(
                    f'The topology must be "ergodic", "left-to-right" or a mask, not {topology!r}.'
                )
        else:
            own["topology"] = tuple(map(tuple, (_matrix(topology, "topology") != 0).tolist()))
        if (
            not isinstance(own["skips"], int | np.integer)
            or own["skips"] < 0
            or (own["skips"] and own["topology"] != "left-to-right")
        ):
            raise ModelError(
                "skips is how many states a left-to-right model may pass over: 0, 1, 2…"
            )
        own["skips"], own["starts_stationary"] = int(own["skips"]), bool(own["starts_stationary"])
        if own["starts_stationary"] and own["topology"] == "left-to-right" and k > 1:
            raise ModelError(
                "A left-to-right chain settles in its last state, so it cannot start stationary."
            )
        own["absorbing"] = state_list(own["absorbing"], k, "absorbing")
        if own["held"] is not None:
            held = _matrix(own["held"], "transitions").tolist()
            own["held"] = tuple(tuple(None if p != p else p for p in row) for row in held)
        pattern = self._pattern(k)
        if (
            own["transitions"] is not None
            and (abs(own["transitions"] - pattern) > 1e-9 * (pattern > 0)).any()
        ):
            raise ModelError(
                "The transitions do not keep the zeros, or held values, of the topology."
            )
        initial = own["initial"]
        if own["starts_stationary"] and own["transitions"] is not None:
            steady = self._stationary()
            initial = (
                initial if initial is not None and np.allclose(initial, steady, 1e-9, 0) else steady
            )
        elif (
            initial is None and own["topology"] == "left-to-right" and not own["starts_stationary"]
        ):
            initial = np.eye(1, k)[0]
        if initial is not own["initial"]:
            own.update(self._accept({"initial": initial}))

    def _pattern(self, k: int) -> Floats:
        """Each transition's held value, or NaN, from the settings."""
        own = vars(self)
        if own["topology"] == "ergodic" and not (own["absorbing"] or own["held"]):
            return np.full((k, k), np.nan)
        ahead = np.arange(k) - np.arange(k)[:, None]
        masks = {
            "ergodic": ahead == ahead,
            "left-to-right": (ahead >= 0) & (ahead <= 1 + own["skips"]),
        }
        allowed = (
            masks[own["topology"]]
            if isinstance(own["topology"], str)
            else np.array(own["topology"])
        )
        for state in own["absorbing"] or ():
            allowed[state] = ahead[state] == 0
        pattern = np.where(
            allowed, np.nan if own["held"] is None else np.array(own["held"], float), 0.0
        )
        totals, open_ = np.nansum(pattern, axis=1), np.isnan(pattern).any(axis=1)
        if (
            wrong := (totals > 1 + 1e-8)
            | (~open_ & (totals < 1 - 1e-8))
            | (pattern < 0).any(axis=1)
        ).any():
            raise ModelError(
                f"The transitions from state {wrong.argmax()} cannot sum to 1 in this topology."
            )
        return pattern

    @property
    def _rules(self) -> Rules:
        own = vars(self)
        given = own["transitions"]
        pattern = self._pattern(self._n_states) if given is None else given
        return Rules(pattern, own["initial"], own["starts_stationary"])

    @property
    def _n_states(self) -> int:
        raise NotImplementedError

    def _n_free(self, name: str) -> int:
        if name == "transitions":
            return Rules(self._pattern(self._n_states), None, False).n_free
        return 0 if vars(self)["starts_stationary"] else self._n_states - 1

    def _blanked(self) -> Self:
        blank = super()._blanked()
        blank._check()
        return blank

    def _smoothed_chain(self, filled: Self, n: float, sequences: float) -> Self:
        rules, own = self._rules, vars(filled)
        transitions = rules.transitions(own["transitions"] * n / self._n_states + 0.5)
        initial = rules.beginning(own["initial"] * sequences + 0.5, transitions)
        return filled._with(**filled._accept({"initial": initial, "transitions": transitions}))

    @property
    def stationary(self) -> Floats:
        """The distribution of states that the chain settles to."""
        if vars(self)["transitions"] is None:
            self._require_filled()
        return self._stationary()

    def _stationary(self) -> Floats:
        from scipy.sparse.csgraph import connected_components

        transitions = vars(self)["transitions"]
        count, classes = connected_components(transitions > 0, connection="strong")
        sources, targets = np.nonzero(transitions)
        if count - len(set(classes[sources][classes[sources] != classes[targets]])) > 1:
            raise ModelError(
                "The chain has several closed sets of states, so no one stationary distribution."
            )
        return stationary(transitions)

    def _chain_table(self, names: Sequence[Any]) -> Iterator[Sequence[str]]:
        own = vars(self)
        yield "initial", *[f"{p:.4g}" if p > 1e-12 else "0" for p in own["initial"]]
        for name, row in zip(names, own["transitions"], strict=True):
            yield f"from {name}", *[f"{p:.7g}" if p > 1e-12 else "0" for p in row]

    # Data.

    @property
    def _step_model(self) -> Any:
        raise NotImplementedError

    def _bind(self, data: Data, weights: Data = None) -> Self:
        sequences = as_sequences(data)
        return self._like(self._step_model._bind(sequences.data, _row_weights(sequences, weights)))

    def _read(self, data: Data, weights: Data = None) -> SequenceRows:
        sequences = as_sequences(data)
        return _ordered(
            self._step_model._read(sequences.data, _row_weights(sequences, weights)), sequences
        )

    def _to_fit(
        self, data: Data, weights: Data, labels: Data, part: bool = False
    ) -> tuple[Rows, int]:
        sequences = as_sequences(data)
        steps = self._step_model._read(sequences.data, _row_weights(sequences, weights))
        steps.is_part = part
        self._check_rows(steps)
        if labels is not None:
            steps.labels = self._read_labels(_per_row(labels, sequences), len(steps))
        rows = _ordered(steps, sequences)
        if not (counted := rows.sequence_weights > 0).all():
            rows = rows.pieces(rows.starts[:-1][counted], rows.lengths[counted])
        return rows, int(np.isnan(rows.values).sum()) if rows.gaps else 0

    def logpdf(self, x: Data) -> Any:
        """The log-likelihood of each of `Sequences`, or of a single sequence."""
        self._require_filled()
        result = self._per_sequence(self._read(x))
        return result if isinstance(x, Sequences) else result[0]

    def _loglik_of(self, data: Data, weights: Data) -> float:
        rows = self._read(data, weights)
        counted = rows.sequence_weights > 0
        return dot(self._per_sequence(rows)[counted], rows.sequence_weights[counted])

    def _per_sequence(self, rows: SequenceRows) -> Floats:
        raise NotImplementedError

    def sample(self, n: Any, seed: Seed = None) -> Any:
        """Draw a sequence of `n` steps, or `Sequences` if `n` is a list of lengths."""
        return self._drawn(n, seed)[0]

    def _drawn(self, n: Any, seed: Seed) -> tuple[Any, Ints]:
        self._require_filled()
        lengths = np.atleast_1d(n)
        if lengths.ndim > 1 or lengths.dtype.kind not in "iu" or (lengths < 1).any():
            raise ModelError(
                f"A sequence's length must be a whole number, 1 or more, not {n!r:.60}."
            )
        with np.errstate(all="ignore"):
            data, states = self._simulate(
                np.random.default_rng(seed), np.append(0, lengths.astype(np.intp).cumsum())
            )
        return (Sequences(data, lengths) if np.ndim(n) else data), states

    def _simulate(self, rng: np.random.Generator, starts: Ints) -> tuple[Any, Ints]:
        raise NotImplementedError


def state_list(states: Any, k: int, name: str) -> tuple[int, ...] | None:
    if states is None or not np.size(states):
        return None
    listed = np.atleast_1d(states)
    if (
        listed.ndim > 1
        or listed.dtype.kind not in "iu"
        or not ((-k <= listed) & (listed < k)).all()
    ):
        raise ModelError(f"{name} must list states from 0 to {k - 1}, not {states!r:.60}.")
    return tuple(np.unique(listed % k).tolist())


def _matrix(value: Any, name: str) -> Floats:
    try:
        matrix = np.array(value, dtype=float)
    except (TypeError, ValueError):
        matrix = np.zeros(0)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ModelError(
            f"{name} must be a square matrix, with a row for each state, not {value!r:.60}."
        )
    return matrix


def _row_weights(sequences: Sequences, weights: Data) -> Floats | None:
    if weights is None:
        return None
    weights = sequences._in_key_order(weights)
    if np.size(weights) != len(sequences):
        raise DataError(
            f"There are {np.size(weights)} weights for {len(sequences)} sequences; give one each."
        )
    ordered = np.repeat(as_weights(weights, len(sequences)), sequences.lengths)
    return ordered if sequences.positions is None else ordered[sequences.positions.argsort()]


def _per_row(labels: Data, sequences: Sequences) -> Data:
    """Labels given as a list per sequence, joined."""
    if isinstance(labels, list | tuple) and len(labels) and np.ndim(labels[0]) == 1:
        labels = Sequences(labels)
    if not isinstance(labels, Sequences):
        return labels
    if not np.array_equal(labels.lengths, sequences.lengths):
        raise DataError("The labels and the sequences differ in their lengths.")
    same = sequences.positions is None or labels.positions is not None
    return labels.data if same else labels.data[np.argsort(sequences.positions)]


def _ordered(steps: Rows, sequences: Sequences) -> SequenceRows:
    if len(steps) != sequences.starts[-1]:
        raise DataError(
            "A sequence of several variables must be a table, with a row for each step."
        )
    positions = sequences.positions
    in_order = positions is None or (positions[1:] > positions[:-1]).all()
    return SequenceRows(steps if in_order else steps[positions], sequences.starts, positions)
