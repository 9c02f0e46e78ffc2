"""Proofs that are stored without their problem's data, and joined with it when they are needed."""

import tempfile
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from graphmetric.errors import GraphMetricError, InputError
from graphmetric.formulations.problem import Problem
from graphmetric.verifier import verify
from graphmetric.verifier.reader import read_fields
from graphmetric.verifier.statement import state

SUFFIX = ".npz"

STORED_GAP = 1e-9
"""Multipliers are rounded as far as this gap allows, which takes the files to a fraction."""


def strip(certificate: Path, problem: Problem) -> None:
    """Replace a certificate by those of its fields that do not state the problem."""
    stated = state(problem)
    proof = {name: value for name, value in _coarsened(certificate).items() if name not in stated}
    proof["support"] = np.diff(proof["support"], prepend=0)  # which compresses far better
    with certificate.open("wb") as file:
        np.savez_compressed(file, **proof)


def join(path: Path, problem: Problem) -> Path:
    """A whole certificate, verified in exact arithmetic, which lasts until Python exits."""
    from graphmetric.oracle.certificate import write_fields  # which loads the solvers

    with np.load(path, allow_pickle=False) as stored:
        proof = {name: array if array.ndim else array.item() for name, array in stored.items()}
    proof["support"] = proof["support"].cumsum()
    certificate = Path(tempfile.mkdtemp(dir=_folder().name), f"{path.stem}.gmc")
    write_fields(state(problem) | proof, certificate)
    try:
        if verify(certificate, problem).confirmed:
            return certificate
    except InputError:  # as when another column is dropped
        pass
    raise GraphMetricError(
        f"the stored proof of {path.stem} does not hold for the data that was loaded: if that is "
        "scikit-learn's, this version of it has changed the table, so exclude the problem"
    )


def _coarsened(certificate: Path) -> dict[str, Any]:
    """The fields with few bits in each multiplier. The file is overwritten by the trials."""
    from graphmetric.oracle.certificate import write_fields

    fields = read_fields(certificate)
    for bits in range(32, 52, 4):
        multipliers = np.rint(fields["multipliers"] * 2.0**bits) / 2.0**bits
        kept = multipliers > 0
        coarse = {"multipliers": multipliers[kept], "support": fields["support"][kept]}
        write_fields(fields | coarse | {"lower": 0.0}, certificate)
        if (proof := verify(certificate, rtol=STORED_GAP)).certified:
            return fields | coarse | {"lower": proof.lower, "rtol": STORED_GAP}
    return fields


@cache
def _folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="graphmetric-", ignore_cleanup_errors=True)
