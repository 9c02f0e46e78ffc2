"""The slides' toy: 300 nodes in the plane, linked by a 1-matching.

The slides do not say how it was made. Our network is the shortest 1-matching of uniform points
under a hidden metric, which weighs one oblique direction 25 times as much as the other. Half of
the pairs are observed, and the rest are predicted.
"""

import numpy as np
from matplotlib.figure import Figure

import graphmetric as gm
from paper_repro.andrews import comparison
from paper_repro.andrews.comparison import EUCLIDEAN_MATCHED, LEARNED_MATCHED
from paper_repro.drawing import draw_matrix, draw_network, edge_legend, panels
from paper_repro.findings import OURS, Finding, mean_and_spread
from paper_repro.record import ExperimentRecord, ExperimentRun, Row
from paper_repro.settings import TINY, Setting
from paper_repro.solving import solve

SETTINGS = {
    "n": Setting("nodes, an even number", 300, 300, low=40, high=2_000, even=True),
    "l2": Setting("the weight of the penalty", 1e-3, 1e-3, float, TINY),
    "draws": Setting("networks", 3, 10),
}

ANGLE, STRETCH = np.pi / 6, 5
HIDDEN_FACTOR = np.diag([STRETCH, 1]) @ np.array(
    [[np.cos(ANGLE), np.sin(ANGLE)], [-np.sin(ANGLE), np.cos(ANGLE)]]
)


def measure(run: ExperimentRun, n: int, l2: float, draws: int) -> None:
    run.each(one_draw, ({"seed": [run.seed, number]} for number in range(draws)), n=n, l2=l2)


def one_draw(n: int, l2: float, seed: list[int]) -> Row:
    rng = np.random.default_rng(seed)
    points = np.sqrt(n) * rng.random((n, 2))  # one node per unit of area
    graph = gm.Graph(
        points, gm.b_matching(gm.distance_matrix(points, factor=HIDDEN_FACTOR), 1).edges
    )
    observed, held_out = comparison.split_pairs_in_half(graph, rng)
    solution = solve(gm.max_margin_matching(graph, l2, observed=observed))
    match = comparison.completion(graph, observed, b=1)
    row, networks = comparison.compare(graph, solution, match, held_out)
    return row | {
        "metric": solution.metric,
        "points": points,
        "edges": graph.edges,
        "before": networks[EUCLIDEAN_MATCHED],
        "after": networks[LEARNED_MATCHED],
    }


def draw(record: ExperimentRecord) -> Figure:
    figure, axes = panels(2, 2, height=8.6, height_ratios=[1.5, 1])
    rows = record.rows("one_draw")
    first = rows[0]
    for ax, key, method in zip(
        axes, ("before", "after"), (EUCLIDEAN_MATCHED, LEARNED_MATCHED), strict=False
    ):
        draw_network(ax, first["points"], first["edges"], first[key], node_size=6)
        title = f"{key.title()} learning: held-out recall {first[method]['recall']:.2f}"
        ax.set(title=title, xlabel="x", ylabel="y")
    edge_legend(figure)
    comparison.draw_roc(axes[2], rows, "Held-out pairs")
    hidden = HIDDEN_FACTOR.T @ HIDDEN_FACTOR
    learned = np.array(first["metric"])
    draw_matrix(axes[3], learned, "The learned Q (and the hidden one, rescaled)", "feature")
    for (i, j), value in np.ndenumerate(hidden * np.trace(learned) / np.trace(hidden)):
        ink = "white" if abs(learned[i, j]) > 0.6 * np.abs(learned).max() else "black"
        text = f"{learned[i, j]:.2f}\n({value:.2f})"
        axes[3].text(j + 1, i + 1, text, ha="center", va="center", color=ink)
    for axis in (axes[3].xaxis, axes[3].yaxis):
        axis.set_ticks([1, 2], ["x", "y"])
    return figure


def findings(record: ExperimentRecord) -> list[Finding]:
    def unit(matrix: np.ndarray) -> np.ndarray:
        return matrix / (np.linalg.norm(matrix) or 1)  # a large penalty gives Q = 0

    hidden = unit(HIDDEN_FACTOR.T @ HIDDEN_FACTOR)
    errors = [np.linalg.norm(unit(Q) - hidden) for Q in record.column("one_draw", "metric")]
    before = np.linalg.norm(unit(np.eye(2)) - hidden)
    recovered = Finding(
        "Distance from the hidden metric at unit norm, learned against Euclidean",
        f"{mean_and_spread(errors, 2)} against {before:.2f}",
        "lower",
        OURS,
        bool(max(errors) < before),
    )
    return [*comparison.recall_findings(record.rows("one_draw")), recovered]
