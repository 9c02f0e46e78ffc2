"""The reference: each program as a cvxpy model, in a plain function of arrays.

`solve` runs these functions, and `Problem.to_cvxpy` hands them out. Their symbols are the papers'.
"""

from graphmetric.models.erm import complete_erm, incomplete_erm
from graphmetric.models.matching import max_margin_matching, worst_rival
from graphmetric.models.triplets import lmnn, spml, triplet_erm

__all__ = [
    "complete_erm",
    "incomplete_erm",
    "lmnn",
    "max_margin_matching",
    "spml",
    "triplet_erm",
    "worst_rival",
]
