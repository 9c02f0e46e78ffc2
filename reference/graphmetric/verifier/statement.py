"""The fields that state a problem, and the test of whether two problems are the same."""

import hashlib
from typing import Any

import numpy as np

from graphmetric.verifier.reader import ARRAYS, NEW_IN_VERSION_2, formulation

DATA = ("nodes", "features", "pairs", "triplets", "classes", "targets", "counts", "edges")
OPTIONS = ("diagonal", "n_nodes", "n_features", "margin", "l2")
VARIANTS = ("trace", "pull", "squared", "learn_threshold")
WEIGHTS = ("edge_weight", "non_edge_weight")


def state(problem: Any) -> dict[str, Any]:
    """The fields that state a graphmetric `Problem`, to write them or to compare them.

    The version is the oldest that can state it, so that older releases read all that they can.
    """
    nodes, (non_edge_weight, edge_weight) = problem.used_nodes, problem.class_weights
    fields = {
        "node_thresholds": problem.has_node_thresholds,
        "all_pairs": hasattr(problem.rows, "graph"),
        "diagonal": problem.diagonal,
        "n_nodes": problem.n_nodes,
        "n_features": problem.n_features,
        "margin": problem.margin,
        "l2": problem.l2,
        "trace": problem.trace,
        "pull": float(problem.pull),
        "squared": problem.is_squared,
        "learn_threshold": problem.learn_threshold,
        "nodes": nodes,
        "features": problem.features[nodes].ravel(),
        **{name: [] for name in ("pairs", "triplets", "targets", "classes", "counts", "edges")},
        **_state_rows(problem),
        "edge_weight": "{}/{}".format(*edge_weight.as_integer_ratio()),
        "non_edge_weight": "{}/{}".format(*non_edge_weight.as_integer_ratio()),
        "dropped": problem.dropped_columns,
    }
    is_new = any(len(fields[name]) if name in ARRAYS else fields[name] for name in NEW_IN_VERSION_2)
    return {"version": 2 if is_new else 1, **fields}


def _state_rows(problem: Any) -> dict[str, Any]:
    rows = problem.rows
    if hasattr(rows, "graph"):
        return {"edges": rows.graph.edge_ranks}
    if hasattr(rows, "targets"):
        # A class is named by its first node, so that the labels' spelling does not matter.
        _, firsts, classes = np.unique(rows.classes, return_index=True, return_inverse=True)
        return {"targets": rows.targets.ravel(), "classes": firsts[classes]}
    numbers = np.zeros(problem.n_nodes, dtype=np.int32)
    numbers[problem.used_nodes] = np.arange(len(problem.used_nodes))
    listed = numbers.take(rows.nodes.ravel())
    if hasattr(rows, "linked"):
        return {"pairs": listed, "counts": rows.counts, "edges": np.flatnonzero(rows.linked)}
    return {"triplets": listed, "counts": rows.counts}


def fingerprint(fields: dict[str, Any]) -> dict[str, Any]:
    """The fields that state the problem, with each array reduced to its SHA-256."""

    def digest(values: Any) -> bytes:
        return hashlib.sha256(np.add(values, 0.0, dtype=np.float64).data).digest()  # −0 becomes 0

    return {
        "formulation": formulation(fields),
        **{name: fields[name] for name in OPTIONS + VARIANTS},
        **{name: digest(fields[name]) for name in DATA},
        **{name: fields[name] for name in WEIGHTS},
        "dropped": digest(fields["dropped"]),
    }


def difference(theirs: dict[str, Any], ours: dict[str, Any]) -> str:
    """The first way in which one fingerprint differs from another, in words; or else ""."""
    for name, value in ours.items():
        if theirs[name] == value:
            continue
        if name == "formulation":
            return "formulation differs"
        if isinstance(value, bytes):
            return "dropped columns differ" if name == "dropped" else f"{name} differ"
        return f"{name} is {theirs[name]}, not {value}"
    return ""
