"""How far from the optima a solver ended, seed by seed, and the file that keeps it."""

import hashlib
import json
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from graphmetric.battery.documents import VERSION, read_document
from graphmetric.battery.selection import Case
from graphmetric.errors import InputError
from graphmetric.files.atomic import atomic_path
from graphmetric.formulations.problem import Problem
from graphmetric.limits import CHECK_RTOL, gap_is_met
from graphmetric.text import listed, note
from graphmetric.verifier.statement import fingerprint, state

FORMAT = "graphmetric-battery-baseline"
RECORD_ANEW = "record it anew (with --record, or pytest's --graphmetric-record)"


class Recorded(NamedTuple):
    """One problem's digest, and the excess of the solver's answer for each seed."""

    digest: str
    excesses: tuple[float, ...]


@dataclass(frozen=True, repr=False)
class Baseline:
    """What `record_baseline` found, for `run` to compare with. It belongs in your repository.

    A later run takes the same seeds, and compares each problem's excesses (see `Outcome`), of which
    those below rtol count as equal:

    - An answer that is infeasible or missing fails on any seed. For single precision, `psd_tol` is
      at least 1e-4 and a claimed objective is ignored.
    - Each problem gets a p-value from SciPy's exact, one-sided `mannwhitneyu`, unless all its old
      and new excesses lie within 5% of one another.
    - The run fails if the p-values combine to 0.001 or less by Fisher's method, which sees many
      problems get a little worse, or by Tippett's, which sees one get much worse. So a single
      problem takes at least 7 seeds, and more than 184 problems take more than 10.
    - Tippett's method takes a problem's p-value from `fisher_exact` instead, if that is lower: for
      the number of answers that are ten times worse than any of its baseline.
    - A solver that ignores the seed fails on any rise of more than 5%. If other problems have
      fallen too, as another platform's rounding makes them, by a fifth as much in the sum of the
      logarithms, then rises of less than tenfold are judged together by `wilcoxon`.

    A run may take any of the problems, and refuses one that is missing or has changed, or whose
    bounds were wide and have moved. Recording keeps the other problems, replaces a damaged
    baseline, and overwrites no other kind of file.

    Attributes:
        problems: By name, each problem's `digest` and its `excesses`, one for each seed.
    """

    problems: Mapping[str, Recorded]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a line for each problem. Other problems that the file holds stay as they are."""
        problems = {**_held_by(Path(path)), **self.problems}
        lines = [
            f" {json.dumps(name)}: {json.dumps(problems[name]._asdict())}"
            for name in sorted(problems)
        ]
        opening = f'{{"format": "{FORMAT}", "version": {VERSION}, "problems": {{\n'
        with atomic_path(path) as draft:
            draft.write_text(opening + ",\n".join(lines) + "\n}}\n", "ascii", newline="\n")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Baseline":
        """Read what `save` wrote."""
        if not os.path.exists(path):
            raise InputError(f"there is no baseline {path}: {RECORD_ANEW}")
        problems = read_document(path, FORMAT).get("problems")
        if not isinstance(problems, dict) or not all(map(_is_recorded, problems.values())):
            raise InputError(
                f"{path} is damaged: each problem needs a digest and a list of excesses"
            )
        return cls({n: Recorded(p["digest"], tuple(p["excesses"])) for n, p in problems.items()})

    def require_same_problems(self, cases: list[Case]) -> None:
        """Refuse cases that were not recorded, or whose problems or bounds have changed since."""
        if missing := [case.name for case in cases if case.name not in self.problems]:
            raise InputError(f"the baseline does not hold {listed(missing)}: {RECORD_ANEW}")
        if changed := [c.name for c in cases if case_digest(c) != self.problems[c.name].digest]:
            raise InputError(
                f"the baseline was recorded before {listed(changed)} changed: {RECORD_ANEW}"
            )

    def __repr__(self) -> str:
        return f"Baseline({len(self.problems)} problems)"


def digest(problem: Problem) -> str:
    """A short hash of the problem, the same on every platform.

    Fields that are 0 or empty are left out, so that a later option cannot change it.
    """
    marks = fingerprint(stated := state(problem))
    used = sorted(
        (name, mark) for name, mark in marks.items() if mark and np.size(stated.get(name, 0))
    )
    return hashlib.sha256(repr(used).encode()).hexdigest()[:12]


def case_digest(case: Case) -> str:
    """Excesses are measured from the lower bound, so one that is not yet the optimum counts too."""
    is_tight = gap_is_met(case.lower, case.upper, CHECK_RTOL, case.problem.negligible_loss)
    return digest(case.problem) + ("" if is_tight else f" from {case.lower!r}")


def require_replaceable(path: str | os.PathLike[str]) -> None:
    """Refuse to record over a file that is neither empty nor a baseline, however damaged."""
    content = Path(path).read_bytes() if os.path.isfile(path) else b""
    # Without its zero bytes, UTF-16 reads like ASCII.
    if content.strip() and FORMAT.encode() not in content.replace(b"\0", b""):
        raise InputError(f"{path} is not a baseline, so it is not overwritten: name another file")


def _held_by(path: Path) -> Mapping[str, Recorded]:
    require_replaceable(path)
    try:
        return Baseline.load(path).problems if path.is_file() and path.stat().st_size else {}
    except InputError as error:
        note("%s; it is replaced", error)
        return {}


def _is_recorded(entry: Any) -> bool:
    match entry:
        case {"digest": str(), "excesses": [*excesses]}:
            return all(type(x) in (int, float) and 0 <= x < math.inf for x in excesses)
    return False
