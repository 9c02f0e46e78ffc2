"""`graphmetric demo`: the three formulations on the wine data, which needs no download."""

import argparse

from graphmetric.cli import status
from graphmetric.cli.pictures import add_picture_arguments, picture_path

EXAMPLE = "graphmetric demo --picture wine.png"
PICTURE = "graphmetric-demo.png"
SAMPLED_PAIRS = 2_000
"""An eighth of the pairs, which is enough to come close to the complete optimum."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_picture_arguments(parser, PICTURE)


def run(args: argparse.Namespace) -> int:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    import graphmetric as gm
    from graphmetric.cli import report
    from graphmetric.data.datasets import load_wine
    from graphmetric.plots.scores import Reconstruction, score_after, score_before

    picture = picture_path(args, PICTURE)
    graph = load_wine()
    print(f"The wine data: {report.describe_graph(graph)}.")
    print("Wines of one cultivar are linked, and the features are in their raw units.")
    print("Each optimum is the least loss that any metric can reach. Errors are on these wines.")
    panels: dict[str, Reconstruction] = {}
    certified = True
    for problem in (
        gm.complete_erm(graph),
        gm.incomplete_erm(graph, SAMPLED_PAIRS, seed=0),
        gm.max_margin_matching(graph),
    ):
        solution = gm.solve(problem)
        scores = {"before": score_before(graph, solution), "after": score_after(graph, solution)}
        print(f"\n{report.describe_solution(solution, graph, scores)}", flush=True)
        panels.setdefault("Before: Euclidean", scores["before"])
        panels[f"After: {report.TITLES[problem.formulation]}"] = scores["after"]
        certified &= solution.certified
    if picture:
        from graphmetric.plots.before_after import before_after

        links = coo_array(([1] * graph.n_edges, graph.edges.T), shape=(graph.n_nodes,) * 2)
        before_after(graph, panels, picture, groups=connected_components(links)[1])
        print(f"\nSaved the picture in {picture}. Its markers are the three cultivars.")
    print("Next, on files of your own: graphmetric solve nodes.csv edges.csv")
    return status.PROVED if certified else status.UNDECIDED
