"""A well-defined answer when the optimum is 0, which many matrices then reach.

    maximise γ over M ⪰ 0   such that   s_k (D_k(M) − 1) + γ ≤ 0 for every pair

The constraints' multipliers add up to 1, so hinges of any greater weight enforce them exactly.
"""

import numpy as np
from scipy.sparse import csr_array

from graphmetric.budget import Budget
from graphmetric.formulations.pair_sets import ListedPairs
from graphmetric.formulations.scan import Block, worst_pairs
from graphmetric.limits import MAX_MODEL_ENTRIES
from graphmetric.solvers.bounds.record import Record
from graphmetric.solvers.space.linear import Rows
from graphmetric.solvers.space.variables import Variables
from graphmetric.solvers.space.whitening import Point
from graphmetric.solvers.working_set.interior import HingeProgram, interior_point

HINGE_WEIGHT = 2.0
TOLERANCE = 1e-10
# Among matrices of equal margin this prefers the one with the shortest edges.
TRACE_COST = 1e-7
MAX_ROUNDS = 30


def widen_margin(record: Record, budget: Budget) -> float | None:
    """Replace the record's point by the one of largest margin. Return that margin if it did."""
    space, point = record.space, record.point
    problem, variables = space.problem, Variables(space)
    edges, size = problem.pairs.edges, max(300, 3 * variables.size)
    if not len(edges):
        return None
    # One edge keeps γ below 1 from the start.
    chosen, margin = edges[:1], 1.0
    for round_number in range(MAX_ROUNDS):

        def shortfall(block: Block, margin: float = margin) -> Block:
            return Block(block.pairs, block.deltas, block.residuals + margin - problem.margin)

        blocks = space.scan(problem.pairs, point, shortfall, reach=1.0)
        new = worst_pairs(blocks, chosen, size, above=-TOLERANCE if round_number else -np.inf)
        if round_number and not len(new) and not budget.stopped:
            return _adopt(record, point, margin)
        chosen = ListedPairs.join([chosen, new])
        if budget.is_spent() or len(chosen) * variables.size > MAX_MODEL_ENTRIES:
            break
        budget.status = f"widening the margin on {len(chosen):,} pairs"
        plain, ones = variables.rows(chosen), np.ones(len(chosen))
        program = HingeProgram(
            Rows(plain.packing, plain.deltas, plain.signs, csr_array(ones[:, None])),
            offsets=-plain.signs,
            weights=HINGE_WEIGHT * ones,
            slope=np.append(TRACE_COST * variables.extend(np.eye(space.width)), -1.0),
            curvature=np.zeros(variables.size + 1),
        )
        start = np.append(variables.pack(space.start()), 0.0)
        x, _ = interior_point(program, start, 1.0, TOLERANCE, budget)
        point, margin = variables.unpack(x), float(x[-1])
        if len(chosen) == problem.n_pairs and not budget.stopped:
            return _adopt(record, point, margin)
    return None


def _adopt(record: Record, point: Point, margin: float) -> float | None:
    record.offer_point(point, wins_ties=True)
    return margin if record.point is point else None
