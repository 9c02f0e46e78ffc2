"""Unions of cliques: the networks in which two neighbours of a node are always linked."""

from typing import Any

import numpy as np

from graphmetric.arrays import Bools, Floats, Ints
from graphmetric.budget import Budget
from graphmetric.data.pairs import pair_matrix, pairs_where
from graphmetric.errors import InfeasibleError, InputError
from graphmetric.inference.arguments import as_matrix_costs
from graphmetric.inference.cut_search import HARD_TIME_LIMIT, CutSearch
from graphmetric.inference.degree_program import degree_program
from graphmetric.inference.degrees import Degrees, whole_numbers
from graphmetric.inference.distribution import degree_choice
from graphmetric.inference.network import Network
from graphmetric.inference.node_sets import component_labels
from graphmetric.inference.program import VIOLATION, Constraints, Program

MAX_NODES = 100
"""Every pair is a column, and each round of cuts looks at every triple."""

TRIANGLES_PER_NODE = 10
"""Cuts in one round. Far more can be broken, and every row slows all later linear programs."""

LEAST_GAIN = 1e-9
"""Of a swap, as a share of the largest cost. It is above rounding, so the swaps end."""


def union_of_cliques(
    costs: Any,
    sizes: Any = None,
    *,
    forced_in: Any = None,
    forced_out: Any = None,
    allowed: Any = None,
    time_limit: float | None = HARD_TIME_LIMIT,
) -> Network:
    """The cheapest way to split the nodes into groups, with an edge for every pair in a group.

    When time runs out, the groups come from a greedy start and swaps of nodes, and may cost far
    more than `lower`.

    Args:
        costs: As for `b_matching`, and so are the keyword arguments.
        sizes: The size of every group, or a list with the size of each. The default is any sizes,
            so that only negative costs draw nodes together.
    """
    budget = Budget(time_limit)
    checked = as_matrix_costs(costs, forced_in, forced_out, allowed, MAX_NODES)
    n, labels = checked.n_nodes, component_labels(checked.forced, checked.n_nodes)
    checked.forced = _pairs_within(labels)
    if len(closed := checked.forced[np.isinf(checked.of(checked.forced))]):
        raise InfeasibleError(
            f"the forced pairs put {checked.pair_name(closed[0])} in one clique, "
            "but it is not allowed"
        )
    # A triangle's row names its three pairs, so every pair is a column from the start.
    if sizes is None:
        choice = None
        program = degree_program(
            checked, Degrees(np.zeros(n, np.int64), np.full(n, n - 1)), every_pair=True
        )
    else:
        sizes = _as_sizes(sizes, n)
        choice = degree_choice(checked, np.repeat(sizes - 1, sizes), every_pair=True)
        program = choice.program
    return CutSearch(
        program,
        "union of cliques" if sizes is None else "union of cliques of these sizes",
        budget,
        cuts=lambda x: _triangle_cuts(program, x) or (choice.cuts(x) if choice else None),
        guess=lambda x: _greedy_groups(program, x, labels, sizes),
    ).network()


def _as_sizes(values: Any, n_nodes: int) -> Ints:
    sizes = whole_numbers(values, "sizes", low=1)
    if sizes.ndim == 0:
        if n_nodes % sizes:
            raise InfeasibleError(f"{n_nodes} nodes do not split into cliques of size {values}")
        return np.full(n_nodes // sizes, sizes)
    if sizes.ndim > 1 or sizes.sum() != n_nodes:
        raise InputError(
            f"sizes must be a list that adds up to the {n_nodes} nodes; got {sizes.tolist()}"
        )
    return sizes


def _pairs_within(labels: Ints) -> Ints:
    """The pairs with equal labels, in rank order."""
    return pairs_where(labels[:, None] == labels)


def _as_matrix(program: Program, values: Any, fill: float) -> Any:
    """A value for each column, as a symmetric matrix over the pairs."""
    is_pair = program.is_pair
    return pair_matrix(program.ends[is_pair], program.n_nodes, values[is_pair], fill)


def _triangle_cuts(program: Program, x: Floats) -> Constraints | None:
    """x[i, j] + x[i, k] − x[j, k] ≤ 1, at the worst i for each of the worst pairs (j, k)."""
    shares, columns = _as_matrix(program, x, 0.0), _as_matrix(program, np.arange(len(x)), -1)
    excess = shares[:, :, None] + shares[:, None, :] - shares - 1
    worst = np.triu(excess.max(axis=0), 1)
    j, k = np.nonzero(worst > VIOLATION)
    if len(j) == 0:
        return None
    order = np.argsort(-worst[j, k], kind="stable")[: TRIANGLES_PER_NODE * program.n_nodes]
    j, k = j[order], k[order]
    i = excess[:, j, k].argmax(axis=0)
    sides = np.column_stack([columns[i, j], columns[i, k], columns[j, k]]).ravel()
    terms = np.column_stack([np.arange(len(i)).repeat(3), sides, np.tile([-1, -1, 1], len(i))])
    return program.plain_rows(terms[sides >= 0], -1)


def _greedy_groups(program: Program, x: Floats, labels: Ints, sizes: Ints | None) -> Ints | None:
    """Grow one group after another from the forced cliques, guided by x and then by cost."""
    matrix = program.costs.matrix
    shares = _as_matrix(program, program.as_guide(x), 0.0)
    blocks = [np.flatnonzero(labels == label) for label in range(labels.max() + 1)]
    blocks.sort(key=lambda block: (-len(block), -shares[block].sum()))
    rooms = iter([len(labels)] * len(labels) if sizes is None else sorted(sizes, reverse=True))
    groups = np.empty_like(labels)
    while blocks:
        group, room = blocks.pop(0), next(rooms)
        while True:
            offers = [
                (-shares[np.ix_(group, block)].mean(), cost, place)
                for place, block in enumerate(blocks)
                if len(group) + len(block) <= room
                and (cost := (matrix[np.ix_(group, block)] / matrix.size).sum()) < np.inf
                and (sizes is not None or cost < 0)
            ]
            if not offers:
                break
            group = np.concatenate([group, blocks.pop(min(offers)[2])])
        if sizes is not None and len(group) != room:
            return None
        groups[group] = group[0]
    movable = np.bincount(labels)[labels] == 1
    return _pairs_within(_improved(matrix, groups, movable, resize=sizes is None))


def _improved(matrix: Floats, groups: Ints, movable: Bools, *, resize: bool) -> Ints:
    """Swap two nodes, or with `resize` move one, for as long as that lowers the cost."""
    n, is_open = len(groups), matrix < np.inf
    largest = np.abs(matrix[is_open]).max(initial=0) or 1
    costs = np.where(is_open, matrix / largest, 4 * n)  # more than any swap can gain
    np.fill_diagonal(costs, 0)
    while True:
        links = costs @ np.eye(n)[groups]
        moves = np.where(movable[:, None], links - links[np.arange(n), groups, None], np.inf)
        swaps = moves[:, groups] + moves[:, groups].T - 2 * costs
        swaps[groups[:, None] == groups] = 0
        if resize and moves.min() < -LEAST_GAIN:
            node, group = np.unravel_index(moves.argmin(), moves.shape)
            groups[node] = group
        elif swaps.min() < -LEAST_GAIN:
            i, j = np.unravel_index(swaps.argmin(), swaps.shape)
            groups[i], groups[j] = groups[j], groups[i]
        else:
            return groups
