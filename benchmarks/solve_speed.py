"""`solve` on real tables and on large problems, beside an earlier commit in the same run."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

from benchmarks.real_tables import PROGRAMS, table_files
from benchmarks.timing import print_table
from benchmarks.worker import Job, Worker

MILLION = 10**6
SLOW_SECONDS = 5
Result = dict[str, Any] | None
Row = tuple[object, ...]

LARGE: dict[str, Job] = {
    **{
        f"Complete ERM, n = {n:,}, q = 10": {"program": "complete", "n": n, "q": 10}
        for n in (200, 400, 1000, 3000, 10_000)
    },
    **{
        f"{name}, n = 300, q = {q}": {"program": program, "n": 300, "q": q}
        for q in (30, 50, 80)
        for name, program in (("Complete ERM", "complete"), ("b-matching", "matching"))
    },
    **{
        f"n = 10⁶, q = 100, B = {name}, to 1e-2": {
            "n": MILLION,
            "q": 100,
            "pairs": pairs,
            "options": {"rtol": 1e-2},
        }
        for name, pairs in (("10⁶", MILLION), ("10⁷", 10 * MILLION))
    },
}
WIDE: dict[str, Job] = {
    "n = 300, q = 100": {"n": 300, "q": 100, "verify": True},
    "n = 600, q = 200, to 1e-6": {"n": 600, "q": 200, "options": {"rtol": 1e-6}},
    "Facebook ego 0, to 1e-6": {"ego": 0, "options": {"rtol": 1e-6}},
    **{
        f"n = 2,000, q = 1,000, time_limit={seconds}": {
            "n": 2000,
            "q": 1000,
            "options": {"time_limit": seconds},
        }
        for seconds in (1, 10, 100)
    },
}


def _outcome(result: Result, limit: float) -> str:
    if result is None:
        return f"over {limit:g} s"
    verdict = "" if result["certified"] else f", undecided at a gap of {result['gap']:.0e}"
    return f"{result['seconds']:.3g} s{verdict}"


def _ratio(ours: Result, theirs: Result, limit: float) -> float:
    """How many times sooner we are. A run that was stopped counts for the limit."""
    mine, other = (limit if result is None else result["seconds"] for result in (ours, theirs))
    return float(other / mine)


def tables(args: argparse.Namespace, ours: Worker, theirs: Worker | None) -> None:
    """Every program on every table. The tables at even places were used for tuning."""
    runs: dict[str, list[tuple[Result, Result]]] = {"tuning": [], "held out": []}

    def rows() -> Iterator[Row]:
        for place, table in enumerate(table_files()):
            for program in PROGRAMS if not args.only or table in args.only else ():
                job = {"table": table, "program": program}
                new = ours.run(job | {"verify": True}, args.limit)
                old = theirs.run(job, args.limit) if theirs else None
                runs["held out" if place % 2 else "tuning"].append((new, old))
                proved = "yes" if new and new["confirmed"] else "NO"
                before = [_outcome(old, args.limit), _ratio(new, old, args.limit)] if theirs else []
                yield table, program, _outcome(new, args.limit), proved, *before

    print_table(
        ["Table", "Program", "Now", "Verified", *["Before", "Ratio"] * bool(theirs)], rows()
    )
    for half, pairs in (runs | {"all": runs["tuning"] + runs["held out"]}).items():
        if not (times := [new["seconds"] for new, _ in pairs if new and new["confirmed"]]):
            continue
        print(f"\n{half}: {len(times)} of {len(pairs)} certified and verified;", end=" ")
        print(f"median {median(times):.2f} s, longest {max(times):.1f} s")
        slow = [pair for pair in pairs if pair[1] is None or pair[1]["seconds"] > SLOW_SECONDS]
        if theirs and slow:
            gain = geometric_mean(_ratio(*pair, args.limit) for pair in slow)
            print(f"  before: {sum(bool(old and old['certified']) for _, old in pairs)} certified")
            print(f"  {len(slow)} took over {SLOW_SECONDS} s, and are now {gain:.1f}× sooner")
            print(f"  least ratio of all: {min(_ratio(*pair, args.limit) for pair in pairs):.2f}")


def generated(
    jobs: dict[str, Job], args: argparse.Namespace, ours: Worker, theirs: Worker | None
) -> None:
    """Each job in a new process, whose peak of memory includes the graph."""

    def rows() -> Iterator[Row]:
        for name, given in jobs.items():
            if args.only and not any(word in name for word in args.only):
                continue
            job, results = {"program": "complete", "seed": args.seed} | given, []
            for worker in filter(None, (ours, theirs)):
                results.append(worker.run(job, args.limit))
                worker.stop()
            new, old = results[0], results[-1]
            before = [_outcome(old, args.limit), _ratio(new, old, args.limit)] if theirs else []
            yield name, _outcome(new, args.limit), new and f"{new['memory']:.2f} GB", *before

    print_table(["Problem", "Now", "Memory", *["Before", "Ratio"] * bool(theirs)], rows())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["tables", "large", "wide"])
    parser.add_argument("only", nargs="*", help="some tables, or words in the names of some rows")
    parser.add_argument(
        "--against", type=Path, metavar="SOURCE", help="another checkout's reference/"
    )
    parser.add_argument("--limit", type=float, default=100, help="seconds for one solve")
    parser.add_argument("--seed", type=int, default=2028, help="tuning used 1 and 2027")
    args = parser.parse_args()
    ours, theirs = Worker(), Worker(args.against) if args.against else None
    if args.part == "tables":
        tables(args, ours, theirs)
    else:
        generated(LARGE if args.part == "large" else WIDE, args, ours, theirs)


if __name__ == "__main__":
    main()
