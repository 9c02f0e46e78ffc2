"""Single cycles and chains through all nodes: the travelling salesman's problem.

A chain is a cycle that also passes through the outside, by the unused degree of its two ends. So
one inequality serves both: at least two edges leave any set that is not everything.
"""

from typing import Any

import numpy as np
import rustworkx

from graphmetric.arrays import Floats, Ints
from graphmetric.budget import Budget
from graphmetric.errors import InfeasibleError
from graphmetric.inference.arguments import as_matrix_costs
from graphmetric.inference.blossoms import blossom_cuts
from graphmetric.inference.costs import MatrixCosts
from graphmetric.inference.cut_search import HARD_TIME_LIMIT, CutSearch
from graphmetric.inference.degree_program import degree_program, preferred_pairs
from graphmetric.inference.degrees import Degrees, attainable
from graphmetric.inference.network import Network
from graphmetric.inference.node_sets import (
    components,
    count_components,
    family,
    has_cycle,
    weakly_linked,
)
from graphmetric.inference.program import VIOLATION, WHOLE, Constraints, Program

MAX_NODES = 300
"""Beyond this, a proof within the default time limit is rare."""


def cycle(
    costs: Any,
    *,
    forced_in: Any = None,
    forced_out: Any = None,
    allowed: Any = None,
    time_limit: float | None = HARD_TIME_LIMIT,
) -> Network:
    """The cheapest single cycle through all nodes. The arguments are as for `b_matching`."""
    budget = Budget(time_limit)
    checked = as_matrix_costs(costs, forced_in, forced_out, allowed, MAX_NODES)
    if checked.n_nodes < 3:
        raise InfeasibleError(f"a cycle needs at least 3 nodes; got {checked.n_nodes}")
    return _tour(checked, budget, closed=True)


def chain(
    costs: Any,
    *,
    forced_in: Any = None,
    forced_out: Any = None,
    allowed: Any = None,
    time_limit: float | None = HARD_TIME_LIMIT,
) -> Network:
    """The cheapest path through all nodes, with any ends. The arguments are as for `b_matching`."""
    budget = Budget(time_limit)
    checked = as_matrix_costs(costs, forced_in, forced_out, allowed, MAX_NODES)
    return _tour(checked, budget, closed=False)


def _tour(costs: MatrixCosts, budget: Budget, *, closed: bool) -> Network:
    n, name = costs.n_nodes, "cycle through all nodes" if closed else "chain through all nodes"
    twos = np.full(n, 2)
    asked = Degrees(twos, twos) if closed else Degrees(np.full(n, min(1, n - 1)), twos, n - 1)
    attainable(costs, asked)
    is_whole_cycle = closed and count_components(costs.forced, n) == 1 and len(costs.forced) == n
    if has_cycle(costs.forced, n) and not is_whole_cycle:
        raise InfeasibleError(f"the forced pairs hold a cycle, so they lie on no {name}")
    program = degree_program(costs, asked)
    return CutSearch(
        program,
        name,
        budget,
        cuts=lambda x: (
            _subtour_cuts(program, x, n if closed else n + 1) or blossom_cuts(program, twos, x)
        ),
        guess=lambda x: _greedy_tour(costs, preferred_pairs(program, x), n if closed else n - 1),
    ).network()


def _subtour_cuts(program: Program, x: Floats, n_stops: int) -> Constraints | None:
    """Sets that x leaves by less than 2, among the nodes below `n_stops`."""
    used = (x > WHOLE) & (program.ends[:, 0] < program.n_nodes)
    ends, values = program.ends[used], x[used]
    if len(sets := components(ends, n_stops)) == 1:
        sets = [s for s in weakly_linked(ends, values, 2 - VIOLATION) if len(s) < n_stops]
        sets = sets or _minimum_cut(ends, values)
    # Either side of a cut will do, so it is the one without the last stop.
    stops = set(range(n_stops))
    cuts = family(
        [list(stops - set(s)) if n_stops - 1 in s else s for s in sets], program.n_nodes + 1
    )
    return Constraints(cuts, np.full(cuts.shape[0], 2)) if sets else None


def _minimum_cut(ends: Ints, values: Floats) -> list[list[int]]:
    graph: Any = rustworkx.PyGraph()
    graph.extend_from_weighted_edge_list(list(zip(*ends.T.tolist(), values.tolist(), strict=True)))
    found = rustworkx.stoer_wagner_min_cut(graph, float)
    return [list(found[1])] if found is not None and found[0] < 2 - VIOLATION else []


def _greedy_tour(costs: MatrixCosts, preferred: Ints, n_edges: int) -> Ints | None:
    """Join paths end to end by the preferred pairs, forced ones first, then by the cheapest."""
    far_end = {node: node for node in range(costs.n_nodes)}
    edges: list[tuple[int, int]] = []

    def join(pairs: Ints) -> None:
        for i, j in pairs.tolist():
            closes = far_end.get(i) == j
            if (
                i in far_end
                and j in far_end
                and len(edges) < n_edges
                and closes == (len(edges) == costs.n_nodes - 1)
            ):
                edges.append((i, j))
                first, last = far_end.pop(i), far_end.pop(j)
                far_end[first], far_end[last] = last, first

    join(preferred)
    loose = np.array(list(far_end))
    pairs = loose[np.argwhere(costs.matrix[np.ix_(loose, loose)] < np.inf)]
    pairs = pairs[np.argsort(costs.of(pairs), kind="stable")]
    join(np.vstack([pairs, pairs]))  # the closing pair is passed over until it is the last
    return np.array(edges, dtype=np.int64).reshape(-1, 2) if len(edges) == n_edges else None
