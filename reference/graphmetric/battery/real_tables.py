"""The tables that scikit-learn bundles, as makers of graphs that link the rows of one class.

None of the data is stored here. Each step rounds in the same way on every platform.
"""

import math

import numpy as np

from graphmetric.arrays import Floats, Ints
from graphmetric.battery.draws import Draws
from graphmetric.battery.graphs import Maker
from graphmetric.data.graph import Graph

STEPS_PER_UNIT = 1024
"""Multiples of 1/this, and their differences, are exact in single precision."""


def table(name: str) -> Maker:
    """n rows of "wine", "breast_cancer", "digits" or "diabetes", with standardised columns.

    Where q leaves some columns out, they are those with the most zeros: the digits' border.
    """

    def make(draws: Draws, n: int, q: int) -> Graph:
        features, labels = _load(name)
        rows = np.sort(draws.order(len(features))[:n])
        columns = np.sort(np.argsort((features == 0).sum(axis=0), kind="stable")[:q])
        standardised = [_standardised(features[rows, column]) for column in columns]
        return Graph.from_labels(np.column_stack(standardised), labels[rows])

    return make


def _load(name: str) -> tuple[Floats, Ints]:
    from sklearn import datasets  # which takes a second

    if name != "diabetes":
        return getattr(datasets, f"load_{name}")(return_X_y=True)
    features, progression = datasets.load_diabetes(return_X_y=True, scaled=False)
    return features, np.digitize(progression, [100, 200])  # about a third of the rows in each


def _standardised(column: Floats) -> Floats:
    centred = column - math.fsum(column) / len(column)
    deviation = math.sqrt(math.fsum(centred * centred) / len(column))
    return np.rint(centred / deviation * STEPS_PER_UNIT) / STEPS_PER_UNIT
