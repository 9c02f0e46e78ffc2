"""`graphmetric battery`: run a program on the problems with proved optima, or export them."""

import argparse
import signal
import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from graphmetric import battery
from graphmetric.battery.executable import TIME_LIMIT
from graphmetric.battery.plain_files import read_answer
from graphmetric.battery.reports import printable
from graphmetric.battery.task import Solver
from graphmetric.cli import status
from graphmetric.cli.options import rarer_flags
from graphmetric.cli.paths import InputPath, OutputPath
from graphmetric.errors import InputError
from graphmetric.oracle.tolerance import CHECK_RTOL

EXAMPLE = "graphmetric battery -- python my_solver.py"
ROW = "{:<32}{:<9}{:<12}{:>9}{:>9}{:>9}{:>9}"
MAX_SHRUNK = 3
"""Shrinking a failure can take a minute, and most failures share their cause."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] (-- COMMAND ... | --answers DIR | --export DIR | --list)"
    add = parser.add_argument
    add(
        "command",
        nargs="*",
        type=InputPath,
        metavar="COMMAND",
        help="your solver. It is given the paths of a problem file to read and of an answer file "
        "to write: at the end, or in place of {problem} and {answer}",
    )
    add("--list", action="store_true", help="only list the problems and their kinds")

    add = parser.add_argument_group(
        "which problems",
        "A TERM is a kind, a name, or a name with *. complete+diagonal asks for both. "
        f"The kinds: {', '.join(battery.KINDS)}.",
    ).add_argument
    terms: dict[str, Any] = {"action": "append", "default": [], "metavar": "TERM"}
    add("--tier", choices=["quick", "full"], default="quick", help="(default: quick)")
    add("--select", help="only these (repeatable)", **terms)
    add("--exclude", help="not these (repeatable)", **terms)

    add = parser.add_argument_group("what passes").add_argument
    add("--rtol", type=float, default=CHECK_RTOL, metavar="X", help="(default: %(default)g)")
    add("--expect-failure", help="these may fail (repeatable)", **terms)
    seconds: dict[str, Any] = {"type": float, "default": TIME_LIMIT, "metavar": "SECONDS"}
    add("--time-limit", help="for each problem (default: %(default)g)", **seconds)

    add = parser.add_argument_group("output").add_argument
    add("--junit", type=OutputPath, metavar="FILE", help="write JUnit XML")
    add("--json", type=OutputPath, metavar="FILE", help="write JSON")
    add("--shrink", metavar="DIR", help=f"shrink the first {MAX_SHRUNK} failures into this folder")

    add = rarer_flags(parser, "finer tolerances")
    add("--atol", type=float, metavar="X", help="(default: 1e-12; rtol/100 if the optimum is 0)")
    add(
        "--tolerance",
        type=_tolerance,
        help="for these problems (repeatable)",
        **{**terms, "metavar": "TERM=RTOL[,ATOL]"},
    )
    add("--allow-undecided", action="store_true", help="pass what is not proved either way")

    add = rarer_flags(parser, "solving elsewhere")
    add("--export", metavar="DIR", help="only write the problems and their proofs")
    add("--sdpa", action="store_true", help="with --export: in SDPA sparse format too")
    add("--answers", metavar="DIR", help="run nothing, and judge the files DIR/NAME.answer")


def run(args: argparse.Namespace) -> int:
    _check_mode(args)
    cases = battery.cases(args.tier, args.select, args.exclude)
    if args.list:
        _list(cases)
        return status.PROVED
    if args.export:
        battery.export(cases, args.export, sdpa=args.sdpa)
        print(f"Wrote {len(cases)} problems, their proofs and index.json to {args.export}.")
        return status.PROVED

    rules = battery.Rules(
        args.rtol,
        args.atol,
        tolerances=dict(args.tolerance),
        expected_failures=args.expect_failure,
        allow_undecided=args.allow_undecided,
    )
    solver = _solver(args)
    if args.shrink:
        Path(args.shrink).mkdir(parents=True, exist_ok=True)
    with _termination_as_interrupt():
        print(
            ROW.format("problem", "result", "status", "gap", "rtol", "atol", "seconds"), flush=True
        )
        report = battery.run(solver, cases, rules, on_outcome=_print_row)
        if args.junit:
            battery.write_junit(report, args.junit)
        if args.json:
            battery.write_json(report, args.json)
        for outcome in report.failures:
            print("\n" + printable(repr(outcome)))
        for outcome in report.failures[:MAX_SHRUNK] if args.shrink else ():
            _shrink(solver, outcome.name, rules, args.shrink)
    print("\n" + report.summary)
    if report:
        return status.PROVED
    undecided = all(outcome.status == "undecided" for outcome in report.failures)
    return status.UNDECIDED if undecided else status.REFUTED


def _tolerance(text: str) -> tuple[str, dict[str, float]]:
    term, _, values = text.partition("=")
    try:
        numbers = [float(value) for value in values.split(",", 1)]
    except ValueError:
        raise argparse.ArgumentTypeError(f"write it like wide=1e-4; got {text!r}") from None
    return term, dict(zip(("rtol", "atol"), numbers, strict=False))


def _check_mode(args: argparse.Namespace) -> None:
    if sum(map(bool, (args.command, args.answers, args.export, args.list))) != 1:
        raise InputError("give exactly one of: -- COMMAND, --answers DIR, --export DIR and --list")
    if args.sdpa and not args.export:
        raise InputError("--sdpa needs --export")
    if args.shrink and not args.command:
        raise InputError("--shrink needs a command to run")
    if (args.json or args.junit) and (args.export or args.list):
        raise InputError("--json and --junit need a command or --answers")


def _solver(args: argparse.Namespace) -> Solver:
    if args.command:
        return battery.Executable(args.command, args.time_limit)
    if not Path(args.answers).is_dir():
        raise InputError(f"{args.answers} is not a folder")
    return lambda task: read_answer(Path(args.answers, f"{task.name}.answer"), task)


def _list(cases: list[battery.Case]) -> None:
    row = "{:<32}{:<7}{:>6}{:>9}{:>7}{:>12}  {}".format
    print(row("problem", "tier", "nodes", "features", "pairs", "optimum", "kinds"))
    for case in cases:
        sizes = *case.problem.features.shape, case.problem.n_pairs
        print(row(case.name, case.tier, *sizes, f"{case.lower:.6g}", " ".join(case.kinds)))


def _print_row(outcome: battery.Outcome) -> None:
    gap = "-" if outcome.gap is None else f"{outcome.gap:.1e}"
    result = "FAILED" if outcome.result == "failed" else outcome.result
    tolerances = f"{outcome.rule.rtol:.3g}", "-" if outcome.atol is None else f"{outcome.atol:.2g}"
    seconds = f"{outcome.seconds:.3f}"
    print(ROW.format(outcome.name, result, outcome.status, gap, *tolerances, seconds), flush=True)


def _shrink(solver: Solver, name: str, rules: battery.Rules, folder: str) -> None:
    from graphmetric.battery.shrinking import NoFailureError

    print(f"\nShrinking {name}:", flush=True)
    try:
        shrunk = battery.shrink(solver, battery.case(name), rules)
        text = f"{shrunk!r}\nWrote {shrunk.write(folder)}."
    except NoFailureError:
        text = "It passed when run again, so the solver's answers vary from run to run."
    print(textwrap.indent(printable(text), "  "))


@contextmanager
def _termination_as_interrupt() -> Iterator[None]:
    """The solver runs in a session of its own, so a cancelled CI job would not reach it."""
    endings = [signal.SIGTERM] if sys.platform == "win32" else [signal.SIGTERM, signal.SIGHUP]
    # A signal that is ignored, as under nohup, stays so.
    taken = [number for number in endings if signal.getsignal(number) == signal.SIG_DFL]
    for number in taken:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)
