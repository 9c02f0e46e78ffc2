"""A social network with half of its pairs observed: the friends of one Facebook user.

The slides' network is not public, and they "assume" a b-matching. Here degrees run from 0 to 77,
so each node gets its own b, estimated from its observed degree. Each method chooses its settings
on observed pairs, so no held-out label reaches a prediction.

Every network with the same degrees gains the same length if a_i + a_j is added to each distance.
So the matching program cannot see that part of a distance, and does not learn it. Here that part
misleads, as popular users fill in more of their profile and so lie far from everyone. The learned
distances are therefore a poor ranking by themselves, and the fair rival to the b-matching is a
metric that was trained to rank: the paper's ERM.
"""

from collections.abc import Callable
from functools import cache
from itertools import groupby

import numpy as np
from matplotlib.figure import Figure
from sklearn.preprocessing import normalize

import graphmetric as gm
from graphmetric.arrays import Floats, Ints
from graphmetric.datasets import load_facebook
from paper_repro.andrews import comparison
from paper_repro.andrews.comparison import EUCLIDEAN_MATCHED, LEARNED, LEARNED_MATCHED
from paper_repro.drawing import draw_matrix, panels
from paper_repro.findings import OURS, Finding, mean_and_spread
from paper_repro.record import ExperimentRecord, ExperimentRun, Row
from paper_repro.settings import TINY, Setting

SETTINGS = {
    "splits": Setting("splits into observed and held-out pairs", 1, 5),
    "widths": Setting(
        "the numbers of profile features that validation tries", [40], [40, 80], high=224, fewest=1
    ),
    "grid": Setting(
        "the weights of the penalty that it tries", [1e-2], [1e-4, 1e-2, 1.0], float, TINY, fewest=1
    ),
}

ERM, DEGREES = "ERM's metric", "observed degrees alone"
LOOKS = comparison.LOOKS | {
    ERM: {"color": "C2", "linestyle": "--"},
    DEGREES: {"color": "k", "linestyle": ":"},
}
MAX_LABELS = 25
"""As many as fit beside the picture of Q."""

ERM_MARGINS = (0.1, 0.5)
"""A small and a large share of ERM's threshold, for validation to choose from."""

VALIDATION_SHARE = 0.2
"""Of the observed pairs, which leaves some 250 edges to compare settings on."""

FILLED = 0.9
"""The share of the free degrees that is filled. Estimated degrees may fit no network exactly."""

MATCHING_RTOL, ERM_RTOL = 1e-6, 1e-3
"""The matching's optimum is often within 0.1% of its value at Q = 0, so it needs a tight gap."""


def measure(run: ExperimentRun, splits: int, widths: list[int], grid: list[float]) -> None:
    features = [{"q": q, "unit_length": unit} for q in widths for unit in (False, True)]
    penalised = [choice | {"l2": l2} for choice in features for l2 in grid]
    candidates: dict[str, list[Row]] = {
        EUCLIDEAN_MATCHED: features,
        LEARNED_MATCHED: penalised,
        ERM: [choice | {"margin": margin} for choice in penalised for margin in ERM_MARGINS],
    }
    for split in range(splits):
        seed, chosen = [run.seed, split], {}
        for method, choices in candidates.items():
            cases = ({"choice": choice} for choice in choices)
            tried = run.each(validate, cases, method=method, seed=seed)
            chosen[method] = max(tried, key=lambda row: row["recall"])["choice"]
        run.once(one_split, chosen=chosen, seed=seed)


@cache
def _friends() -> gm.Graph:
    return load_facebook(0)


def _graph(choice: Row) -> gm.Graph:
    """The network with its q commonest profile features, each profile at unit length or not."""
    friends = _friends()
    commonest = np.sort(np.argsort(-friends.features.sum(axis=0), kind="stable")[: choice["q"]])
    features = friends.features[:, commonest]
    return gm.Graph(
        normalize(features) if choice["unit_length"] else features,
        friends.edges,
        feature_names=[friends.feature_names[column] for column in commonest],
    )


def _learn(method: str, choice: Row, observed: Ints) -> gm.Solution:
    graph, l2 = _graph(choice), choice["l2"]
    if method == ERM:
        problem = gm.incomplete_erm(
            graph, pairs=observed, class_weight="balanced", l2=l2, margin=choice["margin"]
        )
        return gm.solve(problem, ERM_RTOL, progress=False)
    matching = gm.max_margin_matching(graph, l2, observed=observed)
    return gm.solve(matching, MATCHING_RTOL, progress=False)


def _distances(method: str, choice: Row, observed: Ints) -> Floats:
    factor = None if method == EUCLIDEAN_MATCHED else _learn(method, choice, observed).factor
    return gm.distance_matrix(_graph(choice).features, factor=factor)


