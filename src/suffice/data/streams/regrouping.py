"""Moves rows between batches, so that each sequence lies in one."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from suffice.core.errors import DataError, RowError
from suffice.data.arrays import as_array
from suffice.data.sequences import Sequences, runs_of
from suffice.data.streams.batch import Batch, joined
from suffice.data.streams.stream import Stream
from suffice.data.symbols import factorize

#: A sequence is held in memory, with a few numbers for each step and state.
MOST_STEPS = 50_000_000


def _ids(batch: Batch) -> Any:
    ids = batch.extras.get("sequence")
    return np.broadcast_to(0, len(batch)) if ids is None else as_array(ids)


def _hashes(batch: Batch) -> tuple[Any, Any]:
    """The distinct hashes of a batch's ids, which are alike in any process; and each row's."""
    with batch.naming_places():
        distinct, index, starts = runs_of(_ids(batch))
    index = index.repeat(np.diff(starts, append=len(batch)))
    digests = b"".join(
        hashlib.blake2b(str(key).encode(), digest_size=8).digest() for key in distinct
    )
    return np.frombuffer(digests, np.uint64), index


def _outline(batches: Iterable[Batch]) -> list[tuple[Any, Any, Any, int, bool]]:
    """Of each batch: its first and last id, all its ids, its length, and whether they are runs."""
    found = []
    for batch in batches:
        hashes, index = _hashes(batch)
        runs = np.count_nonzero(index[1:] != index[:-1]) + 1 == len(hashes)
        found.append((hashes[index[0]], hashes[index[-1]], hashes, len(batch), runs))
    return found


def whole_sequences(stream: Stream) -> Stream:
    """Without a column of ids, all the rows are one sequence."""
    if stream.regrouped:
        return stream
    # It takes a pass, so it is remembered for the next fit.
    if "whole" not in vars(stream):
        vars(stream)["whole"] = whole = _regrouped(stream._of(stream.pieces))
        whole.regrouped = True
    return vars(stream)["whole"]


def _regrouped(stream: Stream) -> Stream:
    if not stream.repeatable:
        return stream.piecewise([_rejoined_once])
    outlines = stream.per_piece(_outline)
    flat = list(chain.from_iterable(outlines))
    if len(flat) < 2:
        return stream
    firsts, lasts, hashes, lengths, runs = zip(*flat, strict=True)
    carried = sum(a == b for a, b in zip(lasts, firsts[1:], strict=False))
    every = np.concatenate(hashes)
    if len(distinct := np.unique(every)) == 1:
        _check_length(sum(lengths))
    if len(distinct) == len(every):
        return stream
    if not all(runs) or len(distinct) + carried < len(every):
        count = min(len(flat), len(distinct))
        scattered = stream.exchanged(partial(_by_hash, count), count)
        return scattered.piecewise([_as_one] * count)
    filled = [(piece, own) for piece, own in zip(stream.pieces, outlines, strict=True) if own]
    pieces = []
    for at, (piece, own) in enumerate(filled):
        continued = at > 0 and filled[at - 1][1][-1][1] == own[0][0]
        if continued and own[0][0] == own[-1][1]:
            continue
        later = []
        for following, theirs in filled[at + 1 :]:
            if theirs[0][0] != own[-1][1]:
                break
            later.append(following)
        pieces.append(stream.made(partial(_rejoined, continued), piece, *later))
    return stream._of(pieces)


def _check_length(steps: int) -> None:
    if steps > MOST_STEPS:
        raise DataError(
            f"A sequence has {steps:,} steps or more, and one is limited to {MOST_STEPS:,}. Does a "
            "column tell sequences apart? Name it, with Sequences.from_frame or --sequence."
        )


def _run_length(batch: Batch, key: Any) -> int:
    other = _ids(batch) != key
    return int(other.argmax()) if other.any() else len(batch)


def _rejoined(
    continued: bool, batches: Iterable[Batch], *later: Iterable[Batch]
) -> Iterator[Batch]:
    """A piece without the end of an earlier sequence, and with the end of its own last one."""
    held: list[Batch] = []
    key: Any = None
    for index, piece in enumerate([batches, *later]):
        for batch in filter(len, piece):
            key = _ids(batch)[0] if key is None and continued else key
            cut = 0 if key is None else _run_length(batch, key)
            if held and cut:
                held.append(batch[:cut])
                _check_length(sum(map(len, held[1:])))
            if cut < len(batch):
                if index:
                    break
                if held:
                    yield joined(held)
                held, key = [batch[cut:] if cut else batch], _ids(batch)[-1]
    if held:
        yield joined(held)


def _rejoined_once(batches: Iterable[Batch]) -> Iterator[Batch]:
    seen: set[int] = set()
    for batch in _rejoined(False, batches):
        if not seen.isdisjoint(own := _hashes(batch)[0].tolist()):
            raise DataError(
                "A sequence comes back after others, and would be cut. Sort by sequence."
            )
        seen.update(own)
        yield batch


def _by_hash(count: int, batch: Batch) -> list[Batch]:
    hashes, index = _hashes(batch)
    buckets = (hashes % count).astype(np.intp)[index]
    ordered = batch[buckets.argsort(kind="stable")]
    ends = np.bincount(buckets, minlength=count).cumsum().tolist()
    return [ordered[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def _as_one(batches: Iterable[Batch]) -> list[Batch]:
    parts = list(filter(len, batches))
    _check_length(sum(map(len, parts)))
    return [joined(parts)] if parts else []


def sequences_in(batch: Batch) -> Sequences:
    return arranged(batch.data, batch.extras)


def over_sequences(data: Any, function: Callable[[Sequences], Any]) -> Any:
    """`function` of sequences in memory, or its sum over a stream of whole ones."""

    def of_batch(batch: Batch) -> Any:
        with batch.naming_places():
            return function(sequences_in(batch))

    return function(data) if isinstance(data, Sequences) else data.fold(of_batch)


def arranged(data: Any, extras: dict[str, Any]) -> Sequences:
    day_first = bool(extras["day_first"][0]) if "day_first" in extras else None
    return Sequences._arranged(data, extras.get("sequence"), extras.get("order"), day_first)


def per_sequence(sequences: Any, column: Any, role: str) -> Any:
    """A column that must not change within a sequence."""
    ordered = as_array(column)[sequences.positions]
    index = factorize(ordered)[1]
    if (changed := index != np.repeat(index[sequences.starts[:-1]], sequences.lengths)).any():
        problem = f"{role} changes within a sequence, but a sequence has only one."
        raise RowError(problem, int(sequences.positions[changed.argmax()]))
    return ordered[sequences.starts[:-1]]
