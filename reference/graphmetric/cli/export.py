"""`graphmetric export`: write a problem for another solver, or turn its answer back into M."""

import argparse

from graphmetric.cli import status
from graphmetric.cli.options import add_graph_arguments
from graphmetric.cli.paths import InputPath, OutputPath
from graphmetric.cli.problem_files import ADVICE, load_any_problem
from graphmetric.cli.problem_options import add_problem_arguments
from graphmetric.errors import InputError

EXAMPLE = "graphmetric export nodes.csv edges.csv -o problem.dat-s"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", type=OutputPath, metavar="FILE", required=True, help="the file to write")
    add(
        "--format",
        choices=["sdpa", "plain"],
        default="sdpa",
        help="SDPA sparse format (the default), or the battery's problem file",
    )
    add(
        "--solution",
        type=InputPath,
        metavar="FILE",
        help="CSDP's or SDPA's answer to the same export: write its M, and not the problem",
    )
    add_graph_arguments(parser)
    parser.add_argument_group("a problem from one file", ADVICE)
    add_problem_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from graphmetric.battery.plain_files import write_problem
    from graphmetric.battery.task import Task
    from graphmetric.files.matrices import write_matrix
    from graphmetric.files.writing import names_another_format
    from graphmetric.oracle.sdpa import read_sdpa_solution, write_sdpa

    if args.solution and args.format != "sdpa":
        raise InputError("--solution reads the answer to an SDPA export only")
    if not args.solution and names_another_format(args.output):
        raise InputError(f"cannot write {args.output} in that format: end it with .dat-s or .txt")
    problem = load_any_problem(args)[0]
    if args.solution:
        write_matrix(read_sdpa_solution(problem, args.solution), args.output, problem.feature_names)
        print(f"Wrote M to {args.output}. `graphmetric check` says whether it is optimal.")
        return status.PROVED
    if args.format == "sdpa":
        write_sdpa(problem, args.output)
    else:
        write_problem(Task.of(problem), args.output)
    print(f"Wrote {problem!r} to {args.output}.")
    return status.PROVED
