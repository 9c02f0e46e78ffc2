"""The one way in for the costs that users give to a structure, and for their rules on pairs."""

from collections.abc import Hashable, Iterable, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from graphmetric.arrays import EXACT_INTEGERS, Bools, Floats, Ints, is_sparse, row_blocks
from graphmetric.data.ids import NodeIds, require_distinct
from graphmetric.data.links import find_node_tuples, labelled_square, weighted_pairs
from graphmetric.data.pairs import (
    all_pairs,
    as_distinct_ends,
    distinct_pairs,
    pair_matrix,
    pair_ranks,
    pairs_from_ranks,
)
from graphmetric.data.table import is_frame, is_networkx
from graphmetric.errors import InfeasibleError, InputError, TooLargeError
from graphmetric.inference.costs import Costs, GivenCosts, MatrixCosts, SparseCosts
from graphmetric.inference.degrees import in_row_order

MAX_MATRIX_NODES = 20_000
"""A dense matrix of this size takes 3.2 GB."""

SYMMETRY_TOLERANCE = 1e-6
"""Wide enough for distances that were computed in single precision."""


def as_costs(
    values: Any, forced_in: Any, forced_out: Any, allowed: Any, sides: Any = None
) -> GivenCosts:
    """Users' costs, in which every pair that their rules exclude costs +inf."""
    given = costs = _read(values)
    n, nodes = given.n_nodes, NodeIds(given.ids, "ids" if is_networkx(values) else "either")
    require_distinct(given.ids, "node id")

    def pair_set(pairs: Any, name: str) -> Ints:
        is_by_id = pairs is not None and not nodes.are_rows
        return as_pair_set(find_node_tuples(pairs, nodes, name) if is_by_id else pairs, n, name)

    forced, closed = pair_set(forced_in, "forced_in"), pair_set(forced_out, "forced_out")
    if allowed is not None:
        pairs = distinct_pairs(pair_set(allowed, "allowed"), forced)
        costs = SparseCosts(n, pairs, given.of(pairs))
    second = _as_sides(sides, given)
    costs = costs.without(closed, second)
    for pair in forced[np.isinf(costs.of(forced))][:1]:
        reason = "also forced out"
        if np.isinf(given.of(pair[None])[0]):
            reason = "its cost is infinite, or not given"
        elif second is not None and second[pair[0]] == second[pair[1]]:
            reason = "within one side"
        raise InfeasibleError(f"{given.pair_name(pair)} is forced in, but {reason}")
    costs.ids, costs.forced = given.ids, forced
    return costs


def as_matrix_costs(
    values: Any, forced_in: Any, forced_out: Any, allowed: Any, max_nodes: int
) -> MatrixCosts:
    """The same as a matrix, for the structures that are NP-hard and so small."""
    costs = as_costs(values, forced_in, forced_out, allowed)
    check_size(n := costs.n_nodes, max_nodes)
    pairs = all_pairs(n)
    dense = MatrixCosts(pair_matrix(pairs, n, costs.of(pairs), np.inf))
    dense.ids, dense.forced = costs.ids, costs.forced
    return dense


def as_pair_set(values: Any, n_nodes: int, name: str) -> Ints:
    """Each of the pairs once, in rank order. None stands for no pairs."""
    return distinct_pairs(as_distinct_ends([] if values is None else values, n_nodes, name))


def _as_sides(values: Any, costs: Costs) -> Bools | None:
    """Which nodes are on the second side, if there are sides."""
    if values is None:
        return None
    labels = np.asarray(in_row_order(values, costs.ids, "sides"), dtype=object)
    if labels.shape != (costs.n_nodes,) or not np.isin(labels, (0, 1)).all():
        raise InputError(f"sides must hold 0 or 1 for each of the {costs.n_nodes} nodes")
    return labels.astype(bool)


def check_size(n_nodes: int, max_nodes: int = MAX_MATRIX_NODES) -> None:
    if n_nodes > max_nodes:
        raise TooLargeError(f"costs for {n_nodes:,} nodes are past the limit of {max_nodes:,}")


def _read(values: Any) -> GivenCosts:
    if isinstance(values, GivenCosts):
        return values
    if is_networkx(values):
        return _graph_costs(values)
    if is_sparse(values):
        _check_square(values, "costs")
        ids, ends, weights = weighted_pairs(values)
        if values.tocoo().nnz < values.nnz:
            raise InputError(f"the {values.format} format drops costs of 0: use csr or coo")
        _check_representable(values.tocsr().data, "costs")
        return _listed_costs(ids, ends, weights)
    if not is_frame(values):
        return MatrixCosts(as_symmetric(values, "costs"))
    labels, aligned = labelled_square(values, "the frame of costs")
    costs = MatrixCosts(as_symmetric(aligned, "costs"))
    costs.ids = costs.ids if labels is None else labels.tolist()
    return costs


