"""The test of whether a solver has got worse than its baseline.

Each problem gets the p-value of a one-sided, exact Mann–Whitney test between its old and new
excesses. Fisher's combination of those sees many problems get a little worse, and Tippett's sees
a single one get much worse. Ranks need no model of how a solver's errors are spread.
"""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

LEVEL = 0.001
"""Of each combination. So at most 1 run in 500 is a false alarm, which leaves room for a
baseline whose seeds happened to be lucky."""

SEEDS = 10
"""Enough to see a single problem get worse among 184."""

LEAST_CHANGE = 1.05
"""Excesses within this ratio of one another differ by rounding, as between two platforms."""

SUSPECT = 0.05
"""In a run that has got worse, the problems with a p-value below this are named."""

Samples = Mapping[str, Sequence[float]]


@dataclass(frozen=True)
class Comparison:
    """The result of the test.

    Attributes:
        fisher, tippett: The two combined p-values.
        worse: The problems to blame, each with its own p-value. Empty if the solver is no worse.
    """

    fisher: float
    tippett: float
    worse: Mapping[str, float]

    def __str__(self) -> str:
        return (
            f"Mann–Whitney tests give p = {self.fisher:.2g} by Fisher's method and "
            f"{self.tippett:.2g} by Tippett's; {LEVEL:g} or less fails."
        )


def compare(old: Samples, new: Samples) -> Comparison:
    """Test each problem of `new` against the same problem of `old`."""
    from scipy import stats

    own = {
        name: float(stats.mannwhitneyu(now, old[name], method="exact", alternative="greater")[1])
        for name, now in new.items()
        # Old and new enter this choice alike, so it leaves the level of the test as it is.
        if max(*now, *old[name]) > LEAST_CHANGE * min(*now, *old[name])
    }
    if not own:
        return Comparison(1.0, 1.0, {})
    with np.errstate(divide="ignore"):
        fisher, tippett = (
            float(stats.combine_pvalues(list(own.values()), method).pvalue)
            for method in ("fisher", "tippett")
        )
    if min(fisher, tippett) > LEVEL:
        return Comparison(fisher, tippett, {})
    limit = max(SUSPECT if fisher <= LEVEL else LEVEL, min(own.values()))
    return Comparison(fisher, tippett, {name: p for name, p in own.items() if p <= limit})


def least_seeds(n_problems: int) -> int:
    """The fewest seeds with which Tippett's method can notice one problem among so many."""
    return next(n for n in count(1) if n_problems / math.comb(2 * n, n) <= LEVEL)


def seed_of(name: str, repeat: int) -> int:
    """A positive 32-bit integer. Problems share no seeds, so their tests are independent."""
    digest = hashlib.sha256(f"{name!a} {repeat}".encode()).digest()
    return 1 + int.from_bytes(digest[:8]) % (2**31 - 2)
