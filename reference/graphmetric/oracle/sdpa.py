"""Any problem in SDPA sparse format, and the way back from a solver's answer to M.

The format states:   minimise cᵀx   subject to   Σ_v x_v F_v − F_0 ⪰ 0,   with block-diagonal F.

x holds the entries of N (its upper triangle by rows, or its diagonal), then any learned thresholds,
then a hinge ξ_k for each row, then, if l2 > 0, a bound t_e for each entry of N, and last, for the
squared hinge, a bound u_k for each row. Here M = S N S, where S scales each column by a power of
two. The blocks are:

    N ⪰ 0
    ξ_k ≥ r_k  and, for the plain hinge,  ξ_k ≥ 0,        as one diagonal block
    [[t_e, a_e N_e], [a_e N_e, 1]] ⪰ 0 for each entry,    where Σ (a_e N_e)² = (l2/2) ‖M‖²_F
    [[u_k, ξ_k], [ξ_k, 1]] ⪰ 0 for each row,              for the squared hinge

and cᵀx = ⟨C, M⟩ + Σ w_k ξ_k + Σ t_e, with u_k for ξ_k if the hinge is squared. So the file's
optimum is the problem's.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from graphmetric.arrays import Floats, Ints
from graphmetric.errors import InputError, TooLargeError
from graphmetric.files.atomic import atomic_path
from graphmetric.files.opening import FilePath
from graphmetric.formulations.problem import Problem, require_problem
from graphmetric.numerics.distances import differences

MAX_COEFFICIENTS = 50_000_000
"""About 2 GB of text, which is far more than the solvers that read it can take."""

SDPA_ANSWER = re.compile(r"^xVec\s*=\s*\{([^}]*)\}", re.MULTILINE)


def write_sdpa(problem: Problem, path: FilePath) -> None:
    """Write a problem for CSDP, SDPA, MOSEK and the like. The usual ending is .dat-s.

    The limit is 50 million coefficients. CSDP factorises a dense matrix with a row for each pair,
    so it suits a few thousand pairs.
    """
    layout = _Layout(problem)
    n_rows, side = len(layout.listed), len(layout.columns)
    blocks = [-side if problem.diagonal else side, -n_rows * (1 if problem.is_squared else 2)]
    blocks += [2] * (layout.n_variables - layout.first_bound)
    header = [
        '" graphmetric-sdpa 1: the first variables are the entries of N, with M = S N S',
        '" graphmetric export --solution turns an answer back into M',
        layout.n_variables,
        len(blocks),
        " ".join(map(str, blocks)),
        " ".join(map(repr, _costs(problem, layout).tolist())),
    ]
    with atomic_path(path) as draft, draft.open("w", encoding="ascii", newline="\n") as file:
        file.writelines(f"{line}\n" for line in header)
        for part in _coefficients(problem, layout):
            *places, values = np.broadcast_arrays(*map(np.atleast_1d, part))
            lines = zip(
                *(column[values != 0].tolist() for column in (*places, values)), strict=True
            )
            file.writelines(f"{v + 1} {b + 1} {i + 1} {j + 1} {x!r}\n" for v, b, i, j, x in lines)


def metric_from_sdpa(problem: Problem, x: Any) -> Floats:
    """M, in the user's units, from the vector x that solves the exported problem."""
    layout, x = _Layout(problem), np.asarray(x, dtype=np.float64)
    if x.shape != (layout.n_variables,):
        raise InputError(
            f"the solution has {x.size:,} variables, but this problem's export has "
            f"{layout.n_variables:,}: give the same data and options as for the export"
        )
    metric = np.zeros((problem.n_features, problem.n_features))
    rows, columns = layout.columns[layout.rows], layout.columns[layout.cols]
    metric[rows, columns] = metric[columns, rows] = x[: len(rows)] * layout.entry_scales
    return metric


def read_sdpa_solution(problem: Problem, path: FilePath) -> Floats:
    """M from CSDP's solution file, whose first line is x, or from SDPA's, which names it xVec.

    SDPA prints four digits unless its parameter file sets `xPrint` to `%+.16e`.
    """
    try:
        text = Path(path).read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    line = match[1] if (match := SDPA_ANSWER.search(text)) else text.partition("\n")[0]
    try:
        x = np.array(line.replace(",", " ").split(), dtype=np.float64)
    except ValueError:
        raise InputError(
            f"{path} is not a solution from CSDP or SDPA: it starts with {line[:30]!r}"
        ) from None
    return metric_from_sdpa(problem, x)


