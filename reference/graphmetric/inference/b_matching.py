"""The cheapest network with given degrees."""

from typing import Any

from graphmetric.budget import Budget
from graphmetric.inference.arguments import as_costs
from graphmetric.inference.degrees import as_degrees, attainable
from graphmetric.inference.matching_search import MatchingSearch
from graphmetric.inference.network import Network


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

    If the two sides of a matrix differ by rounding, up to 1e-6 of an entry or of a typical one, the
    upper one counts. For the greatest weight, negate the weights. With positive costs and only
    `max_degree`, the cheapest network is empty, so give `n_edges` too. The set-up and the final
    bound are finished whatever the time limit.

    Two kinds of input take several times longer. One needs long augmenting paths: points on two
    `sides`, or the longest network. The other has a few distinct costs that floats do not hold
    exactly, such as tenths: multiply them up to whole numbers.

    In a networkx graph none of whose edges has an attribute, each edge costs 1.

    Args:
        costs: Of any sign and scale, where +inf rules a pair out and the diagonal is not read. They
            may be a symmetric (n, n) matrix or frame; a SciPy sparse matrix, whose stored entries,
            zeros too, are the allowed pairs; a networkx graph, whose edges are the allowed pairs
            and cost their "weight"; or `PointCosts`. Where the nodes have ids, the other arguments
            name nodes by id, and so does the result's `links`.
        b: The degree of every node, or one for each node as a sequence, a dict or a Series.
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
        Interrupted: On Ctrl-C. Its `result` is the best network so far, or None.
    """
    budget = Budget(time_limit)
    checked = as_costs(costs, forced_in, forced_out, allowed, sides)
    degrees = attainable(checked, as_degrees(checked, b, min_degree, max_degree, n_edges))
    return MatchingSearch(checked, degrees, budget).network()
