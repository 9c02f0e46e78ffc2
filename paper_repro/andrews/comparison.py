"""The slides' comparison: Euclidean and learned metrics, each with and without b-matching."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes

import graphmetric as gm
from graphmetric.arrays import Floats, Ints
from graphmetric.data.pairs import all_pairs
from paper_repro.findings import Finding, mean_and_spread
from paper_repro.record import Row

EUCLIDEAN, EUCLIDEAN_MATCHED = "Euclidean", "Euclidean, b-matching"
LEARNED, LEARNED_MATCHED = "learned", "learned, b-matching"
LOOKS: dict[str, Row] = {
    EUCLIDEAN: {"color": "C1", "linestyle": "--"},
    EUCLIDEAN_MATCHED: {"color": "C1"},
    LEARNED: {"color": "C0", "linestyle": "--"},
    LEARNED_MATCHED: {"color": "C0"},
}
FALSE_RATES = np.geomspace(1e-4, 1, 81)
"""Where ROC curves are stored, so that those of several splits can be averaged."""


def split_pairs_in_half(graph: gm.Graph, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """The observed pairs and the held-out ones."""
    pairs = all_pairs(graph.n_nodes)
    seen = rng.permutation(len(pairs)) < len(pairs) / 2
    return pairs[seen], pairs[~seen]


def completion(graph: gm.Graph, observed: Ints, **degrees: Any) -> Callable[[Floats], Ints]:
    """Predicts the shortest network with these degrees that agrees with the observed pairs."""
    linked = graph.linked(observed)
    known: Row = {"forced_in": observed[linked], "forced_out": observed[~linked]}
    return lambda distances: gm.b_matching(distances, **degrees, **known).edges


def compare(
    graph: gm.Graph, solution: gm.Solution, match: Callable[[Floats], Ints], scored: Ints
) -> tuple[Row, dict[str, Ints]]:
    """Each method's recall and ROC curve on the scored pairs, and the edges that it predicts.

    Without b-matching the prediction is the nearest pairs, as many as the b-matching has.
    """
    row: Row = {"lower": solution.lower, "upper": solution.upper, "certified": solution.certified}
    networks = {}
    for plain, matched, factor in (
        (EUCLIDEAN, EUCLIDEAN_MATCHED, None),
        (LEARNED, LEARNED_MATCHED, solution.factor),
    ):
        distances = gm.distance_matrix(graph.features, factor=factor)
        networks[matched] = match(distances)
        count = gm.Graph(graph.features, networks[matched]).linked(scored).sum()
        networks[plain] = scored[np.argsort(distances[tuple(scored.T)], kind="stable")[:count]]
        for method, structure in ((plain, []), (matched, networks[matched])):
            curve = gm.structure_roc(graph, structure, distances, pairs=scored)
            row[method] = {
                "recall": gm.recall(graph, networks[method], pairs=scored),
                "auc": curve.auc,
                "roc": np.interp(FALSE_RATES, curve.false_positive_rate, curve.true_positive_rate),
            }
    return row, networks


def scores(rows: list[Row], method: str, key: str = "recall") -> Floats:
    return np.array([row[method][key] for row in rows])


def draw_roc(ax: Axes, rows: list[Row], title: str) -> None:
    """The mean curves, with each method's mean recall and AUC in the legend below."""
    for method, look in LOOKS.items():
        found, area = (scores(rows, method, key).mean() for key in ("recall", "auc"))
        label = f"{method}: {found:.2f}, {area:.3f}"
        ax.plot(FALSE_RATES, scores(rows, method, "roc").mean(axis=0), label=label, **look)
    ax.set(title=title, xscale="log", xlim=(FALSE_RATES[0], 1), ylim=(0, 1.02))
    ax.set(xlabel="false positive rate", ylabel="true positive rate")
    heading = f"recall and AUC, mean of {len(rows)}"
    ax.legend(title=heading, loc="upper center", bbox_to_anchor=(0.5, -0.2))


def recall_findings(rows: list[Row], setting: str) -> list[Finding]:
    """The slides' two conclusions. They print no numbers."""

    def beats(claim: str, rival: str) -> Finding:
        ours, theirs = scores(rows, LEARNED_MATCHED), scores(rows, rival)
        return Finding(
            f"{setting}: {claim}",
            "higher recall",
            f"{mean_and_spread(ours, 2)} against {mean_and_spread(theirs, 2)}; "
            f"higher in {np.sum(ours > theirs)} of {len(rows)}",
            bool(np.mean(ours > theirs) >= 0.8),
        )

    return [
        beats("the learned metric beats the Euclidean, both with b-matching", EUCLIDEAN_MATCHED),
        beats("b-matching beats the nearest pairs, both with the learned metric", LEARNED),
    ]
