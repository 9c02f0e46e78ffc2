"""Sets of nodes: connected components, and the families that are candidates for cuts.

A family is a matrix of 0 and 1 with a row for each set. No set holds the last node, the outside.
"""

import heapq
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from graphmetric.arrays import Floats, Ints


def family(sets: Sequence[Sequence[int]], width: int) -> csr_array:
    """The distinct sets that do not hold the last node, as a matrix."""
    kept = list(dict.fromkeys(tuple(sorted(s)) for s in sets if width - 1 not in s))
    starts = np.cumsum([0, *map(len, kept)])
    nodes = np.array([node for members in kept for node in members], dtype=np.int64)
    return csr_array((np.ones_like(nodes), nodes, starts), (len(kept), width))


def component_labels(edges: Ints, n_nodes: int) -> Ints:
    graph = csr_array((np.ones(len(edges)), edges.T), (n_nodes, n_nodes))
    return connected_components(graph, directed=False)[1]


def count_components(edges: Ints, n_nodes: int) -> int:
    """The number of connected components, lone nodes included."""
    return int(component_labels(edges, n_nodes).max()) + 1


def has_cycle(edges: Ints, n_nodes: int) -> bool:
    return len(edges) > n_nodes - count_components(edges, n_nodes)


def components(edges: Ints, n_nodes: int) -> list[list[int]]:
    """The connected components that have an edge."""
    nodes, groups = np.unique(edges), defaultdict(list)
    for node, label in zip(
        nodes.tolist(), component_labels(edges, n_nodes)[nodes].tolist(), strict=True
    ):
        groups[label].append(node)
    return list(groups.values())


def weakly_linked(edges: Ints, weights: Floats, limit: float) -> list[list[int]]:
    """The groups linked to the rest by under `limit`, as the most heavily linked ones merge."""
    links: dict[int, dict[int, float]] = defaultdict(dict)
    heap = sorted(zip((-weights).tolist(), *edges.T.tolist(), strict=True))
    for negated, i, j in heap:
        links[i][j] = links[j][i] = -negated
    groups, found, merged = {node: [node] for node in links}, [], -1
    while heap:
        _, i, j = heapq.heappop(heap)
        if i not in groups or j not in groups:
            continue
        for old in (i, j):
            for other, weight in links.pop(old).items():
                if other not in (i, j):
                    del links[other][old]
                    links[merged][other] = links[merged].get(other, 0.0) + weight
        for other, weight in links[merged].items():
            links[other][merged] = weight
            heapq.heappush(heap, (-weight, other, merged))
        groups[merged] = groups.pop(i) + groups.pop(j)
        if sum(links[merged].values()) < limit:
            found.append(groups[merged])
        merged -= 1
    return found
