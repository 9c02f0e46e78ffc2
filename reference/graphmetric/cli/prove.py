"""`graphmetric prove`: solve problem files into a folder, as a battery of your own."""

import argparse

from graphmetric.battery.folders import prove_each
from graphmetric.cli import status
from graphmetric.cli.paths import InputPath
from graphmetric.limits import RTOL
from graphmetric.results import round_down, round_up

EXAMPLE = "graphmetric prove problems/*.txt --folder proved"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "problems",
        nargs="+",
        type=InputPath,
        metavar="PROBLEM",
        help="a plain problem file, as `graphmetric export` writes it, or a certificate",
    )
    add("--folder", required=True, metavar="DIR", help="for NAME.gmc; what it proves is skipped")
    add("--rtol", type=float, default=RTOL, metavar="X", help="(default: %(default)g)")
    add("--time-limit", type=float, metavar="SECONDS", help="for each problem (default: none)")


def run(args: argparse.Namespace) -> int:
    statuses = set()
    for name, proof, is_kept in prove_each(args.problems, args.folder, args.rtol, args.time_limit):
        state = "already proved" if is_kept and proof else proof.status
        bounds = f"{round_down(proof.lower)} <= optimum <= {round_up(proof.upper)}"
        print(f"{name:<31} {state:<15} {bounds}", flush=True)
        statuses.add(proof.status)
    if "refuted" in statuses:
        return status.REFUTED
    return status.UNDECIDED if "undecided" in statuses else status.PROVED