class _Layout:
    """Which variable is which. It follows from the problem alone."""

    def __init__(self, problem: Problem) -> None:
        require_problem(problem, "the SDPA export")
        # With only constant columns, one of them stands in: a block cannot be empty.
        self.columns = problem.kept_columns if len(problem.kept_columns) else np.arange(1)
        side = len(self.columns)
        self.rows, self.cols = np.diag_indices(side) if problem.diagonal else np.triu_indices(side)
        if (
            size := problem.n_rows * (len(self.rows) + (7 if problem.is_squared else 5))
        ) > MAX_COEFFICIENTS:
            raise TooLargeError(
                f"the SDPA file would hold {size:,} coefficients, past the limit of "
                f"{MAX_COEFFICIENTS:,}: take a sample of the pairs or the triplets"
            )
        self.listed = problem.rows.listed()
        # Columns get a spread near 1, unless that would make the penalty's coefficients large.
        spreads = np.ptp(problem.features[problem.used_nodes][:, self.columns], axis=0)
        least = max(problem.l2**0.25, problem.trace**0.5)
        scales = np.ldexp(1.0, -np.frexp(np.maximum(spreads, least))[1])
        self.entry_scales = scales[self.rows] * scales[self.cols]
        self.occurrences = np.where(self.rows == self.cols, 1.0, 2.0)
        self.free_nodes = (
            _free_thresholds(self.listed.nodes, problem.n_nodes)
            if problem.has_node_thresholds
            else np.arange(0)
        )
        self.first_loss = len(self.rows) + len(self.free_nodes) + problem.learn_threshold
        self.first_bound = self.first_loss + len(self.listed)
        self.first_square = self.first_bound + (len(self.rows) if problem.l2 else 0)
        self.n_variables = self.first_square + (len(self.listed) if problem.is_squared else 0)


def _free_thresholds(pairs: Ints, n: int) -> Ints:
    """All nodes but the first of each bipartite component, whose θ is fixed at 0.

    There, raising θ on one side and lowering it on the other changes nothing, and solvers need
    the F_v to be independent. A component is bipartite if its double cover falls apart.
    """
    cover = coo_array(
        (np.ones(pairs.size), (pairs.ravel(), pairs[:, ::-1].ravel() + n)), (2 * n,) * 2
    )
    left, right = connected_components(cover, directed=False)[1].reshape(2, n)
    firsts = np.unique(np.minimum(left, right), return_index=True)[1]
    return np.setdiff1d(np.arange(n), firsts[left[firsts] != right[firsts]])


def _costs(problem: Problem, layout: _Layout) -> Floats:
    """c."""
    linear = problem.trace * np.eye(len(layout.columns))
    if problem.pull:
        deltas = differences(problem.features[:, layout.columns], problem.rows.edges.nodes)
        linear += problem.pull * deltas.T @ deltas
    costs, weights = np.zeros(layout.n_variables), problem.weights(layout.listed)
    on_entries = linear[layout.rows, layout.cols] * layout.occurrences * layout.entry_scales
    costs[: len(on_entries)] = on_entries
    costs[layout.first_bound : layout.first_square] = 1.0
    costs[layout.first_square if problem.is_squared else layout.first_loss :][: len(weights)] = (
        weights
    )
    return costs


def _coefficients(problem: Problem, layout: _Layout) -> Iterator[tuple[Any, ...]]:
    """Runs of (variable, block, row, column, value), counted from 0, with variable −1 for F_0."""
    terms, rows, cols, occurrences = (
        layout.listed.terms,
        layout.rows,
        layout.cols,
        layout.occurrences,
    )
    k, entries = np.arange(len(layout.listed)), np.arange(len(rows))
    deltas = differences(problem.features[:, layout.columns], terms.pairs.nodes)
    signs = terms.on_rows(terms.pairs.signs)  # 0 for a triplet, which has no threshold

    yield -1, 1, k, k, problem.margin - (0 if problem.n_thresholds else signs)
    yield entries, 0, rows, cols, 1.0
    for entry, size in enumerate(occurrences * layout.entry_scales):
        products = terms.pairs.signs * size * deltas[:, rows[entry]] * deltas[:, cols[entry]]
        yield entry, 1, k, k, -terms.on_rows(products)
    if problem.learn_threshold:
        yield len(rows), 1, k, k, signs
    for ends in layout.listed.nodes.T:
        thresholds = len(rows) + layout.free_nodes.searchsorted(ends)
        yield thresholds, 1, k, k, signs * np.isin(ends, layout.free_nodes)
    yield layout.first_loss + k, 1, k, k, 1.0
    if problem.is_squared:
        blocks = 2 + layout.first_square - layout.first_bound + k
        yield -1, blocks, 1, 1, -1.0
        yield layout.first_loss + k, blocks, 0, 1, 1.0
        yield layout.first_square + k, blocks, 0, 0, 1.0
    else:
        yield layout.first_loss + k, 1, k + len(k), k + len(k), 1.0
    if problem.l2:
        yield -1, 2 + entries, 1, 1, -1.0
        yield (
            entries,
            2 + entries,
            0,
            1,
            np.sqrt(problem.l2 / 2 * occurrences) * layout.entry_scales,
        )
        yield layout.first_bound + entries, 2 + entries, 0, 0, 1.0
