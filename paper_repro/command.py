"""The command `python -m paper_repro`."""

import argparse
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import joblib

from graphmetric.errors import GraphMetricError, InputError
from graphmetric.text import print_any_character
from paper_repro.experiments import EXPERIMENTS, finish, load, start
from paper_repro.findings import findings_table
from paper_repro.record import ExperimentRecord

FIGURES = Path(__file__).resolve().parent.parent / "figures"
BAD_INPUT, INTERRUPTED = 2, 130


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    listing = [f"  {name:16}{summary}" for name, (_, summary) in EXPERIMENTS.items()]
    parser = argparse.ArgumentParser(
        prog="python -m paper_repro",
        description="Reproduce the sources' figures and tables. Each experiment writes\n"
        "NAME.json, NAME.png and NAME.pdf. After an interruption, run the same command again.",
        epilog="\n".join(["experiments:", *listing]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="the experiments to run (default: all)")
    add("--full", action="store_true", help="use the sources' sizes, not the small ones")
    add("--out", type=Path, metavar="DIR", help="default: figures/small, or figures with --full")
    add("--redraw", action="store_true", help="draw from the stored numbers, and compute nothing")
    add("--restart", action="store_true", help="discard the steps of an interrupted run")
    add("--seed", type=int, default=0, help="fixes every random draw (default: 0)")
    add("--jobs", type=int, default=1, metavar="N", help="processes for repeated trials")
    args = parser.parse_intermixed_args(argv)
    if unknown := [name for name in args.names if name not in EXPERIMENTS]:
        parser.error(f"no experiment is named {unknown[0]!r}; choose from {', '.join(EXPERIMENTS)}")
    if args.seed < 0:
        parser.error(f"--seed must be at least 0; got {args.seed}")
    if args.jobs < 1:
        parser.error(f"--jobs must be at least 1; got {args.jobs}")
    args.names = list(dict.fromkeys(args.names or EXPERIMENTS))
    args.mode = "full" if args.full else "small"
    args.out = args.out or (FIGURES if args.full else FIGURES / "small")
    return args


def main(argv: Sequence[str] | None = None) -> int:
    """Run the chosen experiments. One that lacks its data does not stop the others."""
    print_any_character()
    args = parse(argv)
    done = []
    try:
        for name in args.names:
            try:
                _present(_stored(name, args) if args.redraw else _measured(name, args), args.out)
                done.append(name)
            except GraphMetricError as error:
                print(f"{name}: not run: {error}", file=sys.stderr)
    except KeyboardInterrupt:
        print("Interrupted. Run the same command again to resume.", file=sys.stderr)
        return INTERRUPTED
    # Kept until now, so that a resumed command does not repeat the experiments it had finished.
    for name in [] if args.redraw else done:
        _progress_file(name, args).unlink(missing_ok=True)
    if done and not args.full:
        print("These are the small sizes. The sources' claims are about --full.", file=sys.stderr)
    if missing := [name for name in args.names if name not in done]:
        print(f"Finished {len(done)}; not run: {', '.join(missing)}.", file=sys.stderr)
        return BAD_INPUT
    return 0


def _progress_file(name: str, args: argparse.Namespace) -> Path:
    return args.out / ".progress" / f"{name}-{args.mode}.json"


def _measured(name: str, args: argparse.Namespace) -> ExperimentRecord:
    progress = _progress_file(name, args)
    try:
        progress.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot write to {args.out}: {error.strerror}") from None
    if args.restart:
        progress.unlink(missing_ok=True)
    began, run = time.perf_counter(), start(name, args.mode, args.seed, progress)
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
    return record


def _present(record: ExperimentRecord, folder: Path) -> None:
    from paper_repro.drawing import save

    experiment = load(record.experiment)
    save(lambda: experiment.draw(record), folder / record.experiment)
    print(f"## {record.experiment} ({record.mode}): {folder / record.experiment}.png\n")
    if hasattr(experiment, "table"):
        print(experiment.table(record), end="\n\n")
    print(findings_table(experiment.findings(record)), end="\n\n", flush=True)
