"""`graphmetric compare`: draw the battery's saved reports side by side."""

import argparse

from graphmetric.battery.reports import printable
from graphmetric.battery.standings import Reports, read_standings
from graphmetric.cli import status
from graphmetric.cli.paths import InputPath
from graphmetric.cli.pictures import add_picture_arguments, picture_path
from graphmetric.errors import InputError

EXAMPLE = "graphmetric compare ours.json theirs.json --picture solvers.pdf"
PICTURE = "comparison.pdf"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("reports", nargs="+", type=InputPath, metavar="REPORT", help="from `battery --json`")
    add("--name", action="append", help="for each report in turn (default: the file's name)")
    add("--rtol", type=float, metavar="X", help="what is solved (default: the reports' loosest)")
    add_picture_arguments(parser, PICTURE)


def run(args: argparse.Namespace) -> int:
    path = picture_path(args, PICTURE)
    reports: Reports = args.reports
    if args.name:
        if not len(set(args.name)) == len(args.name) == len(args.reports):
            raise InputError(f"give a different --name for each of the {len(reports)} reports")
        reports = dict(zip(args.name, args.reports, strict=True))
    standings = read_standings(reports, args.rtol)
    print(printable(str(standings)))
    if path:
        from graphmetric.plots.solver_comparison import draw_standings

        draw_standings(standings, path)
        print(f"Wrote {path}.")
    return status.PROVED
