"""Exact node balance, Σ s_k α_k = 0 at every node, for the multipliers of a matching problem.

Give each node a left and a right copy. Let edges run from left to right and non-edges back, each
carrying its α. Balance then says that the flow is a circulation, and any flow becomes one when
its paths from surplus to deficit are removed. The mean of a pair's two arcs is balanced too.
"""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_flow

from graphmetric.arrays import Floats, Ints
from graphmetric.formulations.pair_sets import ListedPairs

GRID = 2**49
"""Flows are whole multiples of 1 / this. The mean of two then still fits a float exactly."""
# SciPy's maximum_flow silently cuts capacities to int32, so the paths go a few digits at a time.
CAPACITY = 2**30
SMALL = 0.25
"""Multipliers that are all below this are scaled up by a power of two, which is exact."""

MAX_IMBALANCE = 2**12
"""Past this, the flows at one node would overflow 64 bits."""
MAX_ROUNDS = 30
"""Each round removes about nine digits of the imbalance, so a few are usual."""


def balance(pairs: ListedPairs, fractions: Floats, n_nodes: int) -> Floats:
    """Lower the α/w of these distinct pairs to balanced multiples of 2⁻⁵⁰."""
    fractions = np.clip(np.nan_to_num(fractions), 0, 1)
    if 0 < (largest := fractions.max(initial=0)) < SMALL:  # the grid follows small multipliers down
        unit = 2.0 ** np.frexp(largest)[1]
        return unit * balance(pairs, fractions / unit, n_nodes)
    rough = np.bincount(pairs.nodes.ravel(), np.repeat(pairs.signs * fractions, 2), n_nodes)
    if np.abs(rough).max() > MAX_IMBALANCE:  # the integer sums would overflow
        return np.zeros(len(pairs))
    left, right = pairs.nodes.T.ravel(), pairs.nodes[:, ::-1].T.ravel() + n_nodes
    forward = np.tile(pairs.linked, 2)
    tails, heads = np.where(forward, left, right), np.where(forward, right, left)
    flow = circulation(tails, heads, np.tile((fractions * GRID).astype(np.int64), 2))
    return flow.reshape(2, -1).sum(axis=0) / (2 * GRID)


def circulation(tails: Ints, heads: Ints, flow: Ints) -> Ints:
    """The flow on these arcs, lowered until as much enters each node as leaves it."""
    for _ in range(MAX_ROUNDS):
        surplus = np.zeros(1 + max(tails.max(initial=0), heads.max(initial=0)), dtype=np.int64)
        np.add.at(surplus, tails, flow)
        np.subtract.at(surplus, heads, flow)
        if not surplus.any():
            return flow
        unit = 1 + int(np.abs(surplus).sum(dtype=np.float64) / CAPACITY)
        capacities, surplus = flow // unit, np.sign(surplus) * (abs(surplus) // unit)
        flow = flow - unit * _paths(tails, heads, capacities, surplus)
    return 0 * flow


def _paths(tails: Ints, heads: Ints, capacities: Ints, surplus: Ints) -> Ints:
    """On each arc, the largest flow that can go from the nodes in surplus to those in deficit."""
    nodes, source, sink = np.arange(len(surplus)), len(surplus), len(surplus) + 1
    # SciPy would add up parallel arcs and net opposite ones, so each gets a node in its middle.
    middles = sink + 1 + np.arange(len(tails))
    starts = np.concatenate([tails, middles, np.where(surplus > 0, source, nodes)])
    ends = np.concatenate([middles, heads, np.where(surplus > 0, nodes, sink)])
    limits = np.minimum(np.concatenate([capacities, capacities, np.abs(surplus)]), CAPACITY)
    entries = limits.astype(np.int32), (starts.astype(np.int32), ends.astype(np.int32))
    network = csr_array(entries, shape=(middles[-1] + 1,) * 2)
    return maximum_flow(network, source, sink).flow[tails, middles].astype(np.int64)
