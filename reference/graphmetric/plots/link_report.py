"""The picture of `graphmetric fit`: how well it predicts, what it learned, and from what."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from graphmetric.arrays import Floats
from graphmetric.data.graph import Graph
from graphmetric.estimator.evaluation import HeldOutReport
from graphmetric.estimator.learner import GraphMetricLearner
from graphmetric.estimator.links import as_graph
from graphmetric.files.opening import FilePath
from graphmetric.plots.style import BLUE, GREY, VERMILION, drawn_sample, figure, label_nodes, plain


def link_report(
    learner: GraphMetricLearner,
    features: Any,
    edges: Any = None,
    *,
    reports: Sequence[HeldOutReport] = (),
    path: FilePath | None = None,
) -> Figure:
    """Draw the graph under a fitted learner's metric, and the features that matter.

    Args:
        learner: A fitted learner.
        features: As for `fit`.
        edges: As for `fit`.
        reports: From `held_out_report` and `missing_links_report`, to draw their ROC curves too.
        path: Where to save the picture.
    """
    nodes, graph = as_graph(features, edges)
    with figure(path, size=(9.0, 8.0 if reports else 4.2)) as drawing:
        rows = drawing.subfigures(1 + bool(reports), squeeze=False)[:, 0]
        if reports:
            panels = rows[0].subplots(1, len(reports), squeeze=False)[0]
            for axes, report in zip(panels, reports, strict=True):
                _draw_curves(axes, report)
        left, right = rows[-1].subplots(1, 2, width_ratios=[1.6, 1])
        _draw_map(left, np.asarray(learner.transform(features)), graph, nodes.ids)
        _draw_shares(right, learner.top_features())
    return drawing


def _draw_curves(axes: Axes, report: HeldOutReport) -> None:
    test = report.test
    for (name, auc), colour in zip(report.auc.items(), (BLUE, VERMILION), strict=True):
        false, true, _ = roc_curve(test.linked, report.scores[name], sample_weight=test.weights)
        axes.plot(false, true, color=colour, label=f"{name}, AUC {auc:.3f}", clip_on=False)
    axes.plot([0, 1], [0, 1], ":", color=GREY, label="guessing")
    axes.set(xlim=(0, 1), ylim=(0, 1), title=report.title)
    axes.set(xlabel="share of non-edges taken for edges", ylabel="share of edges found")
    axes.legend(loc="lower right")


def _draw_map(axes: Axes, positions: Floats, graph: Graph, ids: Any) -> None:
    variances = positions.var(axis=0)
    points = np.pad(positions - positions.mean(axis=0), [(0, 0), (0, 1)])[:, :2]
    nodes, edges = drawn_sample(graph.n_nodes), graph.edges[drawn_sample(graph.n_edges)]
    opacity = min(0.6, 8 / np.sqrt(len(edges) + 1))
    axes.add_collection(LineCollection(list(points[edges]), colors=GREY, alpha=opacity, lw=0.6))
    x, y = points[nodes].T
    axes.scatter(x, y, s=np.clip(2000 / len(nodes), 3, 22), c=BLUE, lw=0, zorder=2)
    label_nodes(axes, ids, points)
    sampled = len(nodes) < graph.n_nodes or len(edges) < graph.n_edges
    share = variances[:2].sum() / variances.sum() if variances.any() else 1
    axes.set_title("The graph under the learned metric" + " (a sample)" * sampled)
    axes.set_xlabel(f"its two widest axes, with {share:.0%} of the variance")
    axes.set_aspect("equal", adjustable="datalim")


def _draw_shares(axes: Axes, shares: Any) -> None:
    axes.barh(range(len(shares)), shares, color=BLUE, height=0.7)
    axes.set_yticks(range(len(shares)), [plain(name, 28) for name in shares.index])
    axes.set(ylim=(max(len(shares), 5) - 0.5, -0.5), title="Features that matter")
    axes.set_xlabel("share in parting non-edges from edges")
    axes.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