def _seen(observed: Ints) -> gm.Graph:
    """The network of the observed edges."""
    return gm.Graph(_friends().features, observed[_friends().linked(observed)])


def _completion(observed: Ints) -> Callable[[Floats], Ints]:
    """The b-matching whose degrees are the observed ones, scaled up to all pairs."""
    seen = _seen(observed)
    scale = seen.n_pairs / len(observed)
    return comparison.completion(
        seen,
        observed,
        max_degree=np.rint(scale * seen.degrees).astype(int),
        n_edges=round((1 + FILLED * (scale - 1)) * seen.n_edges),
    )


def validate(method: str, choice: Row, seed: list[int]) -> Row:
    """The recall on some of the observed pairs, after learning from the other observed ones."""
    rng = np.random.default_rng(seed)
    observed, _ = comparison.split_pairs_in_half(_friends(), rng)
    scored, training = np.split(
        rng.permutation(observed), [round(VALIDATION_SHARE * len(observed))]
    )
    distances = _distances(method, choice, training)
    if method == ERM:
        count = round(FILLED * len(scored) * _seen(training).n_edges / len(training))
        predicted = comparison.nearest(distances, scored, count)
    else:
        predicted = _completion(training)(distances)
    return {"recall": gm.recall(_friends(), predicted, pairs=scored)}


def one_split(chosen: dict[str, Row], seed: list[int]) -> Row:
    graph = _graph(chosen[LEARNED_MATCHED])
    observed, held_out = comparison.split_pairs_in_half(graph, np.random.default_rng(seed))
    solution = _learn(LEARNED_MATCHED, chosen[LEARNED_MATCHED], observed)
    euclidean = _graph(chosen[EUCLIDEAN_MATCHED]).features
    row, _ = comparison.compare(graph, solution, _completion(observed), held_out, euclidean)
    degrees = _seen(observed).degrees.astype(float)
    rivals = {ERM: _distances(ERM, chosen[ERM], observed), DEGREES: -np.outer(degrees, degrees)}
    for rival, distances in rivals.items():
        count = row[LEARNED_MATCHED]["predicted"]
        row[rival] = comparison.score_nearest(graph, distances, held_out, count)
    learned = gm.distance_matrix(graph.features, factor=solution.factor)
    node_part = np.add.outer(learned.mean(axis=0), learned.mean(axis=0))
    return row | {
        "centred_auc": gm.structure_roc(graph, [], learned - node_part, pairs=held_out).auc,
        "metric": solution.metric,
        "kinds": [_kind(name) for name in graph.feature_names],
    }


def _kind(name: str) -> str:
    """Such as "education", from "education;school;id;anonymized feature 50"."""
    return name.split(";")[0].replace("_", " ")


def draw(record: ExperimentRecord) -> Figure:
    figure, (left, right) = panels(1, 2, height=5.4, width_ratios=[1, 1.1])
    rows = record.rows("one_split")
    comparison.draw_roc(left, rows, "Held-out pairs", LOOKS)
    draw_matrix(right, rows[0]["metric"], "The learned Q, in the first split", "")
    groups = [(kind, len(list(members))) for kind, members in groupby(rows[0]["kinds"])]
    ends = np.cumsum([size for _, size in groups]) + 0.5
    middles = ends - np.array([size for _, size in groups]) / 2
    # The label of a narrow group would overlap its neighbours'.
    labels = [kind if size > ends[-1] / MAX_LABELS else "" for kind, size in groups]
    right.set_yticks(middles, labels, fontsize=8)
    right.set_xlabel("profile feature")
    for end in ends[:-1]:
        right.axhline(end, color="0.8", linewidth=0.4)
        right.axvline(end, color="0.8", linewidth=0.4)
    return figure


def findings(record: ExperimentRecord) -> list[Finding]:
    rows = record.rows("one_split")
    learned, erm = (comparison.scores(rows, method, "auc") for method in (LEARNED, ERM))
    centred = record.column("one_split", "centred_auc")
    structure, learning = comparison.recall_findings(rows)
    return [
        structure,
        comparison.beats(
            rows, ERM, "Recall against the nearest pairs under ERM's metric", comparison.SLIDES
        ),
        learning,
        comparison.beats(rows, DEGREES, "Recall against the observed degrees alone", OURS),
        Finding(
            "AUC of the learned distances against ERM's",
            f"{mean_and_spread(learned, 2)} against {mean_and_spread(erm, 2)}",
            "as high",
            OURS,
            bool(learned.mean() >= erm.mean()),
        ),
        Finding(
            "Their AUC once each node's mean distance is subtracted",
            mean_and_spread(centred, 2),
            "higher than before",
            OURS,
            bool(centred.mean() > learned.mean()),
        ),
    ]
