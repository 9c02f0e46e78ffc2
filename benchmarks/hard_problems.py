"""Random problems that are awkward in every way we know of, for tests and for `hardness`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

import graphmetric as gm
from graphmetric.arrays import Floats, Ints
from graphmetric.data.pairs import all_pairs

Rng = np.random.Generator


def _one_hot(rng: Rng, n: int, q: int) -> Floats:
    return np.hstack([rng.normal(size=(n, q)), np.eye(3)[rng.integers(3, size=n)]])


def _collinear(rng: Rng, n: int, q: int, noise: float = 0.0) -> Floats:
    base = rng.normal(size=(n, q))
    return np.hstack([base, base @ rng.normal(size=(q, 2)) + noise * rng.normal(size=(n, 2))])


FEATURES: dict[str, Callable[[Rng, int, int], Floats]] = {
    "normal": lambda rng, n, q: rng.normal(size=(n, q)),
    "heavy tails": lambda rng, n, q: rng.standard_cauchy(size=(n, q)),
    "tied": lambda rng, n, q: rng.integers(3, size=(n, q)).astype(float),
    "one-hot": _one_hot,
    "constant": lambda rng, n, q: np.insert(rng.normal(size=(n, q)), (q + 1) // 2, 0.1, axis=1),
    "collinear": _collinear,
    "nearly collinear": lambda rng, n, q: _collinear(rng, n, q, 10 ** rng.uniform(-6, -2)),
    "duplicates": lambda rng, n, q: rng.normal(size=(n // 2 + 1, q))[
        rng.integers(n // 2 + 1, size=n)
    ],
    "q > n": lambda rng, n, q: rng.normal(size=(min(n, 9), min(n, 9) + q)),
}

UNITS: dict[str, Callable[[Rng, Floats], Floats]] = {
    "plain": lambda rng, x: x,
    "common": lambda rng, x: x * 10 ** rng.uniform(-8, 8),
    "mixed": lambda rng, x: x * 10 ** rng.uniform(-8, 8, x.shape[1]),
    "offset": lambda rng, x: x + 10 ** rng.uniform(0, 5, x.shape[1]),
}

LABELS = ("separable", "noisy", "random", "sparse", "within groups", "nearest", "one class")

TRIVIAL = ("costs nothing", "in each class", "needs a node that has both")
"""Words of the errors that refuse a program with nothing to solve."""


def _edges(rng: Rng, features: Floats, kind: str) -> Ints:
    pairs, q = all_pairs(len(features)), features.shape[1]
    hidden = features @ rng.normal(size=(q, rng.integers(1, q + 1)))
    distances = np.sum((hidden[pairs[:, 0]] - hidden[pairs[:, 1]]) ** 2, axis=1)
    close, chance = distances <= np.quantile(distances, 0.25), rng.random(len(pairs))
    same_group = np.ptp(features[pairs, -1], axis=1) == 0
    linked = {
        "separable": close,
        "noisy": close != (chance < 0.05),
        "random": chance < 0.3,
        "sparse": chance < 1 / len(features),
        "within groups": same_group & (close | (chance < 0.3)),
        "nearest": distances <= np.quantile(distances, min(1, 3 / len(features))),
        "one class": np.full(len(pairs), chance[0] < 0.5),
    }[kind]
    return pairs[linked]


@dataclass(frozen=True)
class HardProblem:
    problem: gm.Problem
    kind: str


def hard_graph(rng: Rng, features: str, labels: str, max_nodes: int = 60) -> gm.Graph:
    """A graph in plain units."""
    table = FEATURES[features](rng, int(rng.integers(3, max_nodes + 1)), int(rng.integers(1, 7)))
    return gm.Graph(table, _edges(rng, table, labels))


def hard_problem(seed: int, max_nodes: int = 60) -> HardProblem:
    """Features, units, labels, formulation and options, each drawn independently."""
    rng = np.random.default_rng(seed)
    features, units, labels = (str(rng.choice(list(kinds))) for kinds in (FEATURES, UNITS, LABELS))
    plain = hard_graph(rng, features, labels, max_nodes)
    graph = gm.Graph(UNITS[units](rng, plain.features), plain.edges)
    formulation = str(rng.choice(["complete", "incomplete", "matching"]))
    options: dict[str, Any] = {"diagonal": rng.random() < 0.2}
    if formulation == "matching" or rng.random() < 0.3:
        options["l2"] = 10 ** rng.uniform(-4, 0)
    problem: gm.Problem
    if formulation == "matching":
        observed = gm.sample_pairs(graph, graph.n_pairs, seed=rng).pairs
        problem = gm.max_margin_matching(
            graph, observed=observed if rng.random() < 0.25 else None, **options
        )
    else:
        options["margin"] = rng.choice([0.0, 0.0, 0.2, 1.5])
        options["class_weight"] = [None, None, "balanced", {"edge": 20}][rng.integers(4)]
        if formulation == "complete":
            problem = gm.complete_erm(graph, **options)
        else:
            problem = gm.incomplete_erm(graph, int(rng.integers(1, 600)), rng, **options)
    penalty = ", penalty" * bool(problem.l2) + ", diagonal" * problem.diagonal
    return HardProblem(problem, f"{formulation}{penalty}; {features}; {units} units; {labels}")


def hard_variant(seed: int, max_nodes: int = 40) -> HardProblem:
    """The same for the wider family. A draw that its builder rightly refuses is drawn again."""
    rng = np.random.default_rng(seed)
    while True:
        features, units, labels = (str(rng.choice(list(k))) for k in (FEATURES, UNITS, LABELS))
        plain = hard_graph(rng, features, labels, max_nodes)
        graph = gm.Graph(UNITS[units](rng, plain.features), plain.edges)
        try:
            problem = _variant(rng, plain, graph)
        except gm.InputError as error:
            if not any(words in str(error) for words in TRIVIAL):
                raise
            continue
        options = [problem.formulation, *["l2"] * bool(problem.l2), *problem.variants]
        options += ["diagonal"] * problem.diagonal
        return HardProblem(problem, f"{', '.join(options)}; {features}; {units} units; {labels}")


def _variant(rng: Rng, plain: gm.Graph, graph: gm.Graph) -> gm.Problem:
    program, n = rng.choice(["complete", "weighted", "triplets", "lmnn", "spml"]), graph.n_nodes
    options: dict[str, Any] = {
        "diagonal": rng.random() < 0.2,
        "l2": 10 ** rng.uniform(-4, 0) * (rng.random() < (0.7 if program == "spml" else 0.25)),
        "trace": 10 ** rng.uniform(-4, 0) * (rng.random() < 0.35),
        "loss": "squared_hinge" if rng.random() < 0.35 else "hinge",
    }
    if program == "lmnn":
        # Classes follow a hidden direction, closely or not at all.
        hidden = plain.features @ rng.normal(size=plain.n_features)
        hidden = hidden + rng.choice([0, 0.3, 100]) * hidden.std() * rng.normal(size=n)
        classes = hidden.argsort().argsort() * rng.integers(2, 5) // n
        return gm.lmnn(
            graph, classes, int(rng.integers(1, 4)), rng.choice([0.1, 0.5, 0.9]), **options
        )
    options["margin"] = rng.choice([0.01, 0.2, 1.0, 1.0, 30.0])
    if program == "spml":
        return gm.spml(graph, **options)
    count = int(rng.integers(1, 600))
    weights = rng.lognormal(rng.uniform(-8, 3), 2, count) * (rng.random(count) < 0.9)
    if program == "triplets":
        rows = rng.random((count, n)).argsort(axis=1)[:, :3]
        is_reversed = graph.linked(rows[:, ::2]) & ~graph.linked(rows[:, :2])
        rows[is_reversed] = rows[is_reversed][:, [0, 2, 1]]
        is_told = graph.linked(rows[:, :2]) & ~graph.linked(rows[:, ::2])
        kept = is_told if is_told.any() and rng.random() < 0.7 else slice(None)
        options["weights"] = weights[kept] if rng.random() < 0.4 else None
        return gm.triplet_erm(graph, rows[kept], **options)
    options["class_weight"] = [None, None, "balanced", {"edge": 20}][rng.integers(4)]
    options["learn_threshold"] = rng.random() < 0.5 or not (
        options["trace"] or program == "weighted" or options["loss"] != "hinge"
    )
    options["margin"] *= options["learn_threshold"] or rng.random() < 0.5
    if program == "complete":
        return gm.complete_erm(graph, **options)
    pairs = gm.sample_pairs(graph, count, seed=rng).pairs
    return gm.incomplete_erm(graph, pairs=pairs, weights=weights, **options)
