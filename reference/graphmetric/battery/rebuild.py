"""Solve the catalogue and store the proofs: `python -m graphmetric.battery.rebuild [TERM ...]`."""

import sys
from collections.abc import Sequence
from pathlib import Path

from graphmetric.battery.selection import Case, cases
from graphmetric.files.atomic import atomic_path
from graphmetric.oracle.certificate import write_certificate
from graphmetric.solvers.solve import solve
from graphmetric.verifier import Verification, verify

AIMED_GAP = 1e-10
"""Tighter than `verify` asks, so that a solver can be judged at rtol 1e-8 too."""


def prove(case: Case, path: Path) -> Verification:
    """Solve a case, write its certificate, and check that in exact arithmetic."""
    with atomic_path(path) as draft:
        write_certificate(solve(case.problem, AIMED_GAP), draft)
        return verify(draft, case.problem)


def main(terms: Sequence[str]) -> int:
    """Rebuild the proofs that the terms select, or all. Returns 1 if any falls short."""
    proved = True
    for case in cases("full", terms):
        proof = prove(case, case.certificate)
        print(f"{case.name:36}{proof.status:10}{proof.lower:<22.15g}{proof.upper:.15g}", flush=True)
        proved &= proof.certified
    return 0 if proved else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
