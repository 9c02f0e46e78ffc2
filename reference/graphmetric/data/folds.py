"""The one way in which nodes, edges or pairs are split for cross-validation."""

from typing import Any

import numpy as np

from graphmetric.arrays import Ints


def stratified_folds(strata: Any, n_folds: int, rng: np.random.Generator) -> Ints:
    """A random fold, from 0, for each item, so that every fold gets its share of each kind.

    The items are sorted by `strata`, and each run of `n_folds` of them is spread over the folds.
    So the folds' sizes differ by one at most.

    Args:
        strata: A number for each item, such as a node's degree or a pair's label. If they are all
            equal, the split is simply random.
        n_folds: How many folds to make.
        rng: The source of randomness.
    """
    order = np.lexsort([rng.random(len(strata)), strata])
    runs = np.tile(np.arange(n_folds), (-(-len(strata) // n_folds), 1))
    return rng.permuted(runs, axis=1).ravel()[np.argsort(order)]
