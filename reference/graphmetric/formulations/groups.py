"""Free directions: those in which no edge has any length.

M can grow along them at no cost, so every non-edge that has some length there is satisfied for
free, and its multiplier must be exactly 0. No solver returns exact zeros. So such pairs are set
aside beforehand: the nodes fall into groups, and only pairs within a group are solved for.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from graphmetric.arrays import Bools, Floats, Ints
from graphmetric.numerics.rounding import as_integers, central_row, project

SAME_PLACE = 1e-11
"""Nodes this close along a free direction, for its spread, differ only by rounding."""


@dataclass(frozen=True)
class Groups:
    """Nodes that coincide along the free directions.

    Attributes:
        labels: Each node's group.
        directions: The free directions, as columns.
        separator: Rows for L that put any two groups at least 1 apart.
    """

    labels: Ints
    directions: Floats
    separator: Floats

    def are_within(self, rows: Ints) -> Bools:
        """Which pairs or triplets lie in one group. A triplet's first two nodes always do."""
        return self.labels[rows[:, 0]] == self.labels[rows[:, -1]]

    def span_at_most(self, features: Floats, active: Ints, rank: int) -> bool:
        """Whether, in exact arithmetic, differences within groups lie in the `active` columns
        and span at most `rank` dimensions there."""
        leaders = np.unique(self.labels, return_index=True)[1][self.labels]
        varies = features != features[leaders]
        if not np.isin(np.flatnonzero(varies.any(axis=0)), active).all():
            return False
        rows = np.flatnonzero(varies.any(axis=1))
        if min(len(rows), len(active)) <= rank:
            return True
        from flint import fmpz_mat

        integers = as_integers(features[:, active])
        return bool(fmpz_mat((integers[rows] - integers[leaders[rows]]).tolist()).rank() <= rank)


def find_groups(features: Floats, edges: Ints, directions: Floats) -> Groups:
    """Group the nodes by their place along these (q, f) free directions."""
    from scipy.spatial import KDTree

    n = len(features)
    links = coo_array((np.ones(len(edges), dtype=bool), tuple(edges.T)), shape=(n, n))
    components = connected_components(links, directed=False)[1]
    leaders = np.unique(components, return_index=True)[1]
    places = project(features[leaders], central_row(features), directions)[0]
    spreads = np.ptp(places, axis=0)
    spreads[spreads == 0] = np.inf
    places = places / spreads

    # Places that differ also differ along a line of irrational slopes, where sorting finds them.
    along = places @ np.sin(np.arange(1, places.shape[1] + 1))
    order = np.argsort(along, kind="stable")
    starts = np.diff(along[order], prepend=-np.inf) > SAME_PLACE
    labels = np.empty(len(leaders), dtype=np.int64)
    labels[order] = np.cumsum(starts) - 1
    centres = places[order[starts]]
    closest = KDTree(centres).query(centres, k=2)[0][:, 1].min()
    return Groups(labels[components], directions, (directions / spreads).T / closest)
