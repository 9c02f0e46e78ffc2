"""`graphmetric verify`: recheck a certificate in exact arithmetic."""

import argparse
import json
from typing import TYPE_CHECKING, Any

from graphmetric.cli import status
from graphmetric.cli.options import add_reading_arguments
from graphmetric.cli.paths import InputPath
from graphmetric.cli.problem_options import add_problem_arguments, first_problem_flag, load_problem
from graphmetric.errors import InputError
from graphmetric.text import finite_or_none

if TYPE_CHECKING:
    from graphmetric.formulations.problem import Problem
    from graphmetric.verifier import Verification

EXAMPLE = "graphmetric verify proof.gmc nodes.csv edges.csv"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("certificate", metavar="CERTIFICATE", type=InputPath, help="from solve --certificate")
    same = "with the options given to solve, to confirm that the certificate is about your problem"
    add("nodes", metavar="NODES", type=InputPath, nargs="?", help=same)
    add("edges", metavar="EDGES", type=InputPath, nargs="?", help="as for solve")
    add("--rtol", type=float, metavar="X", help="the relative gap to meet (default: 1e-8)")
    add("--json", action="store_true", help="print one JSON object")
    add_reading_arguments(parser)
    add_problem_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from graphmetric.verifier.report import OtherProblemError, verify

    if args.nodes is None and (flag := first_problem_flag(args)):
        raise InputError(f"{flag} describes a problem to compare with: give NODES and EDGES too")
    problem = None if args.nodes is None else _problem_as_certified(args)
    try:
        result = verify(args.certificate, problem, rtol=args.rtol)
    except OtherProblemError as error:
        report = {"status": "refuted", "certified": False, "same_problem": False}
        message = f"Refuted: {error}."
        print(json.dumps({**report, "message": message}) if args.json else message)
        return status.REFUTED
    print(json.dumps(_as_json(result)) if args.json else result)
    return status.OF_VERDICT[result.status]


def _problem_as_certified(args: argparse.Namespace) -> "Problem":
    from graphmetric.verifier.reader import interpret, read_fields

    return load_problem(args, interpret(read_fields(args.certificate)).features)


def _as_json(result: "Verification") -> dict[str, Any]:
    from flint import fmpq  # Python refuses to print integers of more than 4,300 digits

    return {
        "status": result.status,
        "lower": result.lower,
        "upper": finite_or_none(result.upper),
        "exact_lower": str(fmpq(*result.exact_lower.as_integer_ratio())),
        "exact_upper": str(fmpq(*result.exact_upper.as_integer_ratio())),
        "confirmed": result.confirmed,
        "certified": result.certified,
        "rtol": result.rtol,
        "atol": result.atol,
        "file_rtol": result.file_rtol,
        "problem": result.problem,
        "same_problem": result.same_problem or None,
        "dropped": [{"column": column, "distance": away} for column, away in result.dropped],
        "message": str(result),
    }
