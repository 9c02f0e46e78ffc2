"""`graphmetric battery`: run a program on the problems with proved optima, or export them."""

import argparse
import signal
import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tqdm import tqdm

from graphmetric import battery
from graphmetric.battery.baseline import require_replaceable
from graphmetric.battery.executable import TIME_LIMIT
from graphmetric.battery.plain_files import read_answer
from graphmetric.battery.reports import printable
from graphmetric.battery.runner import SHOWN_FAILURES, BrokenSolverError, worst_first
from graphmetric.battery.selection import TIERS
from graphmetric.battery.task import Solver
from graphmetric.cli import status
from graphmetric.cli.options import rarer_flags
from graphmetric.cli.paths import InputPath, OutputPath, check_outputs
from graphmetric.errors import InputError
from graphmetric.formulations.pair_problem import PairProblem
from graphmetric.limits import CHECK_RTOL
from graphmetric.text import counted

EXAMPLE = "graphmetric battery -- python my_solver.py"
ROW = "{:<31} {:<9}{:<12}{:>9}{:>9}{:>9}{:>9}"
HEADER = ROW.format("problem", "result", "status", "gap", "rtol", "atol", "seconds")
MAX_ROWS = 10
"""So that a failing run fits on a screen."""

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
        f"The kinds: {', '.join(battery.KINDS)}. Those of the medium tier, and of wider problems, "
        f"which run only if a TERM names such a kind: {', '.join(battery.OPT_IN_KINDS)}.",
    ).add_argument
    terms: dict[str, Any] = {"action": "append", "default": [], "metavar": "TERM"}
    add("--tier", choices=TIERS, help="(default: quick)")
    add("--folder", metavar="DIR", help="your own problems, DIR/NAME.gmc, in place of a tier")
    add("--select", help="only these (repeatable)", **terms)
    add("--exclude", help="not these (repeatable)", **terms)

    add = parser.add_argument_group("what passes").add_argument
    add("--rtol", type=float, default=CHECK_RTOL, metavar="X", help="(default: %(default)g)")
    add("--expect-failure", help="these may fail (repeatable)", **terms)
    seconds: dict[str, Any] = {"type": float, "default": TIME_LIMIT, "metavar": "SECONDS"}
    add("--time-limit", help="for each problem (default: %(default)g)", **seconds)

    add = parser.add_argument_group(
        "random or inexact solvers", "The seed is in the environment variable GRAPHMETRIC_SEED."
    ).add_argument
    add("--baseline", type=InputPath, metavar="FILE", help="fail only if worse than this record")
    add("--record", action="store_true", help="record the baseline anew")
    add(
        "--seeds",
        type=int,
        metavar="N",
        help="with --record: runs for each problem (default: 10 to 40)",
    )

    add = parser.add_argument_group("output").add_argument
    add("--verbose", action="store_true", help="print each row as it is known, and every failure")
    add("--junit", type=OutputPath, metavar="FILE", help="write JUnit XML")
    add("--json", type=OutputPath, metavar="FILE", help="write JSON")
    add("--shrink", metavar="DIR", help=f"shrink the worst {MAX_SHRUNK} failures into this folder")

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
    if args.folder is not None:
        cases = battery.load(args.folder, args.select, args.exclude)
    else:
        cases = battery.cases(args.tier or "quick", args.select, args.exclude)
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
        if args.record:
            return _record(solver, cases, rules, args)
        if args.verbose:
            print(HEADER, flush=True)
        with tqdm(
            total=len(cases),
            leave=False,
            delay=1,
            disable=args.verbose or bool(args.baseline) or None,
        ) as bar:
            on_outcome = _print_row if args.verbose else lambda _: bar.update()
            report = battery.run(
                solver, cases, rules, baseline=args.baseline, on_outcome=on_outcome
            )
        if args.junit:
            battery.write_junit(report, args.junit)
        if args.json:
            battery.write_json(report, args.json)
        _print_report(report, args.verbose)
        # A smaller problem has no baseline to be worse than.
        shrinkable = [outcome for outcome in worst_first(report.failures) if not outcome.worse]
        for outcome in shrinkable[:MAX_SHRUNK] if args.shrink else ():
            case = next(case for case in cases if case.name == outcome.name)
            _shrink(solver, case, rules, outcome.seed, args.shrink)
    print("\n" + report.summary)
    if report:
        return status.PROVED
    undecided = all(o.status == "undecided" and not o.worse for o in report.failures)
    return status.UNDECIDED if undecided else status.REFUTED


