"""The protocol for the Olivetti faces: learn a metric on 30 people, and link the other 10.

Each person has 10 images, so the true network is a union of cliques and b = 9. The features are
principal components of unit variance. They and l2 are chosen on the training people alone.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

import graphmetric as gm
from graphmetric.arrays import Floats, Ints
from graphmetric.networks import Network

B = 9
N_PEOPLE = 40
N_TEST_PEOPLE = 10
N_COMPONENTS = 30
"""The slides train on 300 images, 10 a person, in 30 principal components."""

N_FOLDS = 3
"""So that each fold leaves out 10 people, as the test does."""

L2_GRID = (30.0, 300.0, 3000.0)
RTOL = 1e-6
VALIDATION_RTOL = 1e-2
"""Validation only ranks the values of l2, which differ tenfold."""


@dataclass(frozen=True)
class FaceSplit:
    """Two networks of different people, in the principal components of the first.

    Attributes:
        components: (q, 4096) rows, which take a centred image to its features.
    """

    train: gm.Graph
    test: gm.Graph
    components: Floats

    def predict(self, factor: Floats | None = None) -> tuple[Network, Floats]:
        """The test people's b-matching under LᵀL or the Euclidean metric, and their distances."""
        distances = gm.distance_matrix(self.test.features, factor=factor)
        return gm.b_matching(distances, B), distances

    def scores(self, factor: Floats | None = None) -> tuple[float, float]:
        """Recall and the structure-sensitive AUC on the test people."""
        network, distances = self.predict(factor)
        return gm.recall(self.test, network), gm.structure_roc(self.test, network, distances).auc


@dataclass(frozen=True)
class SolvedSplit:
    """One split, and the program that was solved on its training people."""

    split: FaceSplit
    solution: gm.Solution


def split_people(faces: Floats, person: Ints, train: Ints, test: Ints) -> FaceSplit:
    """The networks of these two sets of people."""
    pixels = faces.reshape(len(faces), -1)
    seen, unseen = np.isin(person, train), np.isin(person, test)
    centred = pixels - pixels[seen].mean(axis=0)
    # There are far fewer images than pixels, so the Gram matrix is the small one.
    values, vectors = eigh(centred[seen] @ centred[seen].T)
    weights = (vectors[:, -N_COMPONENTS:] / values[-N_COMPONENTS:]).T[::-1]
    components = np.sqrt(seen.sum()) * weights @ centred[seen]
    first, second = (
        gm.Graph.from_labels(centred[rows] @ components.T, person[rows]) for rows in (seen, unseen)
    )
    return FaceSplit(first, second, components)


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
) -> SolvedSplit:
    """Draw the test people, choose l2 without them, and solve."""
    test, train = np.split(rng.permutation(N_PEOPLE), [N_TEST_PEOPLE])
    split = split_people(faces, person, train, test)
    problem = gm.max_margin_matching(split.train, choose_l2(faces, person, train, grid))
    return SolvedSplit(split, gm.solve(problem, rtol))
