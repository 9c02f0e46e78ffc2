"""The slides' comparison: Euclidean and learned metrics, each with and without b-matching."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes

import graphmetric as gm
from graphmetric.arrays import Floats, Ints
from paper_repro.findings import OURS, Finding, mean_and_spread
from paper_repro.record import Row

EUCLIDEAN, EUCLIDEAN_MATCHED = "Euclidean", "Euclidean, b-matching"
LEARNED, LEARNED_MATCHED = "learned", "learned, b-matching"
LOOKS: dict[str, Row] = {
    EUCLIDEAN: {"color": "C1", "linestyle": "--"},
    EUCLIDEAN_MATCHED: {"color": "C1"},
    LEARNED: {"color": "C0", "linestyle": "--"},
    LEARNED_MATCHED: {"color": "C0"},
}
SLIDES = "the slides' conclusions"

MOST_SPLITS = 0.8
"""One method beats another if it does so in at least this share of the splits."""

FALSE_RATES = np.geomspace(1e-4, 1, 81)
"""Where ROC curves are stored, so that those of several splits can be averaged."""


def split_pairs_in_half(graph: gm.Graph, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """The observed pairs and the held-out ones."""
    pairs = gm.all_pairs(graph.n_nodes)
    seen = rng.permutation(len(pairs)) < len(pairs) / 2
    return pairs[seen], pairs[~seen]


def completion(graph: gm.Graph, observed: Ints, **degrees: Any) -> Callable[[Floats], Ints]:
    """Predicts the shortest network with these degrees that agrees with the observed pairs."""
    linked = graph.linked(observed)
    known: Row = {"forced_in": observed[linked], "forced_out": observed[~linked]}
    return lambda distances: gm.b_matching(distances, **degrees, **known).edges


def nearest(distances: Floats, scored: Ints, count: int) -> Ints:
    """So many of the scored pairs, those of least distance."""
    return scored[np.argsort(distances[tuple(scored.T)], kind="stable")[:count]]


def score(graph: gm.Graph, edges: Ints, distances: Floats, scored: Ints) -> Row:
    """The recall of the predicted edges, and the ROC curve that ranks them first."""
    curve = gm.structure_roc(graph, edges, distances, pairs=scored)
    return {
        "predicted": int(gm.Graph(graph.features, edges).linked(scored).sum()),
        "recall": gm.recall(graph, edges, pairs=scored),
        "auc": curve.auc,
        "roc": np.interp(FALSE_RATES, curve.false_positive_rate, curve.true_positive_rate),
    }


def score_nearest(graph: gm.Graph, distances: Floats, scored: Ints, count: int) -> Row:
    """The same with no structure: the nearest pairs, and the ROC curve of the distances."""
    recall = gm.recall(graph, nearest(distances, scored, count), pairs=scored)
    return score(graph, scored[:0], distances, scored) | {"predicted": count, "recall": recall}


def compare(
    graph: gm.Graph,
    solution: gm.Solution,
    match: Callable[[Floats], Ints],
    scored: Ints,
    euclidean_features: Floats | None = None,
) -> tuple[Row, dict[str, Ints]]:
    """Each method's scores, and the edges of the two b-matchings.

    Without b-matching the prediction is the nearest pairs, as many as the b-matching has, so that
    recall is compared at a like precision. The Euclidean metric may have features of its own.
    """
    row: Row = {"lower": solution.lower, "upper": solution.upper, "certified": solution.certified}
    euclidean = gm.distance_matrix(
        graph.features if euclidean_features is None else euclidean_features
    )
    learned = gm.distance_matrix(graph.features, factor=solution.factor)
    networks = {}
    for plain, matched, distances in (
        (EUCLIDEAN, EUCLIDEAN_MATCHED, euclidean),
        (LEARNED, LEARNED_MATCHED, learned),
    ):
        networks[matched] = match(distances)
        row[matched] = score(graph, networks[matched], distances, scored)
        row[plain] = score_nearest(graph, distances, scored, row[matched]["predicted"])
    return row, networks


def scores(rows: list[Row], method: str, key: str = "recall") -> Floats:
    return np.array([row[method][key] for row in rows])


def draw_roc(ax: Axes, rows: list[Row], title: str, looks: dict[str, Row] = LOOKS) -> None:
    """The mean curves, with each method's mean recall and AUC in the legend below."""
    for method, look in looks.items():
        found, area = (scores(rows, method, key).mean() for key in ("recall", "auc"))
        label = f"{method}: {found:.2f}, {area:.3f}"
        ax.plot(FALSE_RATES, scores(rows, method, "roc").mean(axis=0), label=label, **look)
    ax.set(title=title, xscale="log", xlim=(FALSE_RATES[0], 1), ylim=(0, 1.02))
    ax.set(xlabel="false positive rate", ylabel="true positive rate")
    heading = "recall and AUC" + f", mean of {len(rows)}" * (len(rows) > 1)
    ax.legend(title=heading, loc="upper center", bbox_to_anchor=(0.5, -0.2))


def beats(rows: list[Row], rival: str, measure: str, source: str) -> Finding:
    """Whether the b-matching under the learned metric has a higher recall than a rival."""
    ours, theirs = scores(rows, LEARNED_MATCHED), scores(rows, rival)
    return Finding(
        measure,
        f"{mean_and_spread(ours, 2)} against {mean_and_spread(theirs, 2)}; "
        f"higher in {np.sum(ours > theirs)} of {len(rows)}",
        "higher",
        source,
        bool(np.mean(ours > theirs) >= MOST_SPLITS),
    )


def recall_findings(rows: list[Row], what: str = "Recall") -> list[Finding]:
    """The slides conclude that structure raises recall, but claim no gain from learning alone."""
    return [
        beats(rows, LEARNED, f"{what} of the learned b-matching against the nearest pairs", SLIDES),
        beats(rows, EUCLIDEAN_MATCHED, f"{what} against the Euclidean b-matching", OURS),
    ]
