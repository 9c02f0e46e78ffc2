"""`graphmetric solve`: learn a metric from a graph, with bounds on the optimum."""

import argparse
import json
from typing import TYPE_CHECKING

from graphmetric.cli import status
from graphmetric.cli.options import add_graph_arguments, rarer_flags
from graphmetric.cli.paths import MatrixPath, OutputPath
from graphmetric.cli.pictures import add_picture_arguments, picture_path
from graphmetric.cli.problem_options import Dataset, add_problem_arguments, build_problem, load_data
from graphmetric.errors import InputError, Interrupted
from graphmetric.limits import RTOL

if TYPE_CHECKING:
    from graphmetric.cli.report import Scores
    from graphmetric.data.graph import Graph
    from graphmetric.solvers.solution import Solution

EXAMPLE = "graphmetric solve nodes.csv edges.csv --metric metric.csv --certificate proof.gmc"
PICTURE = "graphmetric-solve.png"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--json", action="store_true", help="print one JSON object, and draw only if asked")
    add("--metric", type=MatrixPath, metavar="FILE", help="save M as .csv, .tsv, .json or .npy")
    add("--factor", type=MatrixPath, metavar="FILE", help="save L, where M = L'L, in the same way")
    add("--certificate", type=OutputPath, metavar="FILE", help="save a proof for `verify`")
    add_picture_arguments(parser, PICTURE)
    add("--no-score", action="store_true", help="skip the errors before and after, and the picture")
    add_problem_arguments(parser)

    add = rarer_flags(parser, "the solver")
    add("--rtol", type=float, default=RTOL, metavar="X", help="relative gap (default: %(default)g)")
    add("--solver", type=str.lower, metavar="NAME", help="scs or clarabel (default: both in turn)")
    add("--route", default="auto", help="auto (the default), cvxpy, interior-point or matrix-free")
    add("--time-limit", type=float, metavar="SECONDS", help="stop with the bounds so far")
    add("--max-iterations", type=int, metavar="N", help="the same, for each solver's iterations")
    add_graph_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if args.no_score and args.picture:
        raise InputError("--picture shows the scores, so it cannot go with --no-score")
    picture = picture_path(args, None if args.json or args.no_score else PICTURE)
    data = load_data(args)
    graph, problem = data.graph, build_problem(args, data)
    if args.certificate:
        from graphmetric.oracle.certificate import check_certifiable

        check_certifiable(problem)

    from graphmetric.cli import report
    from graphmetric.solvers.solve import solve

    try:
        solution = solve(
            problem,
            args.rtol,
            solver=args.solver,
            route=args.route,
            time_limit=args.time_limit,
            max_iterations=args.max_iterations,
        )
    except Interrupted as stop:
        solution = stop.result
    scores: Scores = {}
    saved: list[str] = []
    try:
        _save(args, solution, graph, saved)
        if not args.no_score and solution.stopped != "interrupted":
            scores = _score(args, solution, graph)
        if picture and scores:
            _draw(data, scores, report.TITLES[problem.formulation], picture)
            saved.append(f"the picture in {picture}")
    finally:  # the bounds may have taken hours, so they are printed whatever else fails
        if args.json:
            print(json.dumps(report.as_json(solution, graph, scores)))
        else:
            seen = "this graph" if graph.n_edges else "these nodes"
            caveat = f" Errors are on {seen}, not on new nodes." * bool(scores)
            print(f"Read {report.describe_data(data, problem)}.{caveat}")
            print(report.describe_solution(solution, graph, scores))
            for what in saved:
                print(f"Saved {what}.")
    return status.PROVED if solution.certified else status.UNDECIDED


def _save(args: argparse.Namespace, solution: "Solution", graph: "Graph", saved: list[str]) -> None:
    from graphmetric.files.matrices import write_matrix, write_metric

    if args.certificate:
        from graphmetric.oracle.certificate import write_certificate

        write_certificate(solution, args.certificate)
        saved.append(f"the certificate in {args.certificate}")
    if args.factor:
        write_matrix(solution.factor, args.factor, graph.feature_names)
        saved.append(f"the factor in {args.factor}")
    if args.metric:
        write_metric(solution, args.metric, graph.feature_names, "--factor FILE")
        saved.append(f"the metric in {args.metric}")


def _draw(data: Dataset, scores: "Scores", title: str, path: str) -> None:
    from graphmetric.data.classes import as_classes
    from graphmetric.plots.before_after import before_after

    groups = None if data.labels is None else as_classes(data.labels, data.graph.table.ids)[0]
    panels = {"Before: Euclidean": scores["before"], f"After: {title}": scores["after"]}
    before_after(data.graph, panels, path, groups=groups)


def _score(args: argparse.Namespace, solution: "Solution", graph: "Graph") -> "Scores":
    from graphmetric.formulations.triplets import TripletProblem
    from graphmetric.plots.scores import MATCHING_SECONDS, score_after, score_before
    from graphmetric.plots.triplet_scores import score_triplets

    if isinstance(problem := solution.problem, TripletProblem):
        factors = {"before": None, "after": solution.factor}
        return {when: score_triplets(problem, factor) for when, factor in factors.items()}
    seconds = (
        MATCHING_SECONDS if args.time_limit is None else min(MATCHING_SECONDS, args.time_limit)
    )
    return {
        "before": score_before(graph, solution, seconds),
        "after": score_after(graph, solution, seconds),
    }
