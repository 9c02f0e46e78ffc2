"""File arguments. Their types let one check protect the inputs of every command."""

import argparse
import os
from collections.abc import Iterable, Iterator

from graphmetric.errors import InputError
from graphmetric.files.writing import MATRIX_ENDINGS, check_table_name


class InputPath(str):
    """The argparse type of a file that is read."""


class OutputPath(str):
    """The argparse type of a file that is written."""


class TablePath(OutputPath):
    """The same, for a table."""

    other_endings: tuple[str, ...] = ()


class MatrixPath(TablePath):
    """The same, for a matrix."""

    other_endings = MATRIX_ENDINGS


def check_outputs(args: argparse.Namespace) -> None:
    """Refuse, before any work, an output that cannot be written or would replace another file."""
    values = list(_flattened(vars(args).values()))
    taken = [
        (os.fspath(path), "input") for path in values if isinstance(path, InputPath | os.PathLike)
    ]
    for path in (value for value in values if isinstance(value, OutputPath)):
        for other, role in taken:
            if _same_file(path, other):
                raise InputError(f"cannot write {path}: that would overwrite the {role} {other}")
        if isinstance(path, TablePath):
            check_table_name(path, path.other_endings)
        folder = os.path.dirname(os.path.realpath(path))
        if not os.path.basename(path) or (os.path.exists(path) and not os.path.isfile(path)):
            raise InputError(f"cannot write {path}: it is not the name of a regular file")
        if not os.path.isdir(folder):
            raise InputError(f"cannot write {path}: the folder {folder} does not exist")
        if not os.access(folder, os.W_OK):
            raise InputError(f"cannot write {path}: the folder {folder} is not writable")
        taken.append((path, "other output"))


def _flattened(values: Iterable[object]) -> Iterator[object]:
    for value in values:
        yield from _flattened(value) if isinstance(value, list) else [value]


def _same_file(first: str, second: str) -> bool:
    if os.path.exists(first) and os.path.exists(second):
        return os.path.samefile(first, second)
    return os.path.realpath(first) == os.path.realpath(second)
