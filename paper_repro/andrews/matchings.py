"""The slides' 1-, 2-, 3- and 4-matchings: the shortest networks in which every degree is b."""

import numpy as np
from matplotlib.figure import Figure

import graphmetric as gm
from paper_repro.drawing import draw_network, panels
from paper_repro.findings import Finding
from paper_repro.record import ExperimentRecord, ExperimentRun, Row
from paper_repro.settings import Setting

SETTINGS = {"n": Setting("points, an even number", 20, 40, low=6, high=2_000, even=True)}


def measure(run: ExperimentRun, n: int) -> None:
    run.each(matching, ({"b": b} for b in (1, 2, 3, 4)), n=n, seed=run.seed)


def matching(n: int, b: int, seed: int) -> Row:
    points = np.random.default_rng(seed).random((n, 2))
    network = gm.b_matching(gm.distance_matrix(points), b)
    return {
        "points": points,
        "edges": network.edges,
        "cost": network.cost,
        "optimal": network.optimal,
    }


def draw(record: ExperimentRecord) -> Figure:
    figure, axes = panels(1, 4, height=2.7)
    for ax, row in zip(axes, record.rows("matching"), strict=True):
        draw_network(ax, row["points"], row["edges"], row["edges"])
        ax.collections[0].set(color="C0", linewidth=1.3)
        ax.set(title=f"{row['b']}-matching", xlabel="x", xticks=[0, 1], yticks=[0, 1])
    axes[0].set_ylabel("y")
    return figure


def findings(record: ExperimentRecord) -> list[Finding]:
    rows = record.rows("matching")
    regular = sum(
        bool((np.bincount(np.ravel(row["edges"]), minlength=row["n"]) == row["b"]).all())
        for row in rows
    )
    proved = sum(row["optimal"] for row in rows)
    return [
        Finding(
            "Networks in which every node has degree b",
            f"{regular} of {len(rows)}; {proved} are proved shortest",
            "all",
            "the slides' definition",
            regular == proved == len(rows),
        )
    ]
