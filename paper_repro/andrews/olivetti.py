"""The equivalence network of 300 face images, 10 a person, on 30 principal components.

The slides do not say what was held out, so we do both: half of the pairs among the 30 training
people, and all pairs among the other 10 people.
"""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.preprocessing import normalize

import graphmetric as gm
from graphmetric.datasets import load_olivetti
from paper_repro.andrews import comparison
from paper_repro.andrews import faces as protocol
from paper_repro.andrews.comparison import EUCLIDEAN_MATCHED, LEARNED_MATCHED
from paper_repro.andrews.faces import N_PEOPLE, N_TEST_PEOPLE, B
from paper_repro.drawing import WIDTH, draw_network, edge_legend
from paper_repro.findings import Finding
from paper_repro.record import ExperimentRecord, ExperimentRun, Row
from paper_repro.settings import TINY, Setting

SETTINGS = {
    "splits": Setting("splits into training and test people", 1, 10),
    "l2": Setting("the weight of the penalty, for held-out pairs", 30.0, 30.0, float, TINY),
    "grid": Setting(
        "the weights that validation tries, for held-out people",
        [30.0],
        list(protocol.L2_GRID),
        float,
        TINY,
        fewest=1,
    ),
    "rtol": Setting("the relative gap at which a solve stops", 1e-2, 1e-6, float, TINY, 0.5),
}

TASKS = {"held_out_pairs": "Held-out pairs", "held_out_people": "Held-out people"}
FACES_SHOWN = 10


def measure(run: ExperimentRun, splits: int, l2: float, grid: list[float], rtol: float) -> None:
    cases = [{"split": split, "seed": run.seed, "rtol": rtol} for split in range(splits)]
    run.each(held_out_pairs, cases, l2=l2)
    run.each(held_out_people, cases, grid=grid)


def _generator(seed: int, split: int) -> np.random.Generator:
    """As `run_trials` spawns it, so that these are the benchmark's own splits."""
    return np.random.default_rng(seed).spawn(split + 1)[split]


def _pictures(graph: gm.Graph, networks: dict[str, np.ndarray]) -> Row:
    return {
        "edges": graph.edges,
        "before": networks[EUCLIDEAN_MATCHED],
        "after": networks[LEARNED_MATCHED],
    }


def held_out_pairs(l2: float, rtol: float, split: int, seed: int) -> Row:
    rng = _generator(seed, split)
    test, train = np.split(rng.permutation(N_PEOPLE), [N_TEST_PEOPLE])
    graph = protocol.split_people(*load_olivetti(), train, test).train
    observed, held_out = comparison.split_pairs_in_half(graph, rng)
    solution = gm.solve(gm.max_margin_matching(graph, l2, observed=observed), rtol, progress=False)
    match = comparison.completion(graph, observed, b=B)
    row, networks = comparison.compare(graph, solution, match, held_out)
    return row if split else row | _pictures(graph, networks)


def held_out_people(grid: list[float], rtol: float, split: int, seed: int) -> Row:
    rng = _generator(seed, split)
    trial = protocol.trial(*load_olivetti(), split, rng, grid=tuple(grid), rtol=rtol)
    graph, solution = trial.split.test, trial.solution
    row, networks = comparison.compare(
        graph, solution, lambda D: gm.b_matching(D, B).edges, gm.all_pairs(graph.n_nodes)
    )
    row["l2"] = solution.problem.l2
    if split:
        return row
    # With L = USVᵀ, √Q = VSVᵀ. The components take its rows back to pixels.
    _, stretches, axes = np.linalg.svd(solution.factor)
    faces = (axes.T * stretches @ axes)[:FACES_SHOWN] @ trial.split.components
    levels = np.rint(127 * normalize(faces, "max")).astype(int)
    return row | _pictures(graph, networks) | {"faces": levels}


def draw(record: ExperimentRecord) -> Figure:
    figure = Figure(figsize=(WIDTH, 10.2))
    bands = figure.add_gridspec(3, 1, height_ratios=[4.5, 4.4, 1.4])
    networks, curves, faces = (figure.add_subfigure(bands[row]) for row in range(3))
    grid = networks.subplots(2, 2, height_ratios=[1.3, 1])
    for axes, ax, (step, name) in zip(grid, curves.subplots(1, 2), TASKS.items(), strict=True):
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
    points = np.column_stack([places.real, places.imag])
    draw_network(ax, points, row["edges"], row[key], node_size=4, thickness=0.5)
    ax.set_axis_off()
    ax.set_title(title)


def findings(record: ExperimentRecord) -> list[Finding]:
    return [
        found
        for step, name in TASKS.items()
        for found in comparison.recall_findings(record.rows(step), f"{name}: recall")
    ]
