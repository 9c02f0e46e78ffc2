"""The text files that carry a problem to another program, and its answer back.

Both are words and numbers between white space. docs/formats.md describes them.
"""

import os
from pathlib import Path
from typing import Any

import numpy as np

from graphmetric.battery.answers import parse_answer
from graphmetric.battery.task import SolverFailure, Task
from graphmetric.errors import InputError
from graphmetric.files.atomic import atomic_path

PROBLEM_FORMAT = "graphmetric-problem"
MAX_ANSWER_BYTES = 16_000_000
"""Room for an M of 800 columns, and a stop to a solver that writes without end."""


def write_problem(task: Task, path: str | os.PathLike[str]) -> None:
    """Write a task, with digits enough to read every float back exactly.

    The version is 1 wherever that can state the task, so that programs written for it read on.
    """
    n, q = task.features.shape
    header = [
        f"{PROBLEM_FORMAT} {2 if task.variants else 1}",
        f"nodes {n}",
        f"features {q}",
        f"pairs {len(task.pairs)}",
        f"margin {task.margin!r}",
        f"l2 {task.l2!r}",
        f"diagonal {task.diagonal:d}",
        f"node_thresholds {task.node_thresholds:d}",
        "kept " + " ".join(f"{kept:d}" for kept in np.isin(range(q), task.kept_columns).tolist()),
    ]
    if task.variants:
        header += [
            f"triplets {len(task.triplets)}",
            f"pulled {len(task.pulled)}",
            f"pull {task.pull!r}",
            f"trace {task.trace!r}",
            f"squared_hinge {task.loss == 'squared_hinge':d}",
            f"learn_threshold {task.learn_threshold:d}",
        ]
    rows = task.triplets if len(task.triplets) else np.c_[task.pairs, task.signs.astype(np.int64)]
    weighted = zip(rows.tolist(), task.weights.tolist(), strict=True)
    with atomic_path(path) as draft, draft.open("w", encoding="ascii", newline="\n") as file:
        file.writelines(f"{line}\n" for line in header)
        file.writelines(" ".join(map(repr, row.tolist())) + "\n" for row in task.features)
        file.writelines(f"{i} {j} {third} {weight!r}\n" for (i, j, third), weight in weighted)
        file.writelines(f"{i} {j}\n" for i, j in task.pulled.tolist())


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
    try:
        text = content.decode("utf-8-sig", "replace")
        return parse_answer(text, task.problem.n_features, task.diagonal)
    except InputError as error:
        raise _unreadable(str(error)) from None


def _unreadable(reason: str) -> SolverFailure:
    return SolverFailure("unreadable", reason)
