"""The test of whether a solver has got worse than its baseline.

Each problem gets the p-value of a one-sided, exact Mann–Whitney test between its old and new
excesses. Fisher's combination of those sees many problems get a little worse, and Tippett's sees
a single one get much worse. Ranks need no model of how a solver's errors are spread. But they make
little of a solver that now diverges on some seeds only, so Tippett's method also counts those.
"""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

LEVEL = 0.001
"""Of each of the three tests. So at most 3 runs in 1,000 are false alarms, which leaves room for a
baseline whose seeds happened to be lucky."""

SEEDS = 10
"""Enough to see a single problem get worse among 184."""

RUNS, MOST_SEEDS = 120, 40
"""A few problems share this many runs, since 10 seeds of a single one miss even a halved number
of iterations."""

LEAST_CHANGE = 1.05
"""Excesses within this ratio of one another differ by rounding, as between two platforms."""

LARGEST_DRIFT = 10
"""Rounding or luck may send a solver down another path, but should not cost it a digit."""

MOST_LOPSIDED = 5
"""Rounding favours neither direction, so its rises add up to fewer than this many of its falls."""

SUSPECT = 0.05
"""In a run that has got worse, the problems with a p-value below this are named."""

Samples = Mapping[str, Sequence[float]]


@dataclass(frozen=True)
class Comparison:
    """The result of the test.

    Attributes:
        fisher, tippett: The two combined p-values.
        worse: The problems to blame, each with its p-value. Empty if the solver is no worse.
    """

    fisher: float
    tippett: float
    worse: Mapping[str, float]

    def __str__(self) -> str:
        return (
            f"Rank tests give p = {self.fisher:.2g} by Fisher's method and "
            f"{self.tippett:.2g} by Tippett's; {LEVEL:g} or less fails."
        )


def compare(old: Samples, new: Samples) -> Comparison:
    """Test each problem of `new` against the same problem of `old`. Excesses must be positive."""
    from scipy import stats

    # Old and new enter this choice alike, so it leaves the level of the test as it is.
    moved = [n for n in new if max(*new[n], *old[n]) > LEAST_CHANGE * min(*new[n], *old[n])]
    drifts = _drifts(old, new, moved)
    tests: dict[tuple[str, ...], float] = {
        (name,): stats.mannwhitneyu(
            new[name], old[name], method="exact", alternative="greater"
        ).pvalue
        for name in moved
        if name not in drifts
    }
    if drifts:
        risen = tuple(name for name in drifts if drifts[name] > 0)
        tests[risen] = stats.wilcoxon(list(drifts.values()), alternative="greater").pvalue
    if not tests:
        return Comparison(1.0, 1.0, {})
    with np.errstate(divide="ignore"):
        fisher = float(stats.combine_pvalues(list(tests.values()), "fisher").pvalue)
        for name in set(moved).difference(drifts):
            tests[name,] = min(tests[name,], _p_of_outliers(old[name], new[name]))
        tippett = float(stats.combine_pvalues(list(tests.values()), "tippett").pvalue)
    if min(fisher, tippett) > LEVEL:
        return Comparison(fisher, tippett, {})
    limit = max(SUSPECT if fisher <= LEVEL else LEVEL, min(tests.values()))
    worse = {name: float(p) for names, p in tests.items() if p <= limit for name in names}
    return Comparison(fisher, tippett, worse)


def _p_of_outliers(old: Sequence[float], new: Sequence[float]) -> float:
    """The chance that the largest excesses are all new, counting only those that are far larger."""
    from scipy import stats

    count = sum(excess > LARGEST_DRIFT * max(old) for excess in new)
    table = [[count, len(new) - count], [0, len(old)]]
    return float(stats.fisher_exact(table, alternative="greater").pvalue)


def _drifts(old: Samples, new: Samples, names: list[str]) -> dict[str, float]:
    """The log ratios of the problems that ignore the seed, if these have moved both ways alike.

    That is what another platform's rounding does to a deterministic solver. Its repeats are then
    one draw and not many, so those problems share a single signed-rank test.
    """
    fixed = [name for name in names if len(set(old[name])) == len(set(new[name])) == 1]
    changes = {name: math.log(new[name][0]) - math.log(old[name][0]) for name in fixed}
    drifts = {name: change for name, change in changes.items() if change < math.log(LARGEST_DRIFT)}
    rises = sum(change for change in drifts.values() if change > 0)
    falls = -sum(change for change in drifts.values() if change < 0)
    return drifts if rises < MOST_LOPSIDED * falls else {}


def usual_seeds(n_problems: int) -> int:
    """How many seeds a baseline of so many problems gets by default."""
    return max(SEEDS, least_seeds(n_problems), min(MOST_SEEDS, RUNS // n_problems))


def least_seeds(n_problems: int) -> int:
    """The fewest seeds with which Tippett's method can notice one problem among so many."""
    return next(n for n in count(1) if n_problems / math.comb(2 * n, n) <= LEVEL)


def seed_of(name: str, repeat: int) -> int:
    """A positive 32-bit integer. Problems share no seeds, so their tests are independent."""
    digest = hashlib.sha256(f"{name!a} {repeat}".encode()).digest()
    return 1 + int.from_bytes(digest[:8]) % (2**31 - 2)
