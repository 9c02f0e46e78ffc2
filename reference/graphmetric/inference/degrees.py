"""Conditions on degrees, and the plain reasons why some cannot be met."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphmetric.arrays import Bools, Ints, as_count
from graphmetric.data.ids import NodeIds
from graphmetric.data.pairs import count_degrees
from graphmetric.errors import InfeasibleError, InputError, TooLargeError
from graphmetric.inference.costs import Costs, GivenCosts

MAX_EDGES = 2_000_000
"""Of a network. The search holds a few candidates for each, at nearly a kilobyte apiece."""

PAST_ANY_DEGREE = 2**31
"""Stands for no limit. The sum over all nodes still fits in 64 bits."""

SPARE_NEIGHBOURS = 9
"""Pairs at each node that a search starts with, beyond its degree. Fewer take more rounds."""


@dataclass(frozen=True, eq=False)
class Degrees:
    """Node i has from low[i] to high[i] edges, and the network `n_edges` unless that is None."""

    low: Ints
    high: Ints
    n_edges: int | None = None

    @property
    def expected(self) -> Ints:
        """About how many edges each node will have, if edges are dear."""
        return np.maximum(self.low, 2 * (self.n_edges or 0) // len(self.low))

    @property
    def candidates(self) -> Ints:
        """How many of each node's cheapest pairs a search starts with."""
        return self.expected + SPARE_NEIGHBOURS

    def less(self, edges: Ints) -> "Degrees":
        """What the other edges of a network must meet, beside these."""
        counts = count_degrees(edges, len(self.low))
        n_edges = None if self.n_edges is None else self.n_edges - len(edges)
        return Degrees(np.maximum(self.low - counts, 0), self.high - counts, n_edges)

    def are_met_by(self, edges: Ints) -> bool:
        rest = self.less(edges)
        return not (rest.low.any() or (rest.high < 0).any() or rest.n_edges)


def as_degrees(costs: Costs, b: Any, min_degree: Any, max_degree: Any, n_edges: Any) -> Degrees:
    """Users' conditions on degrees."""
    ids = costs.ids
    if (b is None) == (min_degree is None and max_degree is None):
        raise InputError("give either b, or one or both of min_degree and max_degree")
    if b is not None:
        low = high = per_node(b, ids, "b")
    else:
        low = per_node(0 if min_degree is None else min_degree, ids, "min_degree")
        high = per_node(PAST_ANY_DEGREE if max_degree is None else max_degree, ids, "max_degree")
    if (node := _first(low > high)) is not None:
        raise InputError(
            f"node {ids[node]!r} has min_degree {low[node]} above max_degree {high[node]}"
        )
    return Degrees(low, high, None if n_edges is None else as_count(n_edges, "n_edges", low=0))


def per_node(values: Any, ids: Sequence[Hashable], name: str) -> Ints:
    """One whole number for all nodes, or one for each."""
    counts, n_nodes = whole_numbers(in_row_order(values, ids, name), name), len(ids)
    if counts.shape not in ((), (n_nodes,)):
        raise InputError(
            f"{name} must be one number, or one for each of the {n_nodes} nodes; "
            f"got shape {counts.shape}"
        )
    return np.full(n_nodes, counts)


def in_row_order(values: Any, ids: Sequence[Hashable], name: str) -> Any:
    """The values of a dict or a Series, found by id. Any others follow the rows already."""
    if not hasattr(values, "items"):
        return values
    labels, cells = list(values.keys()), [cell for _, cell in values.items()]
    rows = NodeIds(ids).find(labels)
    if (rows < 0).any() and not isinstance(values, Mapping) and labels == list(range(len(ids))):
        return cells  # a Series with no labels of its own
    if (place := _first(rows < 0)) is not None:
        raise InputError(f"{name} names node {labels[place]!r}, which is not among the nodes")
    return one_for_each_node(cells, rows, ids, name)


def one_for_each_node(
    cells: Sequence[Any], rows: Ints, ids: Sequence[Hashable], name: str
) -> list[Any]:
    """The cells of these rows in row order, if each node has exactly one."""
    counts = np.bincount(rows, minlength=len(ids))
    if (node := _first(counts != 1)) is not None:
        raise InputError(f"{name} has {counts[node]} values for node {ids[node]!r}, and needs one")
    return [cells[place] for place in np.argsort(rows).tolist()]


