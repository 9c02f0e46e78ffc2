"""Opening a file, so that every failure names it."""

import gzip
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from graphmetric.errors import InputError, TooLargeError

FilePath = str | os.PathLike[str]

MAX_TEXT_CHARACTERS = 1_000_000_000
"""Below this, the cells' strings still fit in the memory of a large machine."""

UNREAD_FORMATS = {
    **dict.fromkeys([".xls", ".xlsm", ".xlsb", ".ods", ".numbers"], "save it as CSV or .xlsx"),
    **dict.fromkeys([".pkl", ".pickle", ".gpickle"], "a pickle can run code; use CSV or .npz"),
    **dict.fromkeys([".gml", ".gexf", ".dot", ".net"], "save the graph as GraphML"),
    **dict.fromkeys([".mat", ".mtx", ".h5", ".feather", ".rds"], "save it as CSV, .npy or .npz"),
    **dict.fromkeys([".zip", ".bz2", ".xz", ".zst", ".tar", ".tgz"], "unpack it first"),
}
OTHER_READ_FORMATS = (".npy", ".npz", ".xlsx", ".parquet", ".graphml", ".xml", ".json")
FORMATS = (*UNREAD_FORMATS, *OTHER_READ_FORMATS)


def ending(path: FilePath) -> str:
    """The file's ending in lower case, such as ".csv"."""
    return Path(path).suffix.lower()


def inner_ending(path: FilePath) -> str:
    """The ending that is left once a .gz file is unpacked."""
    return ending(Path(path).stem if ending(path) == ".gz" else path)


@contextmanager
def reading(path: FilePath, kind: str, needs: str = "") -> Iterator[None]:
    """Turn a library's failure to read `path` as `kind` into an InputError.

    Parsers raise errors of many types for a damaged file. `needs` names an optional package.
    """
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        if needs and isinstance(error, ImportError):
            raise InputError(f"to read {path}, run `pip install {needs}`") from error
        if cause := getattr(error, "strerror", None):
            raise InputError(f"cannot read {path}: {cause}") from error
        raise InputError(f"cannot read {path} as {kind}: {error}") from error


def read_text(path: FilePath, encoding: str) -> str:
    """The text of a file, which may be compressed as .gz. Every line ends in a line feed alone."""
    if (inner := inner_ending(path)) in FORMATS and ending(path) not in OTHER_READ_FORMATS:
        raise InputError(f"cannot read {path}: {UNREAD_FORMATS.get(inner, 'unpack it first')}")
    advice = "save it as UTF-8, or name its encoding, as in --encoding cp1252 or --encoding utf-16"
    opener = gzip.open if ending(path) == ".gz" else open
    with reading(path, "text"), opener(path, "rt", encoding=encoding) as file:
        check_size(path, os.path.getsize(path), MAX_TEXT_CHARACTERS, "characters")
        try:
            text = file.read(MAX_TEXT_CHARACTERS + 1 if opener is gzip.open else -1)
        except UnicodeError as error:
            name = encoding.removesuffix("-sig")
            raise InputError(f"{path} is not {name} text: {advice}") from error
    check_size(path, len(text), MAX_TEXT_CHARACTERS, "characters")
    if text.startswith("%%MatrixMarket"):
        raise InputError(f"cannot read {path}, a Matrix Market file: {UNREAD_FORMATS['.mtx']}")
    if "\0" in text:
        raise InputError(f"{path} holds NUL bytes, so it is not plain text: {advice}")
    return text


def check_size(path: FilePath, size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise TooLargeError(f"{path} is past the limit of {limit:,} {unit}: use .npy")
