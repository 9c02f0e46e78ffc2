"""A social network with half of its pairs observed: the friends of one Facebook user.

The slides' network is not public, and they "assume" a b-matching. Here degrees run from 0 to 77,
so each node gets its own b: twice its observed degree. No held-out label reaches the prediction.
"""

from itertools import groupby
from typing import Any

import numpy as np
from matplotlib.figure import Figure

import graphmetric as gm
from graphmetric.datasets import load_facebook
from paper_repro.andrews import comparison
from paper_repro.drawing import draw_matrix, panels
from paper_repro.findings import Finding, mean_and_spread
from paper_repro.record import ExperimentRecord, ExperimentRun, Row

SMALL = {"splits": 1, "q": 10, "l2": 1.0, "rtol": 1e-3}
FULL = {"splits": 5, "q": 40, "l2": 1.0, "rtol": 1e-4}

FILLED = 0.9
"""The share of the free degrees that is filled. Estimated degrees may fit no network exactly."""


def measure(run: ExperimentRun, splits: int, **program: Any) -> None:
    run.each(one_split, ({"seed": [run.seed, split]} for split in range(splits)), **program)


def one_split(q: int, l2: float, rtol: float, seed: list[int]) -> Row:
    friends = load_facebook(0)
    commonest = np.sort(np.argsort(-friends.features.sum(axis=0), kind="stable")[:q])
    graph = gm.Graph(friends.features[:, commonest], friends.edges)
    observed, held_out = comparison.split_pairs_in_half(graph, np.random.default_rng(seed))
    solution = gm.solve(gm.max_margin_matching(graph, l2, observed=observed), rtol, progress=False)
    seen = gm.Graph(graph.features, observed[graph.linked(observed)])
    match = comparison.completion(
        graph, observed, max_degree=2 * seen.degrees, n_edges=round((1 + FILLED) * seen.n_edges)
    )
    row, _ = comparison.compare(graph, solution, match, held_out)
    return row | {
        "metric": solution.metric,
        "kinds": [_kind(friends.feature_names[column]) for column in commonest],
    }


def _kind(name: str) -> str:
    """Such as "education school", from "education;school;id;anonymized feature 50"."""
    return " ".join(part for part in name.split(";")[:-1] if part != "id").replace("_", " ")


def draw(record: ExperimentRecord) -> Figure:
    figure, (left, right) = panels(1, 2, height=4.8, width_ratios=[1, 1.1])
    rows = record.rows("one_split")
    comparison.draw_roc(left, rows, "Held-out pairs")
    draw_matrix(right, record.column("one_split", "metric").mean(axis=0), "The mean learned Q", "")
    groups = [(kind, len(list(members))) for kind, members in groupby(rows[0]["kinds"])]
    ends = np.cumsum([size for _, size in groups]) + 0.5
    middles = ends - np.array([size for _, size in groups]) / 2
    right.set_yticks(middles, [kind for kind, _ in groups], fontsize=6.5)
    right.set_xlabel("profile feature")
    for end in ends[:-1]:
        right.axhline(end, color="0.8", linewidth=0.4)
        right.axvline(end, color="0.8", linewidth=0.4)
    return figure


def findings(record: ExperimentRecord) -> list[Finding]:
    rows = record.rows("one_split")
    areas = comparison.scores(rows, comparison.LEARNED, "auc")
    distances_alone = Finding(
        "Social network: the learned distances alone rank pairs better than chance, in AUC",
        "not claimed",
        f"{mean_and_spread(areas)} against 0.5",
        bool(areas.min() > 0.5),
    )
    return [*comparison.recall_findings(rows, "Social network"), distances_alone]
