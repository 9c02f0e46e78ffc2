"""A solution in plain words, or as a JSON object."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from graphmetric.cli.problem_options import Dataset
from graphmetric.data.graph import Graph
from graphmetric.formulations.problem import Problem
from graphmetric.formulations.triplets import TripletProblem
from graphmetric.plots.scores import Reconstruction
from graphmetric.plots.triplet_scores import TripletScore
from graphmetric.solvers.solution import NOTHING_LEARNED, Solution
from graphmetric.text import counted, finite_or_none

Scores = Mapping[str, Reconstruction | TripletScore]
"""By "before" and "after"."""

TITLES = {
    "complete": "Complete ERM",
    "incomplete": "Incomplete ERM",
    "matching": "Max-margin b-matching",
    "triplets": "Triplet ERM",
    "lmnn": "LMNN",
    "spml": "SPML",
}
WITHOUT_EDGES = ("triplets", "lmnn")
MOST_FEATURES = 5
"""So many names fit on one line."""


def describe_graph(graph: Graph) -> str:
    """The graph's size."""
    isolated = np.count_nonzero(graph.degrees == 0)
    nodes = f"{graph.n_nodes:,} nodes" + (f" ({isolated:,} isolated)" if isolated else "")
    return f"{nodes}, {counted(graph.n_features, 'feature')} and {counted(graph.n_edges, 'edge')}"


def describe_data(data: Dataset, problem: Problem) -> str:
    """The size of what was read."""
    graph = data.graph
    nodes, features = f"{graph.n_nodes:,} nodes", counted(graph.n_features, "feature")
    if data.labels is None:
        is_bare = problem.formulation in WITHOUT_EDGES
        return f"{nodes} and {features}" if is_bare else describe_graph(graph)
    read = f"{nodes}, {features} and {counted(len(set(data.labels)), 'class')}"
    return f"{read}, with {counted(graph.n_edges, 'edge')} within them" if graph.n_edges else read


def describe_solution(solution: Solution, graph: Graph, scores: Scores) -> str:
    """What was solved, what is proved, and how well the metric explains the graph."""
    lines = [*[NOTHING_LEARNED] * solution.is_trivial, solution.message, *solution.notes]
    lines += [
        f"{when.title() + ':':<8}{score} ({_metric_of(when)}; {score.rule})."
        for when, score in scores.items()
    ]
    if heaviest := _heaviest(solution, graph):
        lines.append(f"Weight of each feature, for its spread: {heaviest}.")
    return "\n  ".join([_describe_problem(solution.problem), *lines])


def as_json(solution: Solution, graph: Graph, scores: Scores) -> dict[str, Any]:
    """The same facts for a program. It holds no time, so equal input gives equal output."""
    problem, thresholds = solution.problem, solution.thresholds
    on_triplets = isinstance(problem, TripletProblem)
    return {
        "version": 1,
        "formulation": problem.formulation,
        "lower": solution.lower,
        "upper": finite_or_none(solution.upper),
        "certified": solution.certified,
        "rtol": solution.rtol,
        "atol": solution.atol,
        "stopped": solution.stopped,
        "route": solution.route,
        "solver": solution.solver,
        "notes": [NOTHING_LEARNED] * solution.is_trivial + list(solution.notes),
        "n_nodes": graph.n_nodes,
        "n_edges": graph.n_edges,
        "n_pairs": 0 if on_triplets else problem.n_rows,
        "n_triplets": problem.n_rows if on_triplets else 0,
        "features": list(graph.feature_names),
        "dropped_columns": problem.dropped_columns.tolist(),
        "metric": solution.metric.tolist() if solution.has_metric else None,
        "factor": solution.factor.tolist(),
        "thresholds": None if thresholds is None else thresholds.tolist(),
        "threshold": solution.threshold,
        "scores": {when: _score_as_json(score) for when, score in scores.items()},
    }


def _score_as_json(score: Reconstruction | TripletScore) -> dict[str, Any]:
    facts = {name: getattr(score, name) for name in ("error", "recall", "rule", "estimated")}
    return facts | ({"knn_error": score.knn_error} if isinstance(score, TripletScore) else {})


def _describe_problem(problem: Problem) -> str:
    settings = [
        counted(problem.n_rows, "triplet" if isinstance(problem, TripletProblem) else "pair")
    ]
    settings += [f"margin {problem.margin:g}"] * bool(problem.margin)
    settings += [f"l2 {problem.l2:g}"] * bool(problem.l2) + problem.variants
    settings += ["diagonal M"] * problem.diagonal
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
