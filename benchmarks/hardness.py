"""Solve random hard problems, and let the exact verifier judge every bound."""

import argparse
import tempfile
from pathlib import Path

import graphmetric as gm
from benchmarks.hard_problems import hard_problem, hard_variant
from benchmarks.timing import print_table


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--first-seed", type=int, default=100_000, help="tuning used seeds below")
    parser.add_argument("--variants", action="store_true", help="draw from the wider family")
    args = parser.parse_args()
    false, left = [], []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "proof.gmc")
        for seed in range(args.first_seed, args.first_seed + args.count):
            hard = (hard_variant if args.variants else hard_problem)(seed)
            solution = gm.solve(hard.problem)
            gm.write_certificate(solution, path)
            proof = gm.verify(path, hard.problem)
            if not solution.lower <= proof.exact_lower <= proof.exact_upper <= solution.upper:
                false.append(seed)
            if not (solution.certified and proof.certified):
                left.append((seed, hard.kind, solution.lower, solution.upper, solution.gap))
    print(f"{args.count} problems, {len(false)} false bounds {false or ''}")
    print(f"{1 - len(left) / args.count:.2%} certified to 1e-8. Left undecided:\n")
    print_table(["Seed", "Kind", "Lower", "Upper", "Gap"], left)
    return int(bool(false))


if __name__ == "__main__":
    raise SystemExit(main())
