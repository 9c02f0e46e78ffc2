"""Other libraries' LMNN, each beside the program that its source shows it to minimise.

Every function fits one library, and confirms our reading of its source against numbers that the
library computes itself. It returns None where that program is not settled.
"""

import contextlib
import io
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import metric_learn
import mlpack
import numpy as np
import pylmnn

import graphmetric as gm
from benchmarks import nearest_impostor
from graphmetric.arrays import Floats, Ints

AGREEMENT = 1e-6
"""These libraries expand ‖x − y‖², which costs digits in raw units."""


@dataclass(frozen=True)
class Judged:
    """Proved bounds on a program's optimum, and the objective of each of a library's answers."""

    lower: float
    upper: float
    objectives: list[float]


class _PyLMNN(pylmnn.LargeMarginNearestNeighbor):
    def _initialize(self, X: Floats, init: Any) -> Floats:
        """SciPy once flattened this starting point itself, and now refuses a matrix."""
        return super()._initialize(X, init).ravel()


def judge_metric_learn(X: Floats, y: Ints, settings: list[dict[str, Any]]) -> Judged:
    """It minimises `gm.lmnn`. An unstable sort breaks its ties, so we ask it for its targets."""
    fits = [fit_metric_learn(X, y, **options) for options in settings]
    model = fits[0][0]
    problem = gm.lmnn(X, y, pull=model.regularization, targets=model._select_targets(X, y))
    return _judge(problem, [(model.components_, claimed) for model, claimed in fits])


def fit_metric_learn(X: Floats, y: Ints, **options: Any) -> tuple[Any, float]:
    """The fitted learner, and the last objective in its log."""
    with contextlib.redirect_stdout(io.StringIO()) as log:
        model = metric_learn.LMNN(verbose=True, random_state=0, **options).fit(X, y)
    return model, float(log.getvalue().splitlines()[-2].split()[1])


def judge_pylmnn(X: Floats, y: Ints, settings: list[dict[str, Any]]) -> Judged:
    """With one target, it minimises twice `gm.lmnn` with the squared hinge.

    With more, it seeks impostors only within reach of the last target, which need not stay the
    furthest. It then leaves out triplets, and minimises no fixed program.
    """
    learner = partial(_PyLMNN, n_neighbors=1, store_opt_result=True, random_state=0)
    models = [learner(**options).fit(X, y) for options in settings]
    targets = models[0]._select_target_neighbors_wrapper(X, y)
    problem = gm.lmnn(X, y, pull=0.5, targets=targets, loss="squared_hinge")
    return _judge(problem, [(model.components_, model.opt_result_.fun / 2) for model in models])


def judge_mlpack(X: Floats, y: Ints, settings: list[dict[str, Any]]) -> Judged | None:
    """It counts only the k nearest impostors, and k is 1: see `nearest_impostor`.

    It picks its targets anew after each shuffle, and does not show them, so ties settle nothing.
    It shows no objective either, but one step of its gradient descent shows its gradient.
    """
    if (targets := nearest_impostor.untied_targets(X, y)) is None:
        return None
    fit: Callable[..., Any] = partial(mlpack.lmnn, X, labels=y, seed=1, copy_all_inputs=True)
    program = nearest_impostor.Program(X, y, targets)
    start = np.random.default_rng(0).normal(size=(X.shape[1],) * 2)  # where no two impostors tie
    start /= np.where(X.std(axis=0) > 0, X.std(axis=0), 1)
    one_step = {"optimizer": "sgd", "passes": 1, "batch_size": len(X), "linear_scan": True}
    moved = fit(distance=start.T.copy(), step_size=1.0, **one_step)["output"].T
    _confirm(start - moved, 2 * start @ program.gradient(start) / len(X))  # it steps by the mean
    objectives = [program.objective(fit(**options)["output"].T) for options in settings]
    return Judged(*program.bounds(), objectives)


def _judge(problem: gm.Problem, answers: list[tuple[Floats, float]]) -> Judged:
    objectives = [problem.objective(factor.T @ factor) for factor, _ in answers]
    for (_, claimed), objective in zip(answers, objectives, strict=True):
        _confirm(claimed, objective)
    solution = gm.solve(problem, progress=False)
    return Judged(solution.lower, solution.upper, objectives)


def _confirm(theirs: Any, ours: Any) -> None:
    difference = np.linalg.norm(theirs - ours) / np.linalg.norm(ours)
    if not difference <= AGREEMENT:
        raise RuntimeError(f"the library solves another program: we differ by {difference:.1e}")
