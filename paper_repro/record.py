"""An experiment's numbers: computed a step at a time, stored as JSON, and read back to draw."""

import json
import platform
import sys
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from graphmetric import InputError
from graphmetric.files.atomic import atomic_path

FORMAT = 1
LIBRARIES = ("graphmetric", "numpy", "scipy", "scikit-learn", "cvxpy", "scs", "clarabel")

Row = dict[str, Any]
"""One step's arguments, its seed among them, and its results, as plain JSON values."""


def installed_versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}


@dataclass(frozen=True)
class ExperimentRecord:
    """Everything that a figure is drawn from.

    Attributes:
        changed: The settings that differ from those of the mode.
        steps: For each step function, by name, a row for each call.
    """

    experiment: str
    mode: str
    seed: int
    settings: dict[str, Any]
    changed: list[str] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=installed_versions)
    steps: dict[str, list[Row]] = field(default_factory=dict)

    def rows(self, step: str, **wanted: Any) -> list[Row]:
        """The rows of a step that hold the wanted values."""
        return [row for row in self.steps.get(step, []) if _holds(row, wanted)]

    def row(self, step: str, **wanted: Any) -> Row:
        """The only such row."""
        (row,) = self.rows(step, **wanted)
        return row

    def column(self, step: str, key: str, **wanted: Any) -> np.ndarray:
        """One entry of each such row."""
        return np.array([row[key] for row in self.rows(step, **wanted)])

    def columns(self, step: str, *keys: str, **wanted: Any) -> list[np.ndarray]:
        return [self.column(step, key, **wanted) for key in keys]

    def write(self, path: Path) -> None:
        # One row a line keeps the file both short and readable in a diff.
        head = {"format": FORMAT} | asdict(self) | {"steps": None}
        lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in head.items()][:-1]
        steps = [
            f"{json.dumps(step)}: [\n" + ",\n".join(map(json.dumps, rows)) + "\n]"
            for step, rows in self.steps.items()
        ]
        lines.append('"steps": {\n' + ",\n".join(steps) + "\n}")
        with atomic_path(path) as draft:
            draft.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")

    @classmethod
    def read(cls, path: Path) -> "ExperimentRecord":
        try:
            fields = json.loads(path.read_bytes())
            if (found := fields.pop("format")) != FORMAT:
                raise ValueError(f"it has format {found!r}, and this version reads {FORMAT}")
            return cls(**fields)
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from None
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise InputError(f"{path} is not a file of numbers from paper_repro: {error}") from None


class ExperimentRun:
    """Computes an experiment's steps into a record, and keeps each one as soon as it finishes.

    A step is a function whose result depends only on its arguments. So a row of an interrupted
    run can be reused whenever its arguments, and the libraries' versions, are the same.
    """

    def __init__(self, record: ExperimentRecord, progress_file: Path | None = None) -> None:
        self.record = record
        self.seed = record.seed
        self.reused = 0
        self._file = progress_file
        self._kept = ExperimentRecord(record.experiment, record.mode, record.seed, record.settings)
        if progress_file is not None and progress_file.exists():
            earlier = ExperimentRecord.read(progress_file)
            if earlier.versions == record.versions:
                self._kept.steps.update(earlier.steps)

    def each(self, step: Callable[..., Row], cases: Iterable[Row], **shared: Any) -> list[Row]:
        """Call `step(**case, **shared)` for each case, with a progress bar."""
        label = f"{self.record.experiment}: {step.__name__.replace('_', ' ')}"
        hidden = self._file is None or not sys.stderr.isatty()
        bar = tqdm(list(cases), label, unit="step", leave=False, disable=hidden)
        return [self.once(step, **case, **shared) for case in bar]

    def once(self, step: Callable[..., Row], **arguments: Any) -> Row:
        """Call `step(**arguments)`, unless an interrupted run already has."""
        arguments = _plain(arguments, exact=True)
        if found := self._kept.rows(step.__name__, **arguments):
            row = found[0]
            self.reused += 1
        else:
            row = _plain(step(**arguments), exact=False) | arguments
            self._kept.steps.setdefault(step.__name__, []).append(row)
            if self._file is not None:
                self._kept.write(self._file)
        self.record.steps.setdefault(step.__name__, []).append(row)
        return row


def _holds(row: Row, wanted: Row) -> bool:
    return all(key in row and row[key] == value for key, value in wanted.items())


def _plain(value: Any, exact: bool) -> Any:
    """JSON values. Unless `exact`, arrays keep six digits. Lone numbers, like bounds, keep all."""

    def convert(array: np.ndarray) -> Any:
        if exact or array.ndim == 0 or array.dtype.kind != "f":
            return array.tolist()
        return np.char.mod("%.6g", array).astype(float).tolist()

    return json.loads(json.dumps(value, default=convert, allow_nan=False))
