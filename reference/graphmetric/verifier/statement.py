"""The fields that state a problem, and the test of whether two problems are the same."""

import hashlib
from typing import Any

import numpy as np

DATA = ("nodes", "features", "pairs", "counts", "edges")
FORMULATION = ("node_thresholds", "all_pairs")
OPTIONS = ("diagonal", "n_nodes", "n_features", "margin", "l2")
WEIGHTS = ("edge_weight", "non_edge_weight")


def state(problem: Any) -> dict[str, Any]:
    """The fields that state a graphmetric `Problem`, to write them or to compare them."""
    nodes, graph = problem.used_nodes, getattr(problem.pairs, "graph", None)
    rows = np.zeros(problem.n_nodes, dtype=np.int32)
    rows[nodes] = np.arange(len(nodes))
    return {
        "node_thresholds": problem.has_node_thresholds,
        "all_pairs": graph is not None,
        "diagonal": problem.diagonal,
        "n_nodes": problem.n_nodes,
        "n_features": problem.n_features,
        "margin": problem.margin,
        "l2": problem.l2,
        "nodes": nodes,
        "features": problem.features[nodes].ravel(),
        "pairs": [] if graph else rows.take(problem.pairs.nodes.ravel()),
        "counts": [] if graph else problem.pairs.counts,
        "edges": graph.edge_ranks if graph else np.flatnonzero(problem.pairs.linked),
        "edge_weight": "{}/{}".format(*problem.edge_weight.as_integer_ratio()),
        "non_edge_weight": "{}/{}".format(*problem.non_edge_weight.as_integer_ratio()),
        "dropped": problem.dropped_columns,
    }


def fingerprint(fields: dict[str, Any]) -> dict[str, Any]:
    """The fields that state the problem, with each array reduced to its SHA-256."""

    def digest(values: Any) -> bytes:
        return hashlib.sha256(np.add(values, 0.0, dtype=np.float64).data).digest()  # −0 becomes 0

    return {
        **{name: fields[name] for name in FORMULATION + OPTIONS},
        **{name: digest(fields[name]) for name in DATA},
        **{name: fields[name] for name in WEIGHTS},
        "dropped": digest(fields["dropped"]),
    }


def difference(theirs: dict[str, Any], ours: dict[str, Any]) -> str:
    """The first way in which one fingerprint differs from another, in words; or else ""."""
    for name, value in ours.items():
        if theirs[name] == value:
            continue
        if name in FORMULATION:
            return "formulation differs"
        if isinstance(value, bytes):
            return "dropped columns differ" if name == "dropped" else f"{name} differ"
        return f"{name} is {theirs[name]}, not {value}"
    return ""
