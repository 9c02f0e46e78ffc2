"""`graphmetric check`: say whether a candidate matrix is optimal."""

import argparse
import json

from graphmetric.cli import status
from graphmetric.cli.options import add_graph_arguments, rarer_flags, read_options
from graphmetric.cli.paths import InputPath
from graphmetric.cli.problem_files import ADVICE, load_any_problem
from graphmetric.cli.problem_options import add_problem_arguments
from graphmetric.limits import CHECK_RTOL

EXAMPLE = "graphmetric check nodes.csv edges.csv metric.csv"
REPORTED = (
    "status",
    "objective",
    "lower",
    "upper",
    "excess",
    "gap",
    "rtol",
    "atol",
    "hints",
    "message",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_graph_arguments(parser)
    parser.add_argument_group(
        "a problem from one file", f"{ADVICE} A certificate gives the bounds too."
    )
    add = parser.add_argument
    add("metric", metavar="METRIC", type=InputPath, help="M, as CSV, plain text, .npy or JSON")
    add("--factor", action="store_true", help="METRIC holds a factor L, and M is L^T L")
    add("--objective", type=float, metavar="X", help="the objective that your solver claims")
    add(
        "--rtol",
        type=float,
        metavar="X",
        default=CHECK_RTOL,
        help="of the objective (default: 1e-6)",
    )
    proof = "take the bounds from this certificate of the same problem, and solve nothing"
    add("--bounds-from", type=InputPath, metavar="CERTIFICATE", help=proof)
    add("--json", action="store_true", help="print one JSON object")
    add_problem_arguments(parser)
    add = rarer_flags(parser, "the verdict")
    forgiven = "the excess to forgive (default: a loss of 1e-12, or of rtol/100 at an optimum of 0)"
    add("--atol", type=float, metavar="X", help=forgiven)
    add("--psd-tol", type=float, metavar="X", help="of a negative eigenvalue (default: rtol)")
    add("--time-limit", type=float, metavar="SECONDS", help="for solving the problem")


def run(args: argparse.Namespace) -> int:
    from graphmetric.battery.answers import read_candidate
    from graphmetric.oracle.check import check

    problem, is_certificate = load_any_problem(args)
    reading, names = read_options(args), problem.feature_names
    answer = read_candidate(
        args.metric, reading, names, factor=args.factor, diagonal=problem.diagonal
    )
    verdict = check(
        problem,
        answer.get("metric"),
        args.rtol,
        factor=answer.get("factor"),
        objective=answer.get("objective") if args.objective is None else args.objective,
        bounds=args.bounds_from or (args.nodes if is_certificate else None),
        atol=args.atol,
        psd_tol=args.psd_tol,
        time_limit=args.time_limit,
    )
    print(json.dumps({name: getattr(verdict, name) for name in REPORTED}) if args.json else verdict)
    return status.OF_VERDICT[verdict.status]
