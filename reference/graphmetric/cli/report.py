"""A solution in plain words, or as a JSON object."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from graphmetric.data.graph import Graph
from graphmetric.formulations.problem import Problem
from graphmetric.plots.scores import Reconstruction
from graphmetric.solvers.solution import NOTHING_LEARNED, Solution

TITLES = {
    "complete": "Complete ERM",
    "incomplete": "Incomplete ERM",
    "matching": "Max-margin b-matching",
}
MOST_FEATURES = 5
"""So many names fit on one line."""


def describe_graph(graph: Graph) -> str:
    """The graph's size."""
    isolated = np.count_nonzero(graph.degrees == 0)
    nodes = f"{graph.n_nodes:,} nodes" + (f" ({isolated:,} isolated)" if isolated else "")
    features = f"{graph.n_features:,} feature{'s' * (graph.n_features != 1)}"
    return f"{nodes}, {features} and {graph.n_edges:,} edge{'s' * (graph.n_edges != 1)}"


def describe_solution(
    solution: Solution, graph: Graph, scores: Mapping[str, Reconstruction]
) -> str:
    """What was solved, what is proved, and how well the metric explains the graph."""
    lines = [*[NOTHING_LEARNED] * solution.is_trivial, solution.message, *solution.notes]
    lines += [
        f"{when.title() + ':':<8}{score} ({_metric_of(when)}; {score.rule})."
        for when, score in scores.items()
    ]
    if heaviest := _heaviest(solution, graph):
        lines.append(f"Weight of each feature, for its spread: {heaviest}.")
    return "\n  ".join([_describe_problem(solution.problem), *lines])


def as_json(
    solution: Solution, graph: Graph, scores: Mapping[str, Reconstruction]
) -> dict[str, Any]:
    """The same facts for a program. It holds no time, so equal input gives equal output."""
    problem, thresholds = solution.problem, solution.thresholds
    return {
        "version": 1,
        "formulation": problem.formulation,
        "lower": solution.lower,
        "upper": solution.upper if math.isfinite(solution.upper) else None,
        "certified": solution.certified,
        "rtol": solution.rtol,
        "atol": solution.atol,
        "stopped": solution.stopped,
        "route": solution.route,
        "solver": solution.solver,
        "notes": [NOTHING_LEARNED] * solution.is_trivial + list(solution.notes),
        "n_nodes": graph.n_nodes,
        "n_edges": graph.n_edges,
        "n_pairs": problem.n_rows,
        "features": list(graph.feature_names),
        "dropped_columns": problem.dropped_columns.tolist(),
        "metric": solution.metric.tolist() if solution.has_metric else None,
        "factor": solution.factor.tolist(),
        "thresholds": None if thresholds is None else thresholds.tolist(),
        "scores": {
            when: {"error": s.error, "recall": s.recall, "rule": s.rule, "estimated": s.estimated}
            for when, s in scores.items()
        },
    }


def _describe_problem(problem: Problem) -> str:
    settings = [f"{problem.n_rows:,} pair{'s' * (problem.n_rows != 1)}"]
    settings += [f"margin {problem.margin:g}"] * bool(problem.margin)
    settings += [f"l2 {problem.l2:g}"] * bool(problem.l2) + ["diagonal M"] * problem.diagonal
    return f"{TITLES[problem.formulation]} ({', '.join(settings)})"


def _metric_of(when: str) -> str:
    return "Euclidean" if when == "before" else "learned"


def _heaviest(solution: Solution, graph: Graph) -> str:
    """The largest shares of M_cc · variance_c, which does not depend on the units."""
    weights = np.sum(solution.factor**2, axis=0) * graph.features.var(axis=0)
    if graph.n_features == 1 or not weights.any():
        return ""
    order = np.argsort(-weights, kind="stable")[:MOST_FEATURES]
    names = (" ".join(graph.feature_names[c].split()) for c in order)
    shares = (
        f"{name} {weights[c] / weights.sum():.0%}" for name, c in zip(names, order, strict=True)
    )
    return ", ".join(shares) + " and others" * (graph.n_features > MOST_FEATURES)