def whole_numbers(values: Any, name: str, low: int = 0) -> Ints:
    """An array of counts. Huge ones are cut to `PAST_ANY_DEGREE`."""
    is_plain = isinstance(values, np.ndarray) and values.dtype.kind == "i"
    if is_plain and (values >= low).all():
        return np.minimum(values.astype(np.int64), PAST_ANY_DEGREE)
    cells = np.asarray(values, dtype=object)
    counts = [min(as_count(cell, name, low=low), PAST_ANY_DEGREE) for cell in cells.ravel()]
    return np.array(counts, dtype=np.int64).reshape(cells.shape)


def attainable(costs: GivenCosts, degrees: Degrees) -> Degrees:
    """The conditions, narrowed by the forced and allowed pairs, unless counting refutes them."""
    n, ids, low = costs.n_nodes, costs.ids, degrees.low
    check_graphical(degrees, ids)
    forced = count_degrees(costs.forced, n)
    if (node := _first(forced > degrees.high)) is not None:
        raise InfeasibleError(
            f"node {ids[node]!r} is in {forced[node]} forced pairs, "
            f"but its degree is at most {degrees.high[node]}"
        )
    partners = costs.partners()
    if (node := _first(low > partners)) is not None:
        raise InfeasibleError(
            f"node {ids[node]!r} needs degree {low[node]}, "
            f"but only {partners[node]} of its pairs are allowed"
        )
    low, high = np.maximum(low, forced), np.minimum(degrees.high, partners)
    if degrees.n_edges is not None:  # no node can leave more unused than all do together
        low = np.maximum(low, high - max(high.sum() - 2 * degrees.n_edges, 0))
    for side in () if costs.sides is None else (costs.sides, ~costs.sides):
        if low[side].sum() > high[~side].sum():
            raise InfeasibleError(
                f"one side needs {low[side].sum()} edges, "
                f"but the other can take only {high[~side].sum()}"
            )
    check_graphical(narrowed := Degrees(low, high, degrees.n_edges), ids)
    return narrowed


def check_graphical(degrees: Degrees, ids: Sequence[Hashable]) -> None:
    """Refuse degrees that no graph has, whichever pairs are allowed."""
    n, low = len(degrees.low), degrees.low
    if (node := _first(low >= n)) is not None:
        raise InfeasibleError(
            f"node {ids[node]!r} needs degree {low[node]}, but a degree must be below the {n} nodes"
        )
    high = np.minimum(degrees.high, n - 1)
    _check_totals(int(low.sum()), int(high.sum()), degrees.n_edges)
    _check_hubs(low, high)


def _check_totals(low: int, high: int, n_edges: int | None) -> None:
    if low == high and low % 2:
        raise InfeasibleError(
            f"the degrees add up to {low}, which is odd, but every edge adds 2; to leave one node "
            f"short, pass them as max_degree with n_edges={low // 2}"
        )
    if n_edges is not None and not low <= 2 * n_edges <= high:
        raise InfeasibleError(
            f"n_edges is {n_edges}, "
            f"but the degrees allow from {(low + 1) // 2} to {high // 2} edges"
        )
    if (needed := n_edges or low // 2) > MAX_EDGES:
        raise TooLargeError(f"{needed:,} edges are past the limit of {MAX_EDGES:,}")


def _check_hubs(low: Ints, high: Ints) -> None:
    """Erdős and Gallai: k nodes get k(k − 1) from each other, and up to k from any other node."""
    order = np.argsort(-low, kind="stable")
    needs, rooms = np.cumsum(low[order]), high[order]
    # Past the first k whose degree is below k, each further node adds more room than need.
    for k in range(1, np.count_nonzero(low[order] >= np.arange(len(low))) + 1):
        if needs[k - 1] > (room := k * (k - 1) + np.minimum(rooms[k:], k).sum()):
            raise InfeasibleError(
                f"no graph has these degrees: the {k} largest add up to {needs[k - 1]}, "
                f"but those nodes can get only {room} from each other and the rest"
            )


def _first(faulty: Bools) -> int | None:
    return int(faulty.argmax()) if faulty.any() else None
