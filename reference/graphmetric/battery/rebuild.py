"""Solve the catalogue and store the proofs: `python -m graphmetric.battery.rebuild [TERM ...]`."""

import sys
from collections.abc import Sequence

from graphmetric.battery import bare_proofs
from graphmetric.battery.selection import CASES, Case, as_terms, matching
from graphmetric.files.atomic import atomic_path
from graphmetric.oracle.certificate import write_certificate
from graphmetric.solvers.solve import solve
from graphmetric.verifier import Verification, verify

AIMED_GAP = 1e-10
"""Tighter than `verify` asks, so that a solver can be judged at rtol 1e-8 too."""


def prove(case: Case) -> Verification:
    """Solve a case, store its proof, and check that in exact arithmetic."""
    with atomic_path(case.stored) as draft:
        write_certificate(solve(case.problem, AIMED_GAP), draft)
        proof = verify(draft, case.problem)
        if case.stored.suffix == bare_proofs.SUFFIX:
            bare_proofs.strip(draft, case.problem)
    return proof


def main(terms: Sequence[str]) -> int:
    """Rebuild the proofs that the terms match, or all. Returns 1 if any falls short."""
    proved = True
    for name in sorted(set().union(*map(matching, as_terms(terms) or ["*"]))):
        proof = prove(CASES[name])
        print(f"{name:36}{proof.status:10}{proof.lower:<22.15g}{proof.upper:.15g}", flush=True)
        proved &= proof.certified
    return 0 if proved else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
