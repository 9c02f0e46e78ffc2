"""The reference: each program as a cvxpy model, in a plain function of arrays.

`solve` runs these functions, and `Problem.to_cvxpy` hands them out. Their symbols are the papers'.
"""

from graphmetric.models.erm import complete_erm, incomplete_erm
from graphmetric.models.matching import max_margin_matching, worst_rival

__all__ = ["complete_erm", "incomplete_erm", "max_margin_matching", "worst_rival"]