def _graph_costs(graph: Any) -> SparseCosts:
    """Edges cost 1 in a graph whose edges have no attributes at all, as in networkx."""
    if len(graph) == 0:
        raise InputError("the graph has no nodes")
    is_bare = not any(data for *_, data in graph.edges.data())
    ids, ends, weights = weighted_pairs(graph, default=1 if is_bare else None)
    if len(distinct_pairs(proper := ends[ends[:, 0] != ends[:, 1]])) < len(proper):
        raise InputError("the graph has parallel edges, but a pair of nodes can have only one cost")
    _check_integers((w for *_, w in graph.edges.data("weight") if isinstance(w, Integral)), "costs")
    if set(ids) == set(range(len(ids))):  # then each node's row is its id
        ids, ends = range(len(ids)), np.array(ids, dtype=np.int64)[ends]
    return _listed_costs(ids, ends, weights)


def _listed_costs(ids: Sequence[Hashable], ends: Ints, values: Floats) -> SparseCosts:
    """An entry on either side of the diagonal allows its pair. Where both are, they must agree."""
    ends, values = ends[ends[:, 0] != ends[:, 1]], values[ends[:, 0] != ends[:, 1]]
    for place in np.flatnonzero(~(values > -np.inf))[:1]:
        raise InputError(f"costs hold {values[place]} at {tuple(ids[i] for i in ends[place])}")
    ranks = pair_ranks(ends)
    order = np.lexsort((ends[:, 0], ranks))  # the upper entry of a pair comes first
    ends, values, ranks = ends[order], values[order], ranks[order]
    is_first = np.diff(ranks, prepend=-1) != 0
    second = np.flatnonzero(~is_first)
    for place in second[_differ(values[second - 1], values[second])][:1]:
        i, j = ends[place - 1]
        raise _asymmetry("costs", i, j, values[place - 1], values[place])
    costs = SparseCosts(len(ids), pairs_from_ranks(ranks[is_first]), values[is_first])
    costs.ids = ids
    return costs


def as_symmetric(values: Any, name: str) -> Floats:
    """A copy of a symmetric matrix, taken from its upper triangle, with +inf on the diagonal."""
    if is_sparse(values):
        raise InputError(f"{name} must be dense, since every pair is ranked")
    try:
        given = np.asarray(values)
    except ValueError:
        raise InputError(f"the rows of the {name} differ in length") from None
    _check_square(given, name)
    check_size(len(given))
    _check_representable(given, name)
    matrix = given.astype(np.float64, order="C")
    np.fill_diagonal(matrix, np.inf)
    if not matrix.min() > -np.inf:
        i, j = np.argwhere(~(matrix > -np.inf))[0]
        raise InputError(f"{name} hold {matrix[i, j]} at ({i}, {j})")
    for rows in row_blocks(*matrix.shape):
        upper, lower = matrix[rows, rows.start :], matrix[rows.start :, rows].T
        if (upper != lower).any():
            for i, j in np.argwhere(_differ(upper, lower))[:1] + rows.start:
                raise _asymmetry(name, i, j, matrix[i, j], matrix[j, i])
            above = np.triu(np.ones(upper.shape, dtype=bool), 1)
            lower[above] = upper[above]
    return matrix


def _check_square(matrix: Any, name: str) -> None:
    if matrix.ndim != 2 or not 0 < matrix.shape[0] == matrix.shape[1]:
        raise InputError(f"{name} must have shape (n, n), with n above 0; got {matrix.shape}")
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"{name} must be real numbers; got dtype {matrix.dtype}")


def _check_representable(values: Any, name: str) -> None:
    if values.dtype.kind in "iu":
        _check_integers([values.min(initial=0), values.max(initial=0)], name)


def _check_integers(values: Iterable[Any], name: str) -> None:
    if any(abs(int(value)) > EXACT_INTEGERS for value in values):
        raise InputError(f"{name} hold integers past 2**53, which floats would round")


def _differ(upper: Floats, lower: Floats) -> Bools:
    """Distances from a Gram matrix are off by a share of the typical entry, not of their own."""
    sizes = np.minimum(np.abs(upper), np.abs(lower))
    finite = sizes[sizes < np.inf]
    typical = np.quantile(finite, 0.5, method="lower") if len(finite) else 0.0
    with np.errstate(invalid="ignore", over="ignore"):
        return np.abs(upper - lower) > SYMMETRY_TOLERANCE * np.maximum(sizes, typical)


def _asymmetry(name: str, i: int, j: int, upper: float, lower: float) -> InputError:
    return InputError(
        f"{name} must be symmetric, but hold {upper} at ({i}, {j}) and {lower} at ({j}, {i})"
    )