def _record(
    solver: Solver, cases: list[battery.Case], rules: battery.Rules, args: argparse.Namespace
) -> int:
    check_outputs(argparse.Namespace(baseline=OutputPath(args.baseline)))
    require_replaceable(args.baseline)
    try:
        baseline = battery.record_baseline(solver, cases, rules, seeds=args.seeds)
    except BrokenSolverError as error:
        print(printable(error.describe("command")))
        return status.REFUTED
    baseline.save(args.baseline)
    print(f"Recorded {counted(len(baseline.problems), 'problem')} in {args.baseline}.")
    return status.PROVED


def _print_report(report: battery.Report, verbose: bool) -> None:
    """A pass is a table. A failure opens with its diagnosis, and lists only the worst rows."""
    failures, opening = worst_first(report.failures), report.opening("command")
    if opening and (failures or verbose):
        print(printable("\n" * verbose + "\n".join(opening) + "\n" * (not verbose)))
    if not verbose:
        print(HEADER)
        for outcome in failures[:MAX_ROWS] or report.outcomes:
            _print_row(outcome)
        if len(failures) > MAX_ROWS:
            print(f"and {len(failures) - MAX_ROWS} more, which --verbose and --json show")
        if opening and not failures:
            print("\n" + "\n".join(opening))
    for outcome in failures if verbose else failures[:SHOWN_FAILURES]:
        print("\n" + printable(repr(outcome)))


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
    if args.folder and args.tier:
        raise InputError("a folder has no tiers: give either --folder or --tier")
    if args.baseline is not None and not args.command:
        raise InputError("--baseline needs a command to run")
    if args.record and not args.baseline:
        raise InputError("--record needs --baseline FILE")
    if args.seeds is not None and not args.record:
        raise InputError("--seeds needs --record: a later run takes the seeds of its baseline")
    if args.record and (args.json or args.junit or args.shrink):
        raise InputError("--record judges nothing, so it takes no --json, --junit or --shrink")


def _solver(args: argparse.Namespace) -> Solver:
    if args.command:
        return battery.Executable(args.command, args.time_limit)
    if not Path(args.answers).is_dir():
        raise InputError(f"{args.answers} is not a folder")
    return lambda task: read_answer(Path(args.answers, f"{task.name}.answer"), task)


def _list(cases: list[battery.Case]) -> None:
    row = "{:<31} {:<7}{:>6}{:>9}{:>7}{:>12}  {}".format
    rows = "pairs" if all(isinstance(case.problem, PairProblem) for case in cases) else "rows"
    print(row("problem", "tier", "nodes", "features", rows, "optimum", "kinds"))
    for case in cases:
        sizes = *case.problem.features.shape, case.problem.n_rows
        print(row(case.name, case.tier, *sizes, f"{case.lower:.6g}", " ".join(case.kinds)))


def _print_row(outcome: battery.Outcome) -> None:
    gap = "-" if outcome.gap is None else f"{outcome.gap:.1e}"
    result = "FAILED" if outcome.result == "failed" else outcome.result
    tolerances = f"{outcome.rule.rtol:.3g}", "-" if outcome.atol is None else f"{outcome.atol:.2g}"
    seconds = f"{outcome.seconds:.3f}"
    state = "worse" if outcome.worse else outcome.status
    print(printable(ROW.format(outcome.name, result, state, gap, *tolerances, seconds)), flush=True)


def _shrink(
    solver: Solver, case: battery.Case, rules: battery.Rules, seed: int, folder: str
) -> None:
    from graphmetric.battery.shrinking import NoFailureError

    print(f"\nShrinking {case.name}:", flush=True)
    try:
        shrunk = battery.shrink(solver, case, rules, seed=seed)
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
