"""How far above the optimum an objective may be, and still pass."""

from dataclasses import dataclass

from graphmetric.formulations.objective import Objective
from graphmetric.formulations.problem import Problem
from graphmetric.limits import ATOL

ZERO_OPTIMUM_SHARE = 0.01
"""Nothing is relative to an optimum of 0, so there rtol applies to a loss of this size instead,
which is a usual optimum under the paper's weights."""


@dataclass(frozen=True)
class Tolerance:
    """An objective passes up to rtol · optimum + atol above the optimum.

    Attributes:
        loss_only: Whether atol excuses only the loss, and none of the penalty.
    """

    rtol: float
    atol: float
    loss_only: bool

    @classmethod
    def at(cls, optimum: float, problem: Problem, rtol: float, atol: float | None) -> "Tolerance":
        """The tolerance if this is the optimum. The default atol follows the costs."""
        if atol is not None:
            return cls(rtol, atol, loss_only=False)
        room = max(1.0, rtol * ZERO_OPTIMUM_SHARE / ATOL) if optimum == 0 else 1.0
        return cls(rtol, room * problem.negligible_loss, loss_only=problem.has_penalty)

    def around(self, value: float) -> float:
        """How far apart two numbers of about this size may be."""
        return self.rtol * value + self.atol

    def accepts(self, found: Objective, lower: float) -> bool:
        """Whether the objective surely passes, if the optimum is at least `lower`."""
        return self._passes(found.high, found.penalty.high, lower)

    def rejects(self, found: Objective, upper: float) -> bool:
        """Whether the objective surely fails, if the optimum is at most `upper`."""
        return not self._passes(found.low, found.penalty.low, upper)

    def _passes(self, objective: float, penalty: float, optimum: float) -> bool:
        if self.loss_only and penalty > optimum * (1 + self.rtol):
            return False
        return objective <= optimum + self.around(optimum)

    def __str__(self) -> str:
        scope = " on the loss" if self.loss_only else ""
        return f"rtol {self.rtol:g} and atol {self.atol:.3g}{scope}"
