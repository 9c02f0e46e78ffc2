"""The max-margin program over true networks of any structure S, with nothing relaxed:

    minimise over Q ⪰ 0:   (l2/2) ‖Q‖²_F  +  (1/n) max over z in S of [(y − z)ᵀ D(Q) + Δ(y, z)]

A pair adds D_k + 1 if z drops it and 1 − D_k if z adds it. So the worst rival z is the cheapest
network of S under the costs D + s, and exact inference evaluates the objective.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from graphmetric.arrays import Bools, Floats
from graphmetric.budget import Budget
from graphmetric.data.graph import Graph
from graphmetric.data.pairs import pair_matrix
from graphmetric.errors import InputError
from graphmetric.formulations.matching import max_margin_matching
from graphmetric.formulations.objective import (
    Estimate,
    enclose_penalty,
    rounding_allowance,
    rounding_shifts,
)
from graphmetric.formulations.pair_sets import ListedPairs
from graphmetric.formulations.split_metric import SplitMetric
from graphmetric.inference.structures import Structure, named_structure, structure_of
from graphmetric.learning.distances import distances_with_errors
from graphmetric.learning.observation import Observation, observe_each
from graphmetric.numerics.rounding import roundings


@dataclass(frozen=True)
class RivalNetwork:
    """A rival network z, by how it differs from y.

    Attributes:
        flips: The edges that it drops and the non-edges that it adds.
        loss: Δ(y, z).
        low: At most (y − z)ᵀ D + Δ(y, z), at the metric for which it was sought.
        high: At least that of any rival.
    """

    flips: ListedPairs
    loss: int
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Example:
    """A true network y, the structure that its rivals have, and the pairs that Δ counts."""

    graph: Graph
    structure: Structure
    counted: Bools

    @classmethod
    def of(cls, known: Observation, structure: str | Structure) -> "Example":
        """The rivals of a partly observed network rewire its observed pairs."""
        graph = known.graph
        if not callable(structure):
            if known.pairs is not None and named_structure(structure).size_name != "b":
                raise InputError(
                    f"the observed part of a {structure!r} network need not have that structure: "
                    "learn it with transductive()"
                )
            structure = structure_of(structure, graph.edges, graph.n_nodes)
        if known.pairs is not None:
            structure = partial(structure, allowed=known.pairs)
        return cls(graph, structure, known.mask())

    def worst_rival(self, factor: Floats, budget: Budget) -> RivalNetwork:
        """Loss-augmented inference at Q = LᵀL."""
        graph = self.graph
        truth = pair_matrix(graph.edges, graph.n_nodes)
        distances, errors = distances_with_errors(graph.features, factor)
        errors += roundings(4) * (distances + 1)
        # Every error is counted in the rival's favour, so that no rival can gain more than `high`.
        costs = distances + np.where(truth, 1, -1) * (self.counted + errors)
        network = self.structure(costs, **budget.remaining_limit)

        i, j = np.nonzero(np.triu(network.adjacency() != truth))
        flips = ListedPairs.once(np.column_stack([i, j]), truth[i, j])
        gain = math.fsum(flips.signs * costs[i, j])
        high = gain * (1 + roundings(2))
        if not network.optimal:
            length = math.fsum(costs[np.triu(truth)])
            high = length - network.lower + roundings(4) * (abs(length) + abs(network.lower))
        low = gain - abs(gain) * roundings(4) - 3 * errors[i, j].sum()
        return RivalNetwork(flips, int(self.counted[i, j].sum()), max(low, 0.0), max(high, 0.0))


class UnrelaxedProgram:
    """The program on some examples, whose nodes are numbered one example after another.

    Attributes:
        relaxed: The matching program with the same features, true networks and penalty.
    """

    def __init__(self, examples: Sequence[Example], l2: Any, diagonal: bool) -> None:
        self.examples = examples
        self.relaxed = max_margin_matching([e.graph for e in examples], l2, diagonal=diagonal)

    @classmethod
    def of(
        cls, graph: Any, l2: Any, structure: str | Structure, observed: Any, diagonal: bool
    ) -> "UnrelaxedProgram":
        """The program of the arguments of `cutting_planes`."""
        examples = [Example.of(known, structure) for known in observe_each(graph, observed)]
        return cls(examples, l2, diagonal)

    def evaluate(self, factor: Floats, budget: Budget) -> tuple[float, float, RivalNetwork]:
        """Bounds on the objective at LᵀL, and the worst rivals of all the examples as one."""
        worst = [example.worst_rival(factor, budget) for example in self.examples]
        firsts = np.cumsum([0, *(example.graph.n_nodes for example in self.examples[:-1])])
        flips = [
            replace(one.flips, nodes=one.flips.nodes + first)
            for one, first in zip(worst, firsts, strict=True)
        ]
        together = RivalNetwork(
            ListedPairs.join(flips),
            sum(one.loss for one in worst),
            math.fsum(one.low for one in worst),
            math.fsum(one.high for one in worst),
        )
        penalty, n = self.penalty(factor), self.relaxed.n_nodes
        low = (penalty.low + together.low / n) * (1 - roundings(4))
        high = (penalty.high + together.high / n) * (1 + roundings(4))
        return low, high, together

    def penalty(self, factor: Floats) -> Estimate:
        """(l2/2) ‖LᵀL‖², with bounds."""
        return enclose_penalty(self.relaxed, SplitMetric.of_factor(factor))

    def survives_rounding(self, factor: Floats, objective: float, rtol: float) -> bool:
        """Whether LᵀL can be rounded to floats. Rivals that matter are about as long as y."""
        relaxed = self.relaxed
        shifts = rounding_shifts(relaxed, relaxed.pairs.edges, np.abs(factor.T @ factor))
        cost = 2 * shifts.sum() / relaxed.n_nodes
        return bool(cost <= rounding_allowance(relaxed, objective, rtol))
