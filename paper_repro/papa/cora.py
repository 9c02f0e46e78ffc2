"""A real network: error and time against B on the Cora citation graph.

Only one pair in 700 is an edge, so "no edges at all" is a rule that is hard to beat on plain error.
We therefore also report the balanced error, and try the cost-sensitive variant of Remark 2.
"""

import time
from functools import lru_cache
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import normalize

import graphmetric as gm
from graphmetric.datasets import load_cora
from paper_repro.drawing import band, panels
from paper_repro.findings import OURS, Finding, mean_and_spread
from paper_repro.record import ExperimentRecord, ExperimentRun, Row
from paper_repro.settings import Setting

SETTINGS = {
    "q": Setting("singular vectors of the words", 10, 20, low=2, high=1000),
    "splits": Setting("splits into training and test nodes", 1, 3),
    "budgets": Setting(
        "pairs B", [10_000, 60_000, 300_000], [10_000, 30_000, 100_000, 300_000, 1_000_000]
    ),
}

HELD_OUT = 0.2
RTOL = 1e-3
PLAIN, BALANCED = "the paper's program", "balanced classes, margin 0.2"
PROGRAMS: dict[str, Row] = {PLAIN: {}, BALANCED: {"class_weight": "balanced", "margin": 0.2}}


def measure(run: ExperimentRun, q: int, splits: int, budgets: list[int]) -> None:
    seeds = [[run.seed, split] for split in range(splits)]
    run.each(baselines, ({"seed": seed} for seed in seeds), q=q)
    cases = ({"seed": s, "B": B, "program": p} for s in seeds for B in budgets for p in PROGRAMS)
    run.each(train, cases, q=q)


@lru_cache(maxsize=1)
def _split(q: int, seed: tuple[int, ...]) -> tuple[gm.Graph, gm.Graph, np.ndarray]:
    """The graph on q features, its part on the training nodes, and the pairs outside that part."""
    cora, rng = load_cora(), np.random.default_rng(seed)
    held = rng.permutation(cora.n_nodes) < HELD_OUT * cora.n_nodes
    words = TfidfTransformer().fit(cora.features[~held]).transform(cora.features)
    reduction = TruncatedSVD(q, random_state=int(rng.integers(2**31))).fit(words[~held])
    graph = gm.Graph(normalize(reduction.transform(words)), cora.edges)
    pairs = gm.all_pairs(cora.n_nodes)
    return graph, graph.subgraph(np.flatnonzero(~held)), pairs[held[pairs].any(axis=1)]


def _distances(graph: gm.Graph, pairs: np.ndarray, metric: np.ndarray) -> tuple[Any, Any]:
    return gm.pair_distances(graph.features, metric, pairs), graph.linked(pairs)


def baselines(q: int, seed: list[int]) -> Row:
    graph, training, pairs = _split(q, tuple(seed))
    distances, linked = _distances(graph, pairs, np.eye(q))
    return {
        "cosine_auc": roc_auc_score(linked, -distances),
        "no_edges_error": linked.mean(),
        "training_pairs": training.n_pairs,
    }


def train(q: int, B: int, program: str, seed: list[int]) -> Row:
    graph, training, pairs = _split(q, tuple(seed))
    began = time.process_time()
    problem = gm.incomplete_erm(training, B, seed=[*seed, B], **PROGRAMS[program])
    solution = gm.solve(problem, RTOL, progress=False)
    seconds = time.process_time() - began
    distances, linked = _distances(graph, pairs, solution.metric)
    wrong = (distances <= 1) != linked
    return {
        "error": wrong.mean(),
        "balanced_error": (wrong[linked].mean() + wrong[~linked].mean()) / 2,
        "auc": roc_auc_score(linked, -distances),
        "cpu_seconds": seconds,
        "lower": solution.lower,
        "upper": solution.upper,
        "certified": solution.certified,
    }


def by_budget(record: ExperimentRecord, key: str, program: str) -> np.ndarray:
    """A row for each B, and a column for each split."""
    budgets = record.settings["budgets"]
    return np.array([record.column("train", key, B=B, program=program) for B in budgets])


def draw(record: ExperimentRecord) -> Figure:
    figure, axes = panels(2, 2, height=5.8)
    labels = {
        "error": "test error",
        "balanced_error": "balanced test error",
        "auc": "test AUC",
        "cpu_seconds": "training time, CPU s",
    }
    for ax, (key, label) in zip(axes, labels.items(), strict=True):
        for place, program in enumerate(PROGRAMS):
            values = by_budget(record, key, program)
            mean, low, high = values.mean(axis=1), values.min(axis=1), values.max(axis=1)
            name = program if key == "error" else None
            band(ax, record.settings["budgets"], mean, low, high, place, name)
        ax.set(xscale="log", xlabel="pairs B", ylabel=label)
    empty, cosine = (record.column("baselines", k).mean() for k in ("no_edges_error", "cosine_auc"))
    axes[0].axhline(empty, color="k", linestyle=":", linewidth=1, label="predicting no edges")
    axes[1].axhline(0.5, color="k", linestyle=":", linewidth=1)
    axes[2].axhline(cosine, color="k", linestyle="--", linewidth=1, label="cosine similarity")
    axes[0].set_yscale("log")
    axes[3].set_ylim(bottom=0)
    figure.legend(loc="outside lower center", ncols=4)
    figure.suptitle("Cora: mean and range over splits", fontsize=11)
    return figure


def findings(record: ExperimentRecord) -> list[Finding]:
    few, *_, many = record.settings["budgets"]
    errors, auc = (by_budget(record, key, BALANCED) for key in ("balanced_error", "auc"))
    plain = by_budget(record, "error", PLAIN)[-1]
    empty, cosine = record.columns("baselines", "no_edges_error", "cosine_auc")
    return [
        Finding(
            f"Balanced error of the balanced program, at B = {many:,} against {few:,}",
            f"{mean_and_spread(errors[-1])} against {mean_and_spread(errors[0])}",
            "lower",
            OURS,
            bool(errors[-1].mean() < errors[0].mean()),
        ),
        Finding(
            "Its AUC against that of cosine similarity",
            f"{mean_and_spread(auc[-1])} against {mean_and_spread(cosine)}",
            "higher",
            OURS,
            bool(auc[-1].mean() > cosine.mean()),
        ),
        Finding(
            "Error of the unweighted program against predicting no edges",
            f"{mean_and_spread(plain, 4)} against {mean_and_spread(empty, 4)}",
            "lower",
            OURS,
            bool(plain.mean() < empty.mean()),
        ),
    ]
