"""A certificate or a plain problem file in place of NODES, EDGES and the problem's options."""

import argparse
import os
from typing import TYPE_CHECKING

from graphmetric.cli.problem_options import first_problem_flag, load_problem
from graphmetric.errors import InputError

if TYPE_CHECKING:
    from graphmetric.formulations.problem import Problem

ADVICE = "NODES may also be a certificate or a plain problem file, which states the whole problem."


def load_any_problem(args: argparse.Namespace) -> tuple["Problem", bool]:
    """The problem, and whether NODES is a certificate of it."""
    from graphmetric.battery.problem_files import problem_file_kind, read_problem

    # A pipe can be read only once.
    kind = problem_file_kind(args.nodes) if os.path.isfile(args.nodes) else None
    if kind is None:
        return load_problem(args), False
    if extra := args.edges or first_problem_flag(args):
        raise InputError(f"{args.nodes} states the whole problem, so leave out {extra}")
    return read_problem(args.nodes), kind == "certificate"
