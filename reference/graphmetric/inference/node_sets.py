"""Families of node sets that few weighted edges leave: the candidates for cuts.

A family is a matrix of 0 and 1 with a row for each set.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from graphmetric.arrays import Floats, Ints


def family(sets: Sequence[Sequence[int]], width: int) -> csr_array:
    starts = np.cumsum([0, *map(len, sets)])
    nodes = np.concatenate([np.empty(0, np.int64), *sets])
    return csr_array((np.ones(len(nodes), np.int64), nodes, starts), (len(sets), width))


def component_labels(edges: Ints, width: int) -> Ints:
    graph = csr_array((np.ones(len(edges)), edges.T), (width, width))
    return connected_components(graph, directed=False)[1]


def components(edges: Ints, width: int) -> csr_array:
    """The connected components that do not hold the last node, single nodes aside."""
    labels = component_labels(edges, width)
    sizes = np.bincount(labels)
    sizes[labels[-1]] = 0
    nodes = np.flatnonzero(sizes[labels] > 1)
    nodes = nodes[np.argsort(labels[nodes], kind="stable")]
    starts = np.r_[0, np.cumsum(sizes[sizes > 1])]
    return csr_array((np.ones(len(nodes), np.int64), nodes, starts), (len(starts) - 1, width))


def merged_sets(edges: Ints, weights: Floats, width: int) -> csr_array:
    """The sets formed by merging, again and again, the two groups most heavily linked."""
    import heapq

    links: dict[int, dict[int, float]] = {}
    for (i, j), w in zip(edges.tolist(), weights.tolist(), strict=True):
        links.setdefault(i, {})[j] = w
        links.setdefault(j, {})[i] = w
    groups = {i: [i] for i in links}
    out = {i: sum(l.values()) for i, l in links.items()}
    heap = [(-w, i, j) for i, l in links.items() for j, w in l.items() if i < j]
    heapq.heapify(heap)
    found, new = [], width
    while heap:
        _, i, j = heapq.heappop(heap)
        if i not in links or j not in links:
            continue
        a, b = links.pop(i), links.pop(j)
        del a[j], b[i]
        for k in a:
            del links[k][i]
        for k, w in b.items():
            del links[k][j]
            a[k] = a.get(k, 0.0) + w
        for k, w in a.items():
            links[k][new] = w
            heapq.heappush(heap, (-w, k, new))
        links[new] = a
        groups[new] = groups.pop(i) + groups.pop(j)
        if sum(a.values()) < 1 - 1e-4 and width - 1 not in groups[new]:
            found.append(groups[new])
        new += 1
    return family(found, width)
