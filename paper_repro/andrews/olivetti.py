"""The equivalence network of 300 face images, 10 a person, on 30 principal components.

The slides do not say what was held out, so we do both: half of the pairs among the 30 training
people, and all pairs among the other 10 people.
"""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import graphmetric as gm
from benchmarks.olivetti import N_PEOPLE, N_TEST_PEOPLE, B, Split, split_people
from graphmetric.data.datasets import load_olivetti
from graphmetric.data.pairs import all_pairs
from paper_repro.andrews import comparison
from paper_repro.andrews.comparison import EUCLIDEAN_MATCHED, LEARNED_MATCHED
from paper_repro.drawing import WIDTH, draw_network, edge_legend
from paper_repro.findings import Finding
from paper_repro.record import Record, Row, Run

SMALL = {"splits": 1, "l2": 10.0, "rtol": 1e-2}
FULL = {"splits": 10, "l2": 10.0, "rtol": 1e-6}

SETTINGS = {"held_out_pairs": "Held-out pairs", "held_out_people": "Held-out people"}
FACES_SHOWN = 10


def measure(run: Run, splits: int, **program: Any) -> None:
    cases = [{"seed": [run.seed, split], "pictures": split == 0} for split in range(splits)]
    run.each(held_out_pairs, cases, **program)
    run.each(held_out_people, cases, **program)


def _split(rng: np.random.Generator) -> Split:
    test, train = np.split(rng.permutation(N_PEOPLE), [N_TEST_PEOPLE])
    return split_people(*load_olivetti(), train, test)


def _pictures(graph: gm.Graph, networks: dict[str, np.ndarray]) -> Row:
    return {
        "edges": graph.edges,
        "before": networks[EUCLIDEAN_MATCHED],
        "after": networks[LEARNED_MATCHED],
    }


def held_out_pairs(l2: float, rtol: float, pictures: bool, seed: list[int]) -> Row:
    rng = np.random.default_rng(seed)
    graph = _split(rng).train
    observed, held_out = comparison.split_pairs_in_half(graph, rng)
    solution = gm.solve(gm.max_margin_matching(graph, l2, observed=observed), rtol, progress=False)
    match = comparison.completion(graph, observed, b=B)
    row, networks = comparison.compare(graph, solution, match, held_out)
    return row | _pictures(graph, networks) if pictures else row


def held_out_people(l2: float, rtol: float, pictures: bool, seed: list[int]) -> Row:
    split = _split(np.random.default_rng(seed))
    solution = gm.solve(gm.max_margin_matching(split.train, l2), rtol, progress=False)
    row, networks = comparison.compare(
        split.test, solution, lambda D: gm.b_matching(D, B).edges, all_pairs(split.test.n_nodes)
    )
    if not pictures:
        return row
    _, stretches, axes = np.linalg.svd(solution.factor)
    faces = (axes.T * stretches @ axes)[:FACES_SHOWN] @ split.components  # rows of √Q, in pixels
    levels = np.rint(127 * faces / np.abs(faces).max(axis=1, keepdims=True)).astype(int)
    return row | _pictures(split.test, networks) | {"faces": levels}


def draw(record: Record) -> Figure:
    figure = Figure(figsize=(WIDTH, 10.2))
    networks, curves, faces = figure.subfigures(3, 1, height_ratios=[4.5, 4.4, 1.4])
    grid = networks.subplots(2, 2, height_ratios=[1.3, 1])
    for axes, ax, (step, name) in zip(grid, curves.subplots(1, 2), SETTINGS.items(), strict=True):
        rows = record.rows(step)
        _draw_people(axes[0], rows[0], "before", f"{name}: Euclidean b-matching")
        _draw_people(axes[1], rows[0], "after", f"{name}: learned b-matching")
        comparison.draw_roc(ax, rows, name)
    edge_legend(networks)
    shown = record.rows("held_out_people")[0]["faces"]
    for number, (ax, face) in enumerate(zip(faces.subplots(1, len(shown)), shown, strict=True), 1):
        ax.imshow(np.reshape(face, (64, 64)), cmap="gray", vmin=-127, vmax=127)
        ax.set(xticks=[], yticks=[], xlabel=f"row {number}", frame_on=False)
    faces.suptitle(r"The first rows of $\sqrt{Q}$, as faces", fontsize=11)
    return figure


def _draw_people(ax: Axes, row: Row, key: str, title: str) -> None:
    """Each person's images lie on a small ring."""
    person, image = np.divmod(np.arange(np.max(row["edges"]) + 1), B + 1)
    columns = 8 if person[-1] >= N_TEST_PEOPLE else 5
    places = person % columns - 1j * (person // columns) + 0.36 * np.exp(2j * np.pi * image / 10)
    draw_network(ax, np.column_stack([places.real, places.imag]), row["edges"], row[key], 4)
    for lines in ax.collections[:3]:
        lines.set_linewidth(0.5)
    ax.set_axis_off()
    ax.set_title(title)


def findings(record: Record) -> list[Finding]:
    return [
        found
        for step, name in SETTINGS.items()
        for found in comparison.recall_findings(record.rows(step), f"Faces, {name.lower()}")
    ]
