"""Writing a solution as a certificate, in the format that docs/formats.md describes."""

import hashlib
import json
import os
from typing import Any

import numpy as np

from graphmetric.arrays import Floats, Ints
from graphmetric.files.atomic import atomic_path
from graphmetric.formulations.problem import Problem, require_problem
from graphmetric.formulations.rows import ListedRows
from graphmetric.formulations.triplet_sets import AllTriplets, ListedTriplets
from graphmetric.solvers.solution import Solution
from graphmetric.verifier.reader import ARRAYS, FIELDS, NEW_IN_VERSION_2, SIGNATURE, check_size
from graphmetric.verifier.statement import state


def write_certificate(solution: Solution, path: str | os.PathLike[str]) -> None:
    """Write the problem and the proof of both bounds to a file that `verify` can check.

    The same solution always gives the same bytes. The file holds the features of every node that
    occurs in a row, so share it only where the data may go.

    Raises:
        TooLargeError: If the problem is past the verifier's limits.
    """
    problem = solution.problem
    require_problem(problem, "write_certificate")
    check_certifiable(problem)
    fields = state(problem)
    support, multipliers = _multipliers(solution, fields["version"])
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
        thresholds=_thresholds(solution),
        support=support,
        multipliers=multipliers,
        lift=lift if problem.l2 else [],
    )
    write_fields(fields, path)


def check_certifiable(problem: Problem) -> None:
    """Refuse a problem that is past the verifier's limits, before time is spent on solving it."""
    rows, n_nodes = problem.rows, len(problem.used_nodes)
    if isinstance(rows, AllTriplets):
        n_pairs, n_triplets = n_nodes * (n_nodes - 1), len(rows)
    elif isinstance(rows, ListedTriplets):
        n_pairs, n_triplets = 2 * len(rows), len(rows)
    else:
        n_pairs, n_triplets = len(rows), 0
    check_size(n_pairs, n_triplets, n_nodes, problem.n_features, problem.diagonal)


def write_fields(fields: dict[str, Any], path: str | os.PathLike[str]) -> None:
    """Write the header's fields and the arrays as they are."""
    absent = NEW_IN_VERSION_2 if fields["version"] == 1 else ()
    arrays = {
        name: np.ravel(np.asarray(fields[name], dtype))
        for name, dtype in ARRAYS.items()
        if name not in absent
    }
    header = {name: fields[name] for name in FIELDS if name not in absent}
    header["lengths"] = {name: len(array) for name, array in arrays.items()}
    first = SIGNATURE + b"%d\n" % fields["version"]
    parts: list[Any] = [first, json.dumps(header).encode() + b"\n", *arrays.values()]
    digest = hashlib.sha256()
    with atomic_path(path) as draft, draft.open("wb") as file:
        for part in parts:
            digest.update(part)
            file.write(part)
        file.write(digest.digest())


def _thresholds(solution: Solution) -> Any:
    """Those that the program learns."""
    if solution.problem.learn_threshold:
        return [solution.threshold]
    return [] if solution.thresholds is None else solution.thresholds[solution.problem.used_nodes]


def _multipliers(solution: Solution, version: int) -> tuple[Ints, Floats]:
    """The places in the problem's list of the rows with α > 0, ascending, and a number for each.

    That is α/w in version 1. In version 2 it is α over the class's weight, so that rows with
    different counts can have exactly the same α.
    """
    whole = solution.problem.rows
    found, numbers = [np.empty(0, dtype=np.int64)], [np.empty(0)]
    for rows, fractions in solution.dual.multipliers():
        places = whole.places_of(rows)
        units = whole.counts[places] if version == 1 and isinstance(whole, ListedRows) else 1.0
        found.append(places[fractions != 0])
        numbers.append((rows.counts / units * fractions)[fractions != 0])
    order = np.argsort(support := np.concatenate(found), kind="stable")
    return support[order], np.concatenate(numbers)[order]
