"""The rank rule, which is part of the definition of ERM with a full M and l2 = 0.

A column that depends on others up to rounding is independent in exact arithmetic, and a huge M
could fit the rounding. So the program is defined on the columns that this rule keeps:

    Centre the columns over the nodes that occur in the problem's pairs. From left to right, drop
    a column when its distance from the span of those kept is at most 1e-9 of its length.
"""

import numpy as np

from graphmetric.arrays import Floats, Ints, row_blocks
from graphmetric.limits import RANK_TOLERANCE
from graphmetric.numerics.linalg import unit_triangle
from graphmetric.threads import map_blocks

DOUBTFUL = 1e-6


def independent_columns(features: Floats, nodes: Ints) -> Ints:
    """The columns that the rule keeps, judged on these rows."""
    q = features.shape[1]
    # Subtracting a row first is exact under a large offset, and makes constant columns 0.
    origin = features[nodes[0]]
    sums = map_blocks(
        lambda rows: (features[nodes[rows]] - origin).sum(axis=0),
        row_blocks(len(nodes), q),
        len(nodes) * q,
    )
    mean = sum(sums) / len(nodes)
    triangle, _ = unit_triangle(lambda rows: features[nodes[rows]] - origin - mean, len(nodes), q)
    if len(nodes) > q and np.linalg.svd(triangle, compute_uv=False)[-1] > DOUBTFUL:
        return np.arange(q)

    kept: list[int] = []
    basis = np.zeros((len(triangle), len(triangle)))
    for column, rest in enumerate(triangle.T):
        for _ in range(2):  # the second projection removes the first one's rounding
            rest = rest - basis.T @ (basis @ rest)
        if (distance := np.linalg.norm(rest)) > RANK_TOLERANCE and len(kept) < len(nodes) - 1:
            basis[len(kept)] = rest / distance
            kept.append(column)
    # Rounding moves a distance by about 1e-16 times the condition of the columns before it.
    if kept and np.linalg.cond(triangle[:, kept]) > 1 / DOUBTFUL:
        return _exactly(features[nodes])
    return np.array(kept, dtype=np.int64)


def _exactly(features: Floats) -> Ints:
    from graphmetric.verifier.proof import as_points
    from graphmetric.verifier.rank import centred_gram, squared_distance

    gram, kept = centred_gram(as_points(features).x), np.empty(0, dtype=np.int64)
    for column in range(features.shape[1]):
        if (
            len(kept) < len(features) - 1
            and squared_distance(gram, kept, column) > RANK_TOLERANCE**2
        ):
            kept = np.append(kept, column)
    return kept
