"""Writing a solution as a certificate, in the format that docs/certificates.md describes."""

import hashlib
import json
import os
from typing import Any

import numpy as np

from graphmetric.arrays import Floats, Ints
from graphmetric.data.pairs import pair_ranks
from graphmetric.files.atomic import atomic_path
from graphmetric.formulations.pair_sets import AllPairs
from graphmetric.formulations.problem import Problem, require_problem
from graphmetric.solvers.solution import Solution
from graphmetric.verifier.reader import ARRAYS, FIELDS, SIGNATURE, VERSION, check_size
from graphmetric.verifier.statement import state


def write_certificate(solution: Solution, path: str | os.PathLike[str]) -> None:
    """Write the problem and the proof of both bounds to a file that `verify` can check.

    The same solution always gives the same bytes. The file holds the features of every node that
    occurs in a pair, so share it only where the data may go.

    Raises:
        TooLargeError: If the problem is past the verifier's limits.
    """
    problem, thresholds = solution.problem, solution.thresholds
    require_problem(problem, "write_certificate")
    check_certifiable(problem)
    fields = state(problem)
    support, multipliers = _multipliers(solution)
    factor, lift = solution.factor, solution.dual.lift
    if problem.diagonal:
        # Only each column's length matters, so its entries can be packed into a few rows.
        factor, lift = factor.sum(axis=0), np.sort(np.abs(lift), axis=0)
        lift = lift[lift.any(axis=1)]
    fields.update(
        lower=float(solution.lower),
        upper=float(solution.upper),
        rtol=float(solution.rtol),
        factor=factor,
        thresholds=[] if thresholds is None else thresholds[problem.used_nodes],
        support=support,
        multipliers=multipliers,
        lift=lift if problem.l2 else [],
    )
    write_fields(fields, path)


def check_certifiable(problem: Problem) -> None:
    """Refuse a problem that is past the verifier's limits, before time is spent on solving it."""
    check_size(problem.n_pairs, len(problem.used_nodes), problem.n_features, problem.diagonal)


def write_fields(fields: dict[str, Any], path: str | os.PathLike[str]) -> None:
    """Write the header's fields and the arrays as they are."""
    arrays = {name: np.ravel(np.asarray(fields[name], dtype)) for name, dtype in ARRAYS.items()}
    header = {name: fields[name] for name in FIELDS}
    header["lengths"] = {name: len(array) for name, array in arrays.items()}
    parts: list[Any] = [SIGNATURE + VERSION, json.dumps(header).encode() + b"\n", *arrays.values()]
    digest = hashlib.sha256()
    with atomic_path(path) as draft, draft.open("wb") as file:
        for part in parts:
            digest.update(part)
            file.write(part)
        file.write(digest.digest())


def _multipliers(solution: Solution) -> tuple[Ints, Floats]:
    """The places in the problem's list of the pairs with α > 0, ascending, and their α/w."""
    ranks, fractions = [np.empty(0, dtype=np.int64)], [np.empty(0)]
    for pairs, values in solution.dual.multipliers():
        ranks.append(pair_ranks(pairs.nodes)[values != 0])
        fractions.append(values[values != 0])
    places = np.concatenate(ranks)
    if not isinstance(listed := solution.problem.pairs, AllPairs):
        places = pair_ranks(listed.nodes).searchsorted(places)
    order = np.argsort(places, kind="stable")
    return places[order], np.concatenate(fractions)[order]
