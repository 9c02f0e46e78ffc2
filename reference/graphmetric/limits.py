"""The tolerances that define an answer, and the sizes past which input is refused."""

RTOL = 1e-8
"""The default relative gap of `solve`."""

CHECK_RTOL = 1e-6
"""The default for other people's answers: conic solvers reach it, and the usual slips do not."""

ATOL = 1e-12
"""A loss below this, under weights that make a mean, is rounding. See `Problem.negligible_loss`."""

RANK_TOLERANCE = 1e-9
"""A centred column is dropped if this close, for its length, to the span of those before it."""

MAX_FEATURE_ENTRIES = 2_000_000_000
"""Numbers in a table of features: 16 GB of floats."""

MAX_FEATURES = 2_000
"""Columns in one problem: the solvers factorise q × q matrices."""

MAX_ALL_PAIRS = 2_000_000_000
"""Pairs or triplets that a pass may visit when a problem takes all: the pairs of 63,000 nodes."""

MAX_TRIPLET_NODES = 1 << 21
"""Nodes of a problem on triplets, so that three of them fit one integer."""

WEIGHT_RANGE = 1e-100, 1e30
"""A row's weight must lie between these, or be 0, so that no product overflows or underflows."""

MAX_LISTED_PAIRS = 200_000_000
"""Pairs, edges or triplets that are stored one by one."""

MAX_MODEL_ENTRIES = 200_000_000
"""Coefficients in one cvxpy model: rows times entries of M."""

FEATURE_RANGE = 1e50
"""A column's spread must lie between 1/this and this, or be 0: the penalty takes fourth powers."""

L2_RANGE = 1e100
"""l2 and trace must lie between 1/this and this, or be 0, to multiply those fourth powers."""

MAX_MARGIN = 1e12
"""Past this, the threshold of 1 would be lost in the margin's rounding."""

BLOCK_ENTRIES = 1 << 17
"""Numbers in one block of a pass, chosen to stay in the cache."""


def gap_is_met(lower: float, upper: float, rtol: float, atol: float = 0.0) -> bool:
    """The one test of whether two bounds meet, once `atol` is taken off the upper one."""
    return bool(upper - atol - lower <= rtol * (upper - atol) < float("inf"))
