"""Max-margin b-matching on the Olivetti faces, against the Euclidean metric and a closed form.

The features are 30 principal components of unit variance, fitted on the training people. l2 is
chosen from 30, 300 and 3,000 by leaving out each third of those people.
"""

import argparse
from functools import partial

import numpy as np

import graphmetric as gm
from benchmarks.timing import print_table
from graphmetric.arrays import Floats
from graphmetric.data.datasets import load_olivetti
from graphmetric.numerics.distances import differences
from paper_repro.andrews.faces import L2_GRID, RTOL, FaceSplit, SolvedSplit, trial


def run(
    n_splits: int = 10, *, grid: tuple[float, ...] = L2_GRID, rtol: float = RTOL, seed: int = 0
) -> list[SolvedSplit]:
    """The whole protocol. A grid of one value skips the validation."""
    one = partial(trial, *load_olivetti(), grid=grid, rtol=rtol)
    return gm.run_trials(one, n_splits, seed=seed)


def within_person_factor(split: FaceSplit) -> Floats:
    """A closed-form baseline: L that whitens the differences along the training edges."""
    deltas = differences(split.train.features, split.train.edges)
    return np.linalg.inv(np.linalg.cholesky(deltas.T @ deltas))


def recalls(one: SolvedSplit) -> list[float]:
    """Under the Euclidean metric, the learned one and the closed-form baseline."""
    factors = None, one.solution.factor, within_person_factor(one.split)
    return [one.split.scores(factor)[0] for factor in factors]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    trials = run(args.splits, seed=args.seed)
    scores = np.array([recalls(one) for one in trials])
    rows: list[list[object]] = [
        [place, f"{fit.problem.l2:g}", f"{fit.gap:.0e}", fit.certified, *map("{:.3f}".format, row)]
        for place, (fit, row) in enumerate(zip((t.solution for t in trials), scores, strict=True))
    ]
    rows.append(["mean", "", "", "", *map("{:.3f}".format, scores.mean(axis=0))])
    errors = scores.std(axis=0) / np.sqrt(max(len(scores) - 1, 1))
    rows.append(["standard error", "", "", "", *map("{:.3f}".format, errors)])
    header = [
        "Split",
        "l2",
        "Gap",
        "Certified",
        "Euclidean",
        "Max-margin",
        "Within-person whitening",
    ]
    print_table(header, rows)


if __name__ == "__main__":
    main()
