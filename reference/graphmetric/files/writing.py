"""Writing tables in which users' text stays text."""

import re
import sys
from functools import partial
from typing import TYPE_CHECKING

from graphmetric.errors import InputError
from graphmetric.files.atomic import atomic_path
from graphmetric.files.opening import FORMATS, FilePath, ending, inner_ending

if TYPE_CHECKING:
    import pandas as pd

# A plain number such as -7 is no formula. Leading apostrophes count, to keep guarding one-to-one.
FORMULA = re.compile(r"(?![-+]?\d+(?:\.\d+)?\Z)'*(?:\s*[-=+@]|[\t\r])")

MATRIX_ENDINGS = (".npy", ".npz", ".json")
DOCUMENTS = (".html", ".md", ".tex", ".pdf", ".png", ".svg", ".docx", ".jsonl", ".yaml", ".db")


def names_another_format(path: FilePath) -> bool:
    """Whether a file of this name would be taken for something other than plain text."""
    return inner_ending(path) in (*FORMATS, *DOCUMENTS)


def check_table_name(path: FilePath, others: tuple[str, ...] = ()) -> None:
    """Refuse to write CSV under the ending of another format. `others` are those on offer."""
    if names_another_format(path) and ending(path) not in others:
        endings = " or ".join((".csv", ".tsv", *others))
        raise InputError(f"cannot write {path} in that format: end its name with {endings}")


def guarded(cell: object) -> object:
    """The cell, behind an apostrophe if a spreadsheet would run it."""
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell


def unguarded(cell: str) -> str:
    """The inverse of `guarded`."""
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell[1:]) else cell


def write_table(frame: "pd.DataFrame", path: FilePath | None = None, *, missing: str = "") -> None:
    """Write a frame's columns as CSV, or as TSV if the path ends so; by default to standard output.

    Text that starts with =, +, - or @ gets a leading apostrophe, which our readers of pairs take
    off again. Floats are written in full, and NaN as `missing`.
    """
    safe = frame.rename(columns=guarded)
    for place, kind in enumerate(frame.dtypes):
        if kind.kind not in "biuf":
            cells = frame.iloc[:, place].astype(object)
            safe.isetitem(place, cells.map({cell: guarded(cell) for cell in cells.unique()}.get))
    write = partial(safe.to_csv, index=False, lineterminator="\n", na_rep=missing)
    if path is None:
        write(sys.stdout)
        return
    check_table_name(path)
    with atomic_path(path) as draft:
        write(draft, sep="\t" if inner_ending(path) == ".tsv" else ",")
