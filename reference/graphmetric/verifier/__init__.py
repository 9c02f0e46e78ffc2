"""The exact verifier. Its proofs use nothing of graphmetric but its errors and limits.

Read it in this order: `reader` (what a file may say), `rows` (the terms of the loss), `exact` (the
arithmetic), `proof` (the bounds), `residuals` (which rows cost anything), `rank` (the dropped
columns), `statement` (whether it is the user's problem) and `report` (what the user is told).
"""

from graphmetric.verifier.report import Verification, verify

__all__ = ["Verification", "verify"]
