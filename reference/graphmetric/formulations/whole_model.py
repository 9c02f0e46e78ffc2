"""A problem's whole cvxpy model, for people who solve it or change it themselves."""

from typing import Any

import cvxpy as cp
import numpy as np

from graphmetric.arrays import Floats
from graphmetric.errors import TooLargeError
from graphmetric.formulations.problem import Problem
from graphmetric.formulations.whitened import Whitened, scaled_penalty
from graphmetric.formulations.whitening import whiten
from graphmetric.limits import MAX_MODEL_ENTRIES
from graphmetric.numerics.rounding import central_row, project


class WholeModel(cp.Problem):
    """A model on whitened features, whose `var_dict["M"]` is an expression in the user's units."""

    def __init__(self, objective: Any, constraints: Any = None, metric: Any = None) -> None:
        super().__init__(objective, constraints)
        self._metric = {} if metric is None else {"M": metric}

    @property
    def var_dict(self) -> dict[str, Any]:
        return super().var_dict | self._metric


def whole_model(problem: Problem) -> cp.Problem:
    """See `Problem.to_cvxpy`."""
    entries = problem.n_rows * max(len(problem.kept_columns), 1) ** (1 if problem.diagonal else 2)
    if entries > MAX_MODEL_ENTRIES:
        raise TooLargeError(
            f"the cvxpy model would hold {entries:,} coefficients, past the limit of "
            f"{MAX_MODEL_ENTRIES:,}; solve() needs no such model"
        )
    basis, rows = _invertible_basis(whiten(problem, keep_flat_columns=True)), problem.rows.listed()
    points = project(problem.features, central_row(problem.features), basis)[0]
    # With a penalty the basis has orthogonal columns, so only their lengths matter to it.
    penalty = scaled_penalty(problem, np.diag(np.linalg.norm(basis, axis=0)))
    model = problem.build_model(points, rows, problem.weights(rows), penalty)

    # Under its own name, the whitened variable would pass for M in any problem built from this one.
    named_m = model.var_dict["M"]
    kind = {"nonneg": True} if problem.diagonal else {"PSD": True}
    whitened = cp.Variable(named_m.shape, "whitened_M", **kind)
    kept = basis[problem.kept_columns if len(problem.kept_columns) else [0]]
    metric = kept**2 @ whitened if problem.diagonal else kept @ whitened @ kept.T
    renamed = model.tree_copy({id(named_m): whitened})
    return WholeModel(renamed.objective, renamed.constraints, metric)


def _invertible_basis(space: Whitened) -> Floats:
    """The whitened axes and the free directions, so that the model can reach every M."""
    if space.groups is None:
        # With only constant columns, one of them stands in: cvxpy has no empty variables.
        return space.basis if space.rank else np.eye(len(space.basis), 1)
    separating = space.groups.separator.T
    free = np.where(separating.any(axis=0), separating, space.groups.directions)
    return np.hstack([space.basis, free])
