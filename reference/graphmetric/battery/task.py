"""What a solver under test is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphmetric.arrays import Floats, Ints
from graphmetric.formulations.problem import Problem


@dataclass(frozen=True, eq=False, kw_only=True)
class Task:
    """A problem as plain arrays, which the solver is free to overwrite:

        minimise over M ⪰ 0:   Σ_k w_k [margin + s_k (D_k(M) − θ_i − θ_j)]₊  +  (l2/2) ‖M‖²_F

    Attributes:
        name: The name of the problem.
        features: (n, q).
        pairs: (m, 2): the nodes i < j of each distinct pair k.
        signs: s_k, +1 for an edge and −1 otherwise.
        weights: w_k, which already holds repeats, class weights and the division by the count.
        diagonal: Whether M must be diagonal.
        node_thresholds: Whether θ is minimised over as well. Otherwise every θ_i is ½.
        kept_columns: The columns that M may use. The others depend on these.
        problem: The same as a `Problem`.
        seed: Where a solver that draws random numbers should start its generator.
    """

    name: str
    features: Floats
    pairs: Ints
    signs: Floats
    weights: Floats
    margin: float
    l2: float
    diagonal: bool
    node_thresholds: bool
    kept_columns: Ints
    problem: Problem
    seed: int = 0

    @classmethod
    def of(cls, problem: Problem, name: str = "problem") -> "Task":
        pairs = problem.pairs.listed()
        return cls(
            name=name,
            features=np.array(problem.features),
            pairs=np.array(pairs.nodes),
            signs=np.array(pairs.signs),
            weights=np.array(problem.weights(pairs)),
            margin=problem.margin,
            l2=problem.l2,
            diagonal=problem.diagonal,
            node_thresholds=problem.has_node_thresholds,
            kept_columns=np.array(problem.kept_columns),
            problem=problem,
        )

    @property
    def edges(self) -> Ints:
        """The linked pairs."""
        return self.pairs[self.signs > 0]

    @property
    def deltas(self) -> Floats:
        """(m, q): δ_k = x_i − x_j, so that D_k(M) = δ_kᵀ M δ_k."""
        return self.features[self.pairs[:, 0]] - self.features[self.pairs[:, 1]]

    def __repr__(self) -> str:
        return f"Task({self.name}: {self.problem!r})"


Solver = Callable[[Task], Any]
"""Returns M, or a dict with "metric" or "factor" and, if it likes, the "objective" it claims."""


class SolverFailure(Exception):
    """The solver gave no answer. `status` is "crashed", "timeout" or "unreadable"."""

    def __init__(self, status: str, reason: str) -> None:
        super().__init__(reason)
        self.status = status
