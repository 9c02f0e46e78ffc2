"""The cheapest network with given degrees."""

from typing import Any

from graphmetric.inference.blossoms import blossom_cuts
from graphmetric.inference.costs import Costs, as_costs
from graphmetric.inference.degree_program import degree_program, preferred_pairs
from graphmetric.inference.degrees import Degrees, as_degrees, attainable, keep_across
from graphmetric.inference.fixed_degrees import FixedDegreeSearch
from graphmetric.inference.greedy import greedy_network
from graphmetric.inference.network import Network
from graphmetric.inference.search import Rules, Search, deadline_after


def b_matching(
    costs: Any,
    b: Any = None,
    *,
    min_degree: Any = None,
    max_degree: Any = None,
    n_edges: int | None = None,
    sides: Any = None,
    forced_in: Any = None,
    forced_out: Any = None,
    allowed: Any = None,
    time_limit: float | None = None,
) -> Network:
    """The undirected network of least total cost in which every node has the degree asked for.

    Args:
        costs: A symmetric (n, n) matrix, of any sign and scale. The diagonal is not read, and
            +inf rules a pair out.
        b: The degree of every node, or a sequence with one for each node.
        min_degree: In place of b, a lower limit for every node or for each. The default is 0.
        max_degree: In place of b, an upper limit likewise. The default is no limit.
        n_edges: The number of edges, where the limits leave it open.
        sides: 0 or 1 for each node, to allow only pairs from one side to the other.
        forced_in: (m, 2) pairs that must be edges.
        forced_out: (m, 2) pairs that must not be.
        allowed: (m, 2) pairs that may be edges, beside `forced_in`. The default is all pairs.
        time_limit: Seconds, after which the best network so far is returned with a lower bound.

    Raises:
        InfeasibleError: No such network exists.
        UndecidedError: Time ran out before any such network was found.
    """
    deadline = deadline_after(time_limit)
    checked = as_costs(costs, forced_in, forced_out, allowed)
    degrees = checked_degrees(checked, b, min_degree, max_degree, n_edges, sides)
    return matching_search(checked, degrees, deadline).network()


def checked_degrees(
    costs: Costs, b: Any, min_degree: Any, max_degree: Any, n_edges: Any, sides: Any
) -> Degrees:
    """Users' conditions on degrees. Pairs within a side are closed in `costs`."""
    degrees = as_degrees(costs.n_nodes, b, min_degree, max_degree, n_edges)
    return attainable(costs, degrees, None if sides is None else keep_across(costs, sides))


def matching_search(
    costs: Costs, degrees: Degrees, deadline: float, *, relaxed: bool = False
) -> Search:
    """The search for the b-matching, or for a vertex of its relaxation, which is made of halves."""
    program = degree_program(costs, degrees)
    rules = Rules(
        "network with these degrees",
        cuts=lambda x: None if relaxed else blossom_cuts(program, degrees.high, x),
        guess=lambda x: greedy_network(costs, degrees, preferred_pairs(program, x)),
        denominator=2 if relaxed else 1,
    )
    if relaxed or (degrees.low < degrees.high).any():
        return Search(program, rules, deadline)
    return FixedDegreeSearch(program, rules, deadline)
