"""The slides' two algorithms on the battery's matching problems, against their proved optima."""

from collections.abc import Iterator

import graphmetric as gm
from benchmarks.timing import print_table
from graphmetric import battery
from graphmetric.learning.extragradient import dual_extragradient
from graphmetric.learning.subgradient import worst_offender_descent

RTOL = 1e-3


def rows() -> Iterator[list[object]]:
    cases = battery.cases("full", "matching")
    for method in (dual_extragradient, worst_offender_descent):
        runs = [method(case.problem, RTOL) for case in cases]
        missed = [
            case.name
            for case, run in zip(cases, runs, strict=True)
            if not gm.check(case.problem, run.metric, RTOL, bounds=(case.lower, case.upper))
        ]
        counts = sorted(run.iterations for run in runs)
        yield [
            f"`{method.__name__}`",
            f"{len(cases) - len(missed)} of {len(cases)}",
            sum(run.certified for run in runs),
            counts[len(counts) // 2],
            counts[-1],
            ", ".join(missed) or "none",
        ]


if __name__ == "__main__":
    header = ["Method", "Within 1e-3", "Self-certified", "Median iterations", "Most", "Missed"]
    print_table(header, rows())
