"""The pass over all pairs that extends a bound from the candidate pairs to the whole problem.

Each node has a price: the sum of the multipliers of the node sets that hold it. A set that holds
both ends of a pair charges it nothing, so the pair gets a rebate, and its reduced cost is

    r_ij = c_ij − price_i − price_j + rebate_ij.

Floats settle the sign of nearly every r_ij, and integers settle the rest. The floats need no error
bound: prices are rounded up and rebates down, and rounding never reverses the order of two sums.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from graphmetric.arrays import Floats, Ints
from graphmetric.budget import progress_line
from graphmetric.data.pairs import NO_PAIRS, contains, pair_ranks
from graphmetric.inference.costs import Costs, least_at_each_node
from graphmetric.inference.grid import LARGEST, Exact, Grid

NEW_PAIRS_PER_NODE = 2
"""The fewest that a pass may add. It may add a quarter of the candidates, so passes stay few."""

POOL = 1_000_000
"""Wanted pairs that may pile up in a pass before the lesser ones are dropped."""

ROUNDING = 2.0**-30
"""Far above the relative error of an r_ij in floats, and of the sum over a block."""

SUMMABLE = 1e290
"""Any block of numbers below this adds up without overflow."""


class Multipliers(Protocol):
    """What pricing needs of a dual solution, whose units are those of its `grid`."""

    @property
    def grid(self) -> Grid: ...

    @property
    def prices(self) -> Exact: ...

    def rebates(self, pairs: Ints) -> Exact:
        """None is negative."""

    def float_rebates(self, pairs: Ints) -> Floats:
        """The same in the units of the costs, rounded down."""


@dataclass(frozen=True)
class Priced:
    """What the pairs that are not candidates do to a bound.

    Attributes:
        wanted: Some of those with r below −tolerance, and none only if there are none.
        deficit: At least the sum of −r over all of those with r < 0.
        worst: About the largest −r.
    """

    wanted: Ints
    deficit: int
    worst: int


def price(
    costs: Costs,
    multipliers: Multipliers,
    listed: Ints,
    nodes: Ints,
    *,
    tolerance: int = 0,
    ray: bool = False,
) -> Priced:
    """Price the pairs among `nodes` whose ranks are not in the sorted `listed`.

    The multipliers of a `ray` argue that no network exists, so there every pair costs 0.
    """
    grid, exact_prices = multipliers.grid, multipliers.prices[: costs.n_nodes]
    prices = grid.floats_above(exact_prices)
    float_tolerance = grid.floats_above(np.array([tolerance], object))[0]
    counts = np.full(costs.n_nodes, max(NEW_PAIRS_PER_NODE, len(listed) // (4 * costs.n_nodes)))
    wanted, keys, pooled, deficit, worst = [NO_PAIRS], [np.empty(0)], 0, 0, 0
    with np.errstate(over="ignore", invalid="ignore"), progress_line("Searching") as report:
        for pairs in costs.below(np.where(prices > 0, np.inf, -LARGEST) if ray else prices, nodes):
            report("pricing all pairs")
            if len(pairs) == 0:
                continue
            values = costs.of(pairs)
            charged = np.zeros(len(pairs)) if ray else values
            rebates, (first, second) = multipliers.float_rebates(pairs), prices[pairs].T
            owed, paid = first + second, charged + rebates
            is_exact = (owed - first == second) & (owed - second == first) & (rebates == 0)
            suspect = np.flatnonzero(
                ((paid < owed) | (paid == owed) & ~is_exact) & (values < np.inf)
            )
            suspect = suspect[~contains(listed, pair_ranks(pairs[suspect]))]
            if len(suspect) == 0:
                continue

            pairs, shortfalls = pairs[suspect], (owed - paid)[suspect]
            sizes = (np.abs(first) + np.abs(second) + np.abs(charged) + rebates)[suspect]
            errors = ROUNDING * sizes + 1 / SUMMABLE
            is_wanted = (shortfalls > errors + float_tolerance) & (sizes < SUMMABLE)
            rough, doubtful = (shortfalls + errors)[is_wanted], pairs[~is_wanted]
            total, most = grid.exact(np.array([rough.sum(), rough.max(initial=0)]))
            exact = exact_prices[doubtful].sum(axis=1) - multipliers.rebates(doubtful)
            exact = np.maximum(exact - grid.exact(charged[suspect][~is_wanted]), 0)
            deficit += total + bool(len(rough)) + exact.sum()
            worst = max(worst, most, exact.max(initial=0))
            is_wanted[~is_wanted] = exact > tolerance

            wanted.append(pairs[is_wanted])
            keys.append((values[suspect] if ray else -shortfalls)[is_wanted])
            if (pooled := pooled + len(keys[-1])) > POOL:
                wanted, keys, pooled = *_most_wanted(wanted, keys, counts), 0
    return Priced(_most_wanted(wanted, keys, counts)[0][0], int(deficit), int(worst))


def _most_wanted(
    wanted: list[Ints], keys: list[Floats], counts: Ints
) -> tuple[list[Ints], list[Floats]]:
    pairs, all_keys = np.vstack(wanted), np.concatenate(keys)
    kept = least_at_each_node(pairs, all_keys, counts)
    return [pairs[kept]], [all_keys[kept]]
