"""What a solver under test is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from graphmetric.arrays import Floats, Ints
from graphmetric.formulations.pair_sets import ListedPairs
from graphmetric.formulations.problem import Problem


@dataclass(frozen=True, eq=False, kw_only=True)
class Task:
    """A problem as plain arrays, which the solver is free to overwrite:

        minimise over M ⪰ 0:   Σ_k w_k ℓ(r_k)  +  ⟨C, M⟩  +  (l2/2) ‖M‖²_F

    The rows k are either all pairs, with r = margin + s (D_ij − θ_i − θ_j), or all triplets, with
    r = margin + D_ij − D_il. Unless you select the battery's wider problems, the attributes from
    `triplets` on keep their defaults: the rows are pairs, ℓ is the hinge, and C is 0.

    Attributes:
        name: The name of the problem.
        features: (n, q).
        pairs: (m, 2): the nodes i < j of each distinct pair. Empty if the rows are triplets.
        signs: For each pair, +1 for an edge and −1 otherwise.
        weights: w_k, which already holds repeats, class weights and the division by the count.
        diagonal: Whether M must be diagonal.
        node_thresholds: Whether θ is minimised over as well. Otherwise every θ_i is ½.
        kept_columns: The columns that M may use. The others depend on these.
        problem: The same as a `Problem`.
        seed: Where a solver that draws random numbers should start its generator.
        triplets: (m, 3): the nodes i, j, l of each distinct triplet. Empty if the rows are pairs.
        pulled: (p, 2): LMNN's targets. Each of these rows adds `pull` · D_ij to the objective.
        trace: The weight of tr(M).
        loss: "hinge" for [r]₊, or "squared_hinge" for [r]₊².
        learn_threshold: Whether one free number takes the place of every θ_i + θ_j.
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
    triplets: Ints = field(default_factory=lambda: np.empty((0, 3), dtype=np.int64))
    pulled: Ints = field(default_factory=lambda: np.empty((0, 2), dtype=np.int64))
    pull: float = 0.0
    trace: float = 0.0
    loss: str = "hinge"
    learn_threshold: bool = False

    @classmethod
    def of(cls, problem: Problem, name: str = "problem", seed: int = 0) -> "Task":
        rows = problem.rows.listed()
        pairs = rows if isinstance(rows, ListedPairs) else ListedPairs.none()
        pulled = problem.rows.edges if problem.formulation == "lmnn" else ListedPairs.none()
        return cls(
            name=name,
            features=np.array(problem.features),
            pairs=np.array(pairs.nodes),
            signs=np.array(pairs.signs),
            weights=np.array(problem.weights(rows)),
            margin=problem.margin,
            l2=problem.l2,
            diagonal=problem.diagonal,
            node_thresholds=problem.has_node_thresholds,
            kept_columns=np.array(problem.kept_columns),
            problem=problem,
            seed=seed,
            triplets=np.empty((0, 3), dtype=np.int64) if rows is pairs else np.array(rows.nodes),
            pulled=np.array(pulled.nodes),
            pull=problem.pull,
            trace=problem.trace,
            loss=problem.loss,
            learn_threshold=problem.learn_threshold,
        )

    @property
    def variants(self) -> list[str]:
        """The attributes that take the task beyond the plain hinge on pairs. Most have none."""
        is_set = {
            "triplets": len(self.triplets),
            "pull": self.pull,
            "trace": self.trace,
            "loss": self.loss != "hinge",
            "learn_threshold": self.learn_threshold,
        }
        return [name for name, value in is_set.items() if value]

    @property
    def edges(self) -> Ints:
        """The linked pairs."""
        return self.pairs[self.signs > 0]

    @property
    def deltas(self) -> Floats:
        """δ = x_i − x_j for each pair, so that D_ij(M) = δᵀ M δ."""
        return self._differences(self.pairs)

    @property
    def near(self) -> Floats:
        """(m, q): the δ whose distance each row adds. That is x_i − x_j, or 0 for a non-edge."""
        if len(self.triplets):
            return self._differences(self.triplets[:, :2])
        return self.deltas * (self.signs > 0)[:, None]

    @property
    def far(self) -> Floats:
        """(m, q): the δ whose distance it subtracts: x_i − x_l, a non-edge's, or 0 for an edge."""
        if len(self.triplets):
            return self._differences(self.triplets[:, ::2])
        return self.deltas * (self.signs < 0)[:, None]

    @property
    def linear_cost(self) -> Floats:
        """(q, q): C = trace · I + pull · Σ δδᵀ over the pulled pairs."""
        deltas = self._differences(self.pulled)
        return self.trace * np.eye(deltas.shape[1]) + self.pull * deltas.T @ deltas

    def _differences(self, pairs: Ints) -> Floats:
        return self.features[pairs[:, 0]] - self.features[pairs[:, 1]]

    def __repr__(self) -> str:
        return f"Task({self.name}: {self.problem!r})"


Solver = Callable[[Task], Any]
"""Returns M, or a dict with "metric" or "factor" and, if it likes, the "objective" it claims."""


class SolverFailure(Exception):
    """The solver gave no answer. `status` is "crashed", "timeout" or "unreadable"."""

    def __init__(self, status: str, reason: str) -> None:
        super().__init__(reason)
        self.status = status
