"""Members that nothing tells apart repeat each peak, once for each way to number them."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from suffice.core.types import Floats
from suffice.inference.bayes.blanks import nodes
from suffice.inference.bayes.space import Space
from suffice.models.latent import Latent


def relabelled(space: Space, u: Floats, prefix: str, node: Any, order: Sequence[int]) -> Floats:
    """The point at which the members of `node` have changed places."""
    params = space.params_at(u)
    moved = {
        name: params.get(f"{prefix}{node._prefix(order[j])}.{own}", params[name])
        for j, child in enumerate(node._children)
        for own in child.blanks
        if (name := f"{prefix}{node._prefix(j)}.{own}") in params
    }
    for name in {prefix + own for own in node._declared} & params.keys():
        moved[name] = params[name][np.ix_(*[list(order)] * params[name].ndim)]
    return space.encode(params | moved)


class Labelling:
    """The one numbering, among those that are equivalent, that is nearest to a given point's."""

    def __init__(self, space: Space, centre: Floats, frame: Floats) -> None:
        self.space, self.log_count = space, 0.0
        around = space.decode(centre + np.vstack([0 * centre, frame.T]))[0]
        #: For each set of such members: their prefixes, their numbers at the point, and units.
        self.groups = []
        for prefix, node in nodes(space.template):
            for group in _alike(space, centre + frame.sum(axis=1) / 3, prefix, node):
                members = [f"{prefix}{node._prefix(j)}." for j in group]
                numbers = _numbers(around, members)
                units = np.sqrt(((numbers - numbers[0]) ** 2).sum(axis=(0, 1))) + 1e-300
                self.groups.append((members, numbers[0], units))
                self.log_count += math.lgamma(len(group) + 1)

    def holds(self, u: Floats) -> Any:
        from scipy.optimize import linear_sum_assignment

        values, result = self.space.decode(u)[0], np.ones(len(u), bool)
        for members, reference, units in self.groups:
            costs = (((_numbers(values, members)[:, :, None] - reference) / units) ** 2).sum(axis=3)
            costs = np.nan_to_num(np.minimum(costs, 1e200))
            result &= [(np.diff(linear_sum_assignment(cost)[1]) > 0).all() for cost in costs]
        return result


def _numbers(values: dict[str, Any], members: list[str]) -> Floats:
    """Points × members × each member's own numbers."""
    names = [name.removeprefix(members[0]) for name in values if name.startswith(members[0])]
    own = [[values[member + name] for name in names] for member in members]
    return np.stack([np.hstack([v.reshape(len(v), -1) for v in parts]) for parts in own], axis=1)


def _alike(space: Space, u: Floats, prefix: str, node: Any) -> Iterator[list[int]]:
    """Sets of members whose exchange leaves the posterior as it is."""
    left = list(range(len(node._children))) if isinstance(node, Latent) else []

    def exchangeable(i: int, j: int) -> bool:
        if node._children[i] != node._children[j] or not node._children[i].blanks:
            return False
        order = [{i: j, j: i}.get(place, place) for place in range(node.k)]
        here, there = space.log_height(np.array([u, relabelled(space, u, prefix, node, order)]))
        return bool(abs(here - there) < 0.05)

    while left:
        group = [left[0], *[j for j in left[1:] if exchangeable(left[0], j)]]
        left = [j for j in left if j not in group]
        if len(group) > 1:
            yield group
