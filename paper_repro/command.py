"""The command `python -m paper_repro`."""

import argparse
import sys
import textwrap
import time
from collections.abc import Sequence
from pathlib import Path

import joblib

from graphmetric import GraphMetricError, InputError
from graphmetric.files.atomic import atomic_path
from graphmetric.text import print_any_character
from paper_repro import drawing
from paper_repro.experiments import EXPERIMENTS, finish, load, start, tables
from paper_repro.record import ExperimentRecord
from paper_repro.settings import as_typed, describe, parse_changes

FIGURES = Path(__file__).resolve().parent.parent / "figures"
BAD_INPUT, INTERRUPTED = 2, 130
HELP_WIDTH = 100


def _listing() -> str:
    lines = ["experiments, and the settings that --set changes:"]
    for name, (_, summary) in EXPERIMENTS.items():
        lines.append(f"\n  {name}: {summary}")
        for key, setting in load(name).SETTINGS.items():
            entry = describe(key, setting)
            lines += textwrap.wrap(
                entry, HELP_WIDTH, initial_indent=" " * 6, subsequent_indent=" " * 10
            )
    return "\n".join(lines)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m paper_repro",
        description="Reproduce the sources' figures and tables. Each experiment writes NAME.png,\n"
        "NAME.pdf, its tables as NAME.md and its numbers as NAME.json. After an interruption,\n"
        "run the same command again.",
        epilog=_listing(),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="EXPERIMENT", help="what to run (default: all)")
    add("--full", action="store_true", help="use the sources' sizes, not the small ones")
    add(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="change a setting, as often as needed; the run is then not compared with the sources",
    )
    add(
        "--out",
        type=Path,
        metavar="DIR",
        help="default: figures/small; figures with --full; figures/changed with --set",
    )
    add("--redraw", action="store_true", help="draw from the stored numbers, and compute nothing")
    add("--restart", action="store_true", help="discard the steps of an interrupted run")
    add("--seed", type=int, default=0, help="fixes every random draw (default: 0)")
    add("--jobs", type=int, default=1, metavar="N", help="processes for repeated trials")
    return parser


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = _parser()
    args = parser.parse_intermixed_args(argv)
    for name in args.names:
        if "=" in name:
            parser.error(f"each setting needs its own --set: write --set {name}")
        if name not in EXPERIMENTS:
            parser.error(f"no experiment is named {name!r}; choose from {', '.join(EXPERIMENTS)}")
    if args.seed < 0:
        parser.error(f"--seed must be at least 0; got {args.seed}")
    if args.jobs < 1:
        parser.error(f"--jobs must be at least 1; got {args.jobs}")
    if args.set and not args.names:
        parser.error("--set needs the name of an experiment, as in: figure1 --set n=80")
    if args.set and args.redraw:
        parser.error(
            "--redraw computes nothing, so it takes no --set. "
            "To redraw a changed run, use --redraw --out figures/changed"
        )
    args.names = list(dict.fromkeys(args.names or EXPERIMENTS))
    args.changes = {}
    for name in args.names:
        try:
            args.changes[name] = parse_changes(load(name).SETTINGS, args.set)
        except InputError as error:
            parser.error(f"{name}: {error}")
    args.mode = "full" if args.full else "small"
    args.out = args.out or FIGURES / ("changed" if args.set else "" if args.full else "small")
    if args.set and args.out.resolve() == FIGURES.resolve():
        parser.error(f"a run with --set may not replace the figures in {FIGURES}: change --out")
    return args


def main(argv: Sequence[str] | None = None) -> int:
    """Run the chosen experiments. One that lacks its data does not stop the others."""
    print_any_character()
    args = parse(argv)
    if args.restart and args.out.is_dir():
        _forget_progress(args.names, args)
    done = []
    try:
        for name in args.names:
            try:
                _present(_stored(name, args) if args.redraw else _measured(name, args), args.out)
                done.append(name)
            except GraphMetricError as error:
                print(f"{name}: not run: {error}", file=sys.stderr)
    except KeyboardInterrupt:
        again = "again, without --restart," if args.restart else "again"
        print(f"Interrupted. Run the same command {again} to resume.", file=sys.stderr)
        return INTERRUPTED
    if not args.redraw:
        # Kept until now, so that a resumed command does not repeat the experiments it had finished.
        _forget_progress(done, args)
    if done and not (args.full or args.set or args.redraw):
        print("These are the small sizes. The sources' claims are about --full.", file=sys.stderr)
    if missing := [name for name in args.names if name not in done]:
        print(f"Finished {len(done)}; not run: {', '.join(missing)}.", file=sys.stderr)
        return BAD_INPUT
    return 0


def _progress_file(name: str, args: argparse.Namespace) -> Path:
    return args.out / ".progress" / f"{name}-{args.mode}.json"


def _forget_progress(names: list[str], args: argparse.Namespace) -> None:
    for name in names:
        _progress_file(name, args).unlink(missing_ok=True)


def _measured(name: str, args: argparse.Namespace) -> ExperimentRecord:
    progress = _progress_file(name, args)
    try:
        progress.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot write to {args.out}: {error.strerror}") from None
    began, run = (
        time.perf_counter(),
        start(name, args.mode, args.seed, progress, args.changes[name]),
    )
    with joblib.parallel_config(n_jobs=args.jobs):
        record = finish(run)
    record.write(args.out / f"{name}.json")
    resumed = f", with {run.reused} steps from an interrupted run" if run.reused else ""
    print(f"{name}: measured in {time.perf_counter() - began:.0f} s{resumed}", file=sys.stderr)
    return record


def _stored(name: str, args: argparse.Namespace) -> ExperimentRecord:
    path = args.out / f"{name}.json"
    if not path.exists():
        raise InputError(
            f"{path} does not exist: leave out --redraw to compute it, "
            "or use --full --redraw for the numbers that come with the repository"
        )
    record = ExperimentRecord.read(path)
    if record.experiment != name:
        raise InputError(f"{path} holds the numbers of {record.experiment!r}")
    if record.settings.keys() != load(name).SETTINGS.keys():
        raise InputError(
            f"{path} is from another version of this experiment: leave out --redraw to compute it"
        )
    return record


def _present(record: ExperimentRecord, folder: Path) -> None:
    name, text = record.experiment, tables(record)
    drawing.save(lambda: load(name).draw(record), folder / name)
    with atomic_path(folder / f"{name}.md") as draft:
        draft.write_text(text, encoding="utf-8")
    changes = [f"{key}={as_typed(record.settings[key])}" for key in record.changed]
    print(f"## {name} ({', '.join([record.mode, *changes])}): {folder / name}.png\n")
    print(text, flush=True)
