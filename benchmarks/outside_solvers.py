"""The SDPA export, solved by CSDP and judged against the battery's proved bounds.

    python -m benchmarks.outside_solvers [--tier full]

It needs `csdp` (Debian's coinor-csdp), and ends with status 1 if any answer is not optimal.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import print_table
from graphmetric import battery
from graphmetric.arrays import Floats
from graphmetric.oracle.sdpa import read_sdpa_solution, write_sdpa

MAX_ROWS = 1300
"""CSDP factorises a dense matrix with a row for each pair or triplet."""


def csdp(task: battery.Task) -> Floats:
    with tempfile.TemporaryDirectory() as folder:
        write_sdpa(task.problem, Path(folder, "problem.dat-s"))
        # Its exit status says how accurate it believes itself to be; the verdict is ours to give.
        subprocess.run(["csdp", "problem.dat-s", "answer"], cwd=folder, capture_output=True)
        return read_sdpa_solution(task.problem, Path(folder, "answer"))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tier", choices=["quick", "full"], default="quick")
    tier = parser.parse_args().tier
    if not shutil.which("csdp"):
        parser.error("csdp is not installed")
    cases = [case for case in battery.cases(tier, "*,wider") if case.problem.n_rows <= MAX_ROWS]
    report = battery.run(csdp, cases)
    rows = ((each.name, each.status, each.gap, each.seconds) for each in report.outcomes)
    print_table(["Problem", "Verdict", "Gap", "Seconds"], rows)
    print(f"\n{report}")
    return 0 if report else 1


if __name__ == "__main__":
    sys.exit(main())
