"""Max-margin b-matching on the Olivetti faces: learn on 30 people, and link the other 10.

Each person has 10 images, so the true network is a union of cliques and b = 9. The features are
principal components of unit variance. They and l2 are chosen on the training people alone.
"""

import argparse
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg import eigh

import graphmetric as gm
from benchmarks.timing import print_table
from graphmetric.arrays import Floats, Ints
from graphmetric.data.datasets import load_olivetti, same_label_edges
from graphmetric.inference.evaluation import recall, structure_roc
from graphmetric.inference.network import Network
from graphmetric.learning.distances import distance_matrix
from graphmetric.numerics.distances import differences

B = 9
N_PEOPLE = 40
N_TEST_PEOPLE = 10
N_COMPONENTS = 30
N_FOLDS = 3
L2_GRID = (30.0, 300.0, 3000.0)
RTOL = 1e-6
VALIDATION_RTOL = 1e-2


@dataclass(frozen=True)
class Split:
    """Two networks of different people, in the principal components of the first.

    Attributes:
        components: (q, 4096) rows, which take a centred image to its features.
    """

    train: gm.Graph
    test: gm.Graph
    components: Floats

    def predict(self, factor: Floats | None = None) -> tuple[Network, Floats]:
        """The test people's b-matching under LᵀL or the Euclidean metric, and their distances."""
        distances = distance_matrix(self.test.features, factor)
        return gm.b_matching(distances, B), distances

    def scores(self, factor: Floats | None = None) -> tuple[float, float]:
        """Recall and the structure-sensitive AUC on the test people."""
        network, distances = self.predict(factor)
        return recall(self.test, network), structure_roc(self.test, network, distances).auc


@dataclass(frozen=True)
class Trial:
    """One split, and the program that was solved on its training people."""

    split: Split
    solution: gm.Solution


def split_people(faces: Floats, person: Ints, train: Ints, test: Ints) -> Split:
    """The networks of these two sets of people."""
    pixels = faces.reshape(len(faces), -1)
    seen, unseen = np.isin(person, train), np.isin(person, test)
    centred = pixels - pixels[seen].mean(axis=0)
    # There are far fewer images than pixels, so the Gram matrix is the small one.
    values, vectors = eigh(centred[seen] @ centred[seen].T)
    weights = (vectors[:, -N_COMPONENTS:] / values[-N_COMPONENTS:]).T[::-1]
    components = np.sqrt(seen.sum()) * weights @ centred[seen]
    first, second = (
        gm.Graph(centred[rows] @ components.T, same_label_edges(person[rows]))
        for rows in (seen, unseen)
    )
    return Split(first, second, components)


def choose_l2(faces: Floats, person: Ints, people: Ints, grid: tuple[float, ...]) -> float:
    """The l2 with the best recall when each third of these people is left out in turn."""
    if len(grid) == 1:
        return grid[0]
    totals = np.zeros(len(grid))
    for fold in np.array_split(people, N_FOLDS):
        split = split_people(faces, person, np.setdiff1d(people, fold), fold)
        for place, l2 in enumerate(grid):
            solution = gm.solve(gm.max_margin_matching(split.train, l2), VALIDATION_RTOL)
            totals[place] += split.scores(solution.factor)[0]
    return grid[int(totals.argmax())]


def trial(
    faces: Floats,
    person: Ints,
    _: object,
    rng: np.random.Generator,
    *,
    grid: tuple[float, ...] = L2_GRID,
    rtol: float = RTOL,
) -> Trial:
    """Draw the test people, choose l2 without them, and solve."""
    test, train = np.split(rng.permutation(N_PEOPLE), [N_TEST_PEOPLE])
    split = split_people(faces, person, train, test)
    problem = gm.max_margin_matching(split.train, choose_l2(faces, person, train, grid))
    return Trial(split, gm.solve(problem, rtol))


def run(
    n_splits: int = 10, *, grid: tuple[float, ...] = L2_GRID, rtol: float = RTOL, seed: int = 0
) -> list[Trial]:
    """The whole protocol. A grid of one value skips the validation."""
    one = partial(trial, *load_olivetti(), grid=grid, rtol=rtol)
    return gm.run_trials(one, n_splits, seed=seed)


def within_person_factor(split: Split) -> Floats:
    """A closed-form baseline: L that whitens the differences along the training edges."""
    deltas = differences(split.train.features, split.train.edges)
    return np.linalg.inv(np.linalg.cholesky(deltas.T @ deltas))


def recalls(one: Trial) -> list[float]:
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
