"""Several solvers' saved reports, side by side on the problems that they share."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from graphmetric.arrays import Floats, as_number
from graphmetric.battery.documents import read_document
from graphmetric.battery.reports import REPORT_FORMAT
from graphmetric.errors import InputError
from graphmetric.files.opening import FilePath
from graphmetric.oracle.tolerance import ZERO_OPTIMUM_SHARE
from graphmetric.text import counted, listed, note, shown

Reports = Mapping[str, FilePath] | Sequence[FilePath]

SHORTEST_SECONDS = 1e-6
"""A shorter time is below what a clock resolves, and 0 has no ratio."""


@dataclass(frozen=True)
class Standings:
    """Tables with a row for each solver and a column for each problem.

    Attributes:
        gaps: As in the reports; infinite if the answer is infeasible or missing.
        seconds: The solver's time; infinite unless the answer is within `rtol`.
    """

    solvers: list[str]
    problems: list[str]
    rtol: float
    gaps: Floats
    seconds: Floats

    @property
    def ratios(self) -> Floats:
        """Dolan and Moré's: each time over the shortest for its problem, or else infinite."""
        solved, ratios = np.isfinite(self.seconds), np.full(self.seconds.shape, np.inf)
        return np.divide(self.seconds, self.seconds.min(axis=0), out=ratios, where=solved)

    def __str__(self) -> str:
        width = max(map(len, ["solver", *self.solvers]))
        row = f"{{:<{width}}}{{:>8}}{{:>9}}{{:>12}}{{:>11}}".format
        lines = [row("solver", "solved", "fastest", "median gap", "no answer")]
        for solver, gaps, ratios in zip(self.solvers, self.gaps, self.ratios, strict=True):
            counts = np.isfinite(ratios).sum(), (ratios == 1).sum()
            lines.append(row(solver, *counts, f"{np.median(gaps):.1e}", np.isinf(gaps).sum()))
        problems = counted(len(self.problems), "problem")
        return "\n".join([*lines, f"Of {problems}; solved means within rtol {self.rtol:g}."])


def read_standings(reports: Reports, rtol: float | None = None) -> Standings:
    """Judge saved reports at one tolerance, which by default is the loosest that they used."""
    found = {name: _read(path) for name, path in _named(reports).items()}
    every = dict.fromkeys(problem for rows in found.values() for problem in rows)
    problems = [name for name in every if all(name in rows for rows in found.values())]
    if not problems:
        raise InputError("the reports have no problem in common")
    if left_out := [name for name in every if name not in problems]:
        note(
            "%s left out, as some report lacks them: %s",
            counted(len(left_out), "problem"),
            listed(left_out),
        )
    table = [[rows[name] for name in problems] for rows in found.values()]
    for name, column in zip(problems, zip(*table, strict=True), strict=True):
        if max(row["lower"] for row in column) > min(row["upper"] for row in column):
            raise InputError(
                f"{shown(name)} is not one problem: its optimum differs between reports"
            )
    if rtol is None:
        rtol = max(row["rtol"] for rows in table for row in rows)
    rtol = as_number(rtol, "rtol", high=1)
    gaps = np.array([[_gap(row) for row in rows] for rows in table])
    seconds = np.array([[row["seconds"] for row in rows] for rows in table]).clip(SHORTEST_SECONDS)
    solved = np.array([[_is_solved(row, rtol) for row in rows] for rows in table])
    return Standings(list(found), problems, rtol, gaps, np.where(solved, seconds, np.inf))


def _named(reports: Reports) -> Mapping[str, FilePath]:
    """Reports by their solvers' names: the files' stems if those differ, or else their paths."""
    if isinstance(reports, str | os.PathLike):
        reports = [reports]
    if not reports:
        raise InputError("name one or more reports")
    if isinstance(reports, Mapping):
        return {str(name): path for name, path in reports.items()}
    stems = {Path(path).stem: path for path in reports}
    return stems if len(stems) == len(reports) else {os.fspath(path): path for path in reports}


def _read(path: FilePath) -> dict[str, dict[str, Any]]:
    rows = read_document(path, REPORT_FORMAT).get("problems")
    if not isinstance(rows, list) or not all(map(_is_row, rows)):
        raise InputError(f"{path} is damaged: a problem lacks its name, status or numbers")
    return {row["name"]: row for row in rows}


def _is_row(row: Any) -> bool:
    match row:
        case {"name": str(), "status": str(), "gap": None | float() | int()}:
            numbers = [row.get(key) for key in ("lower", "upper", "seconds", "rtol")]
            return all(isinstance(number, float | int) and number >= 0 for number in numbers)
    return False


def _gap(row: dict[str, Any]) -> float:
    return np.inf if row["gap"] is None or row["status"] == "infeasible" else max(row["gap"], 0.0)


def _is_solved(row: dict[str, Any], rtol: float) -> bool:
    """The verdict if it settles the matter at this rtol, or else the proved gap."""
    if row["status"] == "optimal" and row["rtol"] <= rtol:
        return True
    if row["status"] == "suboptimal" and row["rtol"] >= rtol:
        return False
    if isinstance(excess := row.get("excess"), float) and row["status"] != "infeasible":
        return excess <= rtol
    # Older reports hold only the gap, which is relative to the objective.
    return _gap(row) <= (rtol / (1 + rtol) if row["lower"] else rtol * ZERO_OPTIMUM_SHARE)
