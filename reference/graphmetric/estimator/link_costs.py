"""A model's scores as the costs of a b-matching, which reads them one tile at a time."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice, product
from typing import Any

import numpy as np
from scipy import sparse

from graphmetric.arrays import Floats, Ints
from graphmetric.estimator.score import ScoreWeights, some_columns
from graphmetric.estimator.terms import NodeProfiles
from graphmetric.inference.costs import ProductCosts
from graphmetric.numerics.rounding import roundings

TILES_AT_ONCE = 64
"""Counting the paths of some pairs has a fixed cost, and one tile yields only a few pairs."""


class LinkCosts(ProductCosts):
    """The cost of a pair is the threshold less its log-odds."""

    def __init__(self, score: ScoreWeights, profiles: NodeProfiles, threshold: float) -> None:
        known, terms = profiles.paths.known, []
        for first, second in product(np.unique(known), repeat=2):
            proximity = score.proximity(profiles, int(first) + int(second))
            left, right = proximity.factors(offset=-threshold)
            rows, columns = (sparse.diags_array(1.0 * (known == end)) for end in (first, second))
            terms.append((-rows @ left, columns @ right))
            if proximity.words.nnz:
                terms.append((-rows @ proximity.words, columns @ proximity.words))
        super().__init__(terms)
        self._score, self._profiles = score, profiles
        self._path_weights = score.path_weights(profiles)
        self._path_rows = lru_cache(1)(self._paths_from)  # the tiles of a band share their rows
        # A path count is at most n, and comes from two nested sums of at most n positive terms.
        n = profiles.paths.n_remembered
        largest = sum(self._path_weights.values()) * np.sqrt(n)
        self.errors = 2 * self.errors + roundings(2 * n + 20) * largest

    def below(self, prices: Floats, nodes: Ints) -> Iterator[Ints]:
        tiles = super().below(prices, nodes)
        while several := list(islice(tiles, TILES_AT_ONCE)):
            yield np.vstack(several)

    def _pair_costs(self, i: Ints, j: Ints) -> Floats:
        costs, pairs = super()._pair_costs(i, j), np.column_stack([i, j])
        for name, weight in self._path_weights.items():
            costs -= weight * self._profiles.term(name, pairs)
        return costs

    def _tile(self, rows: Ints, columns: Ints) -> Floats:
        tile = super()._tile(rows, columns)
        if self._path_weights:
            tile -= some_columns(self._path_rows(tuple(rows.tolist())), columns)
        return tile

    def _paths_from(self, rows: tuple[int, ...]) -> Any:
        return self._score.path_scores(self._profiles, np.array(rows))
