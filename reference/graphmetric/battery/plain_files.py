"""The text files that carry a problem to another program, and its answer back.

Both are words and numbers between white space. docs/battery.md describes them.
"""

import os
import re
from pathlib import Path
from typing import Any

import numpy as np

from graphmetric.battery.task import SolverFailure, Task
from graphmetric.files.atomic import atomic_path

PROBLEM_HEADER = "graphmetric-problem 1"
ANSWER_HEADER = "graphmetric-answer 1"
MAX_ANSWER_BYTES = 16_000_000
"""Room for an M of 800 columns, and a stop to a solver that writes without end."""

# Stricter than float(), which reads 1_0 as ten. C libraries print NaN as -nan or nan(ind) too.
NUMBER = re.compile(
    r"([-+]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?|inf(?:inity)?|nan))(?:\(ind\))?"
)


def write_problem(task: Task, path: str | os.PathLike[str]) -> None:
    """Write a task, with digits enough to read every float back exactly."""
    n, q = task.features.shape
    header = [
        PROBLEM_HEADER,
        f"nodes {n}",
        f"features {q}",
        f"pairs {len(task.pairs)}",
        f"margin {task.margin!r}",
        f"l2 {task.l2!r}",
        f"diagonal {task.diagonal:d}",
        f"node_thresholds {task.node_thresholds:d}",
        "kept " + " ".join(f"{kept:d}" for kept in np.isin(range(q), task.kept_columns).tolist()),
    ]
    rows = zip(task.pairs.tolist(), task.signs.tolist(), task.weights.tolist(), strict=True)
    with atomic_path(path) as draft, draft.open("w", encoding="ascii", newline="\n") as file:
        file.writelines(f"{line}\n" for line in header)
        file.writelines(" ".join(map(repr, row.tolist())) + "\n" for row in task.features)
        file.writelines(f"{i} {j} {sign:.0f} {weight!r}\n" for (i, j), sign, weight in rows)


def read_answer(path: Path, task: Task) -> dict[str, Any]:
    """The "metric" or "factor" in an answer file, and its "objective" if it claims one."""
    if not path.is_file():
        raise _unreadable("the solver wrote no answer file")
    try:
        with path.open("rb") as file:
            content = file.read(MAX_ANSWER_BYTES + 1)
    except OSError as error:
        raise _unreadable(f"cannot read the answer file: {error.strerror}") from error
    if len(content) > MAX_ANSWER_BYTES:
        raise _unreadable(f"the answer file is past the limit of {MAX_ANSWER_BYTES:,} bytes")
    words = content.decode("utf-8-sig", "replace").lower().replace(",", " ").split()

    answer: dict[str, Any] = {}
    if words[:1] == ANSWER_HEADER.split()[:1]:
        if words[:2] != ANSWER_HEADER.split():
            raise _unreadable("the answer file's version is not 1")
        del words[:2]
    if words[:1] == ["objective"] and len(words) > 1:
        answer["objective"] = _number(words[1])
        del words[:2]
    form = words.pop(0) if words[:1] in (["metric"], ["factor"]) else "metric"
    values, q = np.array([_number(word) for word in words]), task.problem.n_features

    if form == "factor" and len(values) and len(values) % q == 0:
        return {**answer, form: values.reshape(-1, q)}
    if form == "metric" and len(values) == q * q:
        return {**answer, form: values.reshape(q, q)}
    if form == "metric" and len(values) == q and task.diagonal:
        return {**answer, form: np.diag(values)}
    wanted = f"rows of {q}" if form == "factor" else f"{q * q}" + f" or {q}" * task.diagonal
    raise _unreadable(f"the answer file holds {len(values):,} numbers; the {form} needs {wanted}")


def _number(word: str) -> float:
    if not (match := NUMBER.fullmatch(word)):
        raise _unreadable(f"the answer file holds {word[:30]!a} where a number belongs")
    return float(match[1])


def _unreadable(reason: str) -> SolverFailure:
    return SolverFailure("unreadable", reason)
