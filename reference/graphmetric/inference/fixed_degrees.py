"""The search where every degree is given: Edmonds's method proposes the network and the cuts.

A linear program needs hundreds of rounds to find the nested blossoms of a large problem. Here it
only gives the multipliers to start from. The proof is the same bound over all pairs.
"""

import numpy as np
from scipy.sparse import csr_array

from graphmetric.arrays import Ints
from graphmetric.inference.augmenting import Matcher, Part
from graphmetric.inference.pricing import price
from graphmetric.inference.program import Program, Rows, crossings
from graphmetric.inference.search import Fixed, Search


class FixedDegreeSearch(Search):
    """For a program whose rows begin with one for each node, and leave no degree unused."""

    def _branch(self, waiting: list[tuple[float, int, Fixed]]) -> None:
        program = self.program
        # All the pairs within this tolerance together take less than a step off the bound.
        tolerance = self.step // program.n_nodes**2
        while (extended := self._match()) is not None:
            priced = price(extended, extended.duals, tolerance)
            self._raise_lower(extended, priced.deficit)
            if self._closed():
                return
            if len(priced.wanted) == 0:
                break
            program.add_pairs(priced.wanted)
        super()._branch(waiting)

    def _match(self) -> Program | None:
        """Offer the best network among the columns, and return the program with its blossoms."""
        program, n = self.program, self.program.n_nodes
        program.show_costs(self.usual_scale)
        if (x := program.solve(self._seconds_left())) is None:
            return None
        self.x = x
        program.absorb_duals(x)
        free, whole = np.flatnonzero(program.low < program.high), program.low.copy()
        forced = np.bincount(program.costs.forced.ravel(), minlength=n)
        matcher = Matcher(program.ends[free], program.reduced[free], program.rhs[:n] - forced)
        for node in range(n):
            while matcher.missing[node]:
                self._seconds_left()
                if not matcher.mend(node):
                    return None
        whole[free] = matcher.taken[: len(free)]
        if not program.holds(whole, 1):
            return None
        self._offer(program.ends[whole > 0])
        blossoms = list(matcher.blossoms())
        if (cuts := _cuts(program, blossoms, free, whole)) is None:
            return None
        duals = np.concatenate([program.duals, [0] * len(blossoms)], dtype=object)
        duals[:n] += np.array([leaf.dual for leaf in matcher.leaves], object)
        duals[len(program.duals) :] = [blossom.dual for blossom in blossoms]
        return program.with_cuts(cuts, duals)


def _cuts(program: Program, blossoms: list[Part], free: Ints, whole: Ints) -> Rows | None:
    """The blossoms' inequalities, or None unless each has the odd total that makes it hold."""
    n, count = program.n_nodes, len(blossoms)
    starts = np.cumsum([0, *(len(blossom.nodes) for blossom in blossoms)])
    nodes = np.concatenate([np.empty(0, np.int64), *(blossom.nodes for blossom in blossoms)])
    sets = csr_array((np.ones_like(nodes), nodes, starts), (count, n + 1))
    sets.sum_duplicates()
    sets.data[:] = 1
    bases = free[[blossom.base >> 1 for blossom in blossoms]]
    rows, columns, _ = crossings(sets, program.ends).T
    teeth = (whole[columns] > 0) != (columns == bases[rows])
    rows, columns = rows[teeth], columns[teeth]
    rhs = 1 - np.bincount(rows, minlength=count)
    if ((sets[:, :n] @ program.rhs[:n] + rhs) % 2).any():
        return None
    return Rows(sets, rhs, np.column_stack([rows, columns, np.full(len(rows), -2)]))
