"""Where a search starts: each node's nearest pairs, and rough multipliers by coordinate ascent.

Edmonds's method is right from any start. From this one, most nodes have their degree already.
"""

import numpy as np

from graphmetric.arrays import Floats, Ints
from graphmetric.data.pairs import count_degrees, distinct_pairs, is_among
from graphmetric.inference.costs import Costs
from graphmetric.inference.degrees import Degrees

SAMPLE_RATIO, SAMPLE_NEIGHBOURS = 4, 6
"""With these, the samples together add about one candidate for each node."""

TIE = 1e-6
"""Costs this close, for their size, are one value that was rounded in two ways."""

SMALL_TABLE = 15
"""Nodes with up to this many neighbours share one table, since each table costs its own calls."""

SWEEPS = 20
"""Later sweeps put right too few nodes to pay for their time."""


def nearest_pairs(costs: Costs, degrees: Degrees) -> Ints:
    """The pairs that a search starts with: the cheapest at the nodes that have room for more."""
    has_room = degrees.less(costs.forced).high > 0
    parts = [costs.cheapest(np.where(has_room, degrees.candidates, 0))]
    # Neighbours within ever smaller samples link the clusters, as an odd cluster needs.
    sample = np.random.default_rng(0).permutation(np.flatnonzero(has_room))
    while len(sample := sample[: len(sample) // SAMPLE_RATIO]) > SAMPLE_RATIO:
        parts.append(
            costs.cheapest(SAMPLE_NEIGHBOURS * np.bincount(sample, minlength=costs.n_nodes))
        )
    pairs = distinct_pairs(*parts)
    return pairs[~is_among(pairs, costs.forced)]


def rough_matching(costs: Costs, degrees: Degrees) -> Ints:
    """Nearly the edges that the b-matching adds to the forced ones. A few degrees will be off."""
    pairs = nearest_pairs(costs, degrees)
    y, _ = rough_multipliers(pairs, values := costs.of(pairs), degrees.less(costs.forced))
    return pairs[values < y[pairs].sum(axis=1)]


def rough_multipliers(
    pairs: Ints, costs: Floats, degrees: Degrees, start: Floats | None = None
) -> tuple[Floats, float]:
    """y for each node, and the y of the nodes that lie strictly between their limits.

    A node takes the pairs whose cost less the other end's y is below its own y. So in each sweep
    it moves half way to the y at which that gives it its degree; the other end moves too.
    """
    n, low, high = len(degrees.low), degrees.low, degrees.high
    tables = _neighbour_tables(pairs, costs, n)
    y = np.zeros(n) if start is None else _finite(start)
    level, least, most = 0.0, np.zeros(n), np.zeros(n)
    with np.errstate(all="ignore"):
        for _ in range(SWEEPS):
            optional = []
            for nodes, neighbours, neighbour_costs in tables:
                offers = np.sort(neighbour_costs - y[neighbours], axis=1)
                least[nodes], most[nodes] = (
                    _between(offers, low[nodes]),
                    _between(offers, high[nodes]),
                )
                places = np.arange(offers.shape[1])
                optional.append(offers[(low[nodes, None] <= places) & (places < high[nodes, None])])
            if degrees.n_edges is not None and len(offers := np.concatenate(optional)):
                count = np.array([2 * degrees.n_edges - low.sum()])
                level = _finite(_between(np.sort(offers)[None], count))[0]
            floors = np.where(low > 0, least, -np.inf)
            targets = _finite(np.clip(level, np.where(low < high, floors, most), most))
            y = y / 2 + targets / 2
        is_between, y = (targets == level) & (low < high), _snapped(np.append(y, level), costs)
    level = 0.0 if degrees.n_edges is None else y[-1]
    return np.where(is_between, level, y[:-1]), level


def _snapped(y: Floats, costs: Floats) -> Floats:
    """y on the half steps of the costs. Ties then stay ties, which Edmonds's method finds easy."""
    values = np.unique(costs)
    gaps = np.diff(values)
    if len(gaps := gaps[gaps > TIE * np.abs(values[1:])]) == 0:
        return y
    start, step = values[0] / 2, gaps.min() / 2
    snapped = start + np.rint((y - start) / step) * step
    return np.where(np.abs(snapped - y) <= step, snapped, y)


def _neighbour_tables(pairs: Ints, costs: Floats, n_nodes: int) -> list[tuple[Ints, Ints, Floats]]:
    """Groups of nodes with about as many neighbours, those neighbours, and their padded costs."""
    halves = np.append(np.argsort(pairs.ravel(), kind="stable"), pairs.size)
    others, half_costs = np.append(pairs[:, ::-1], 0), np.append(costs.repeat(2), np.inf)
    counts = count_degrees(pairs, n_nodes)
    starts, powers, tables = (
        counts.cumsum() - counts,
        np.frexp(np.maximum(counts, SMALL_TABLE))[1],
        [],
    )
    for power in np.unique(powers):
        nodes = np.flatnonzero(powers == power)
        places = np.arange(counts[nodes].max() + 1)
        table = halves[np.where(places < counts[nodes, None], starts[nodes, None] + places, -1)]
        tables.append((nodes, others[table], half_costs[table]))
    return tables


def _between(offers: Floats, counts: Ints) -> Floats:
    """For each ascending row, a value that has `counts` offers below it, or all the finite ones."""
    rows, last = np.arange(len(offers)), np.maximum((offers < np.inf).sum(axis=1) - 1, 0)
    below, above = (
        offers[rows, np.clip(counts - 1, 0, last)],
        offers[rows, np.clip(counts, 0, last)],
    )
    return below / 2 + above / 2


def _finite(values: Floats) -> Floats:
    return np.where(np.isfinite(values), values, 0.0)
