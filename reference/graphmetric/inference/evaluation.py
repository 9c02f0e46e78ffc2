"""How well a predicted network agrees with the true one. Each unordered pair counts once."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphmetric.arrays import Floats, Ints, frozen
from graphmetric.data.ids import NodeIds
from graphmetric.data.links import find_node_tuples, labelled_square
from graphmetric.data.pairs import contains, pair_ranks, pairs_from_ranks
from graphmetric.data.table import is_frame, is_networkx
from graphmetric.errors import InputError
from graphmetric.inference.arguments import as_pair_set, as_symmetric
from graphmetric.inference.degrees import one_for_each_node
from graphmetric.inference.network import Network

ANY_NODES = 2**31
"""Stands for n where only edges are given. Ranks of such pairs fit in 64 bits."""


@dataclass(frozen=True, eq=False)
class RocCurve:
    """The corners of a ROC curve from (0, 0) to (1, 1), and the area under it."""

    false_positive_rate: Floats
    true_positive_rate: Floats
    auc: float


def recall(true_edges: Any, predicted_edges: Any, *, pairs: Any = None) -> float:
    """The share of the true edges that are predicted.

    Args:
        true_edges: (m, 2) node indices, or anything with such `edges`: a `Graph` or a `Network`.
        predicted_edges: Likewise. Where it has ids, the other arguments are matched to them.
        pairs: Score only these pairs, such as the held-out ones. The default is all pairs.
    """
    true, predicted, _ = _scored_edges(true_edges, predicted_edges, pairs, ANY_NODES)
    if len(true) == 0:
        raise InputError("recall is undefined: no scored pair is a true edge")
    return float(contains(predicted, true).mean())


def hamming_loss(true_edges: Any, predicted_edges: Any, *, pairs: Any = None) -> int:
    """The number of false edges plus that of missed edges. The arguments are those of `recall`."""
    true, predicted, _ = _scored_edges(true_edges, predicted_edges, pairs, ANY_NODES)
    return len(true) + len(predicted) - 2 * int(contains(predicted, true).sum())


def structure_roc(
    true_edges: Any, predicted_edges: Any, distances: Any, *, pairs: Any = None
) -> RocCurve:
    """The structure-sensitive ROC curve of Andrews and Jebara, for the score y + ε·exp(−d).

    For a small ε that score ranks the predicted edges first, and nearer pairs first within each
    group. The pairs are ranked by that rule itself, because in floats exp(−d) vanishes beside 1.
    Tied pairs enter the curve together, and so count half in the area.

    Args:
        true_edges: As for `recall`.
        predicted_edges: As for `recall`. With none, this is the plain ROC curve of the distances.
        distances: A symmetric (n, n) matrix.
        pairs: As for `recall`.
    """
    from sklearn.metrics import auc, roc_curve  # which takes a second to import

    if is_frame(distances):
        labels, distances = labelled_square(distances, "the frame of distances")
        if labels is not None and (ids := _ids(predicted_edges) or _ids(true_edges)):
            rows = _rows_of(labels, ids, "distances")
            order = one_for_each_node(range(len(rows)), rows, ids, "distances")
            distances = distances.iloc[order, order]
    matrix = as_symmetric(distances, "distances")
    n = len(matrix)
    true, predicted, scored = _scored_edges(true_edges, predicted_edges, pairs, n)
    if scored is None:
        lengths = matrix[np.tri(n, k=-1, dtype=bool)]  # in rank order
    else:
        lengths = matrix[tuple(pairs_from_ranks(scored).T)]
        true, predicted = scored.searchsorted(true), scored.searchsorted(predicted)
    if not 0 < len(true) < len(lengths):
        lacking = "a non-edge" if len(true) else "a true edge"
        raise InputError(f"the ROC curve is undefined: no scored pair is {lacking}")
    # Pairs between the same two true edges can be counted together, which leaves few to sort.
    first = np.unique(lengths[true[contains(predicted, true)]])
    later = np.unique(lengths[true[~contains(predicted, true)]])
    places = 2 * len(first) + _places(later, lengths)
    places[predicted] = _places(first, lengths[predicted])
    kinds = 2 * places
    kinds[true] += 1
    counts = np.bincount(kinds)
    kinds = np.flatnonzero(counts)
    false, hits, _ = roc_curve(
        kinds % 2, -(kinds // 2), sample_weight=counts[kinds], drop_intermediate=False
    )
    return RocCurve(frozen(false), frozen(hits), float(auc(false, hits)))


def _places(levels: Floats, lengths: Floats) -> Ints:
    """0 below the first level, 1 at it, 2 up to the second, and so on."""
    return levels.searchsorted(lengths) + levels.searchsorted(lengths, "right")


def _ids(edges: Any) -> list[Hashable] | None:
    """The ids of a `Graph`, a `Network` or a `Prediction`, unless they are just its rows."""
    ids = getattr(edges, "ids", None)
    return None if ids is None or NodeIds(ids).are_rows else list(ids)


def _rows_of(labels: Any, ids: list[Hashable], name: str) -> Ints:
    rows = NodeIds(ids).find(labels)
    if (rows < 0).any():
        raise InputError(f"{name} has node {labels[rows.argmin()]!r}, which the edges' ids lack")
    return rows


def _scored_edges(
    true: Any, predicted: Any, pairs: Any, n_nodes: int
) -> tuple[Ints, Ints, Ints | None]:
    """The sorted ranks of the true and the predicted edges among `pairs`, and of those pairs."""
    ids = _ids(predicted) or _ids(true)
    # Numbers beside a `Graph` are rows. Beside a network of labelled costs they may be ids.
    numbers: Any = "either" if isinstance(predicted, Network) and _ids(predicted) else "rows"

    def ranks(values: Any, name: str) -> Ints:
        edges = list(values.edges()) if is_networkx(values) else getattr(values, "edges", values)
        if ids and (own := _ids(values)):
            edges = _rows_of(own, ids, name)[edges]
        elif ids and not hasattr(values, "ids"):
            edges = find_node_tuples(
                edges, NodeIds(ids, "ids" if is_networkx(values) else numbers), name
            )
        return pair_ranks(as_pair_set(edges, n_nodes, name))

    first, second = ranks(true, "true_edges"), ranks(predicted, "predicted_edges")
    if pairs is None:
        return first, second, None
    scored = ranks(pairs, "pairs")
    return first[contains(scored, first)], second[contains(scored, second)], scored
