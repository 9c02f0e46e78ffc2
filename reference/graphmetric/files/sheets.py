"""Excel workbooks and Parquet files, which pandas reads if their engine is installed."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from graphmetric.errors import InputError
from graphmetric.files.opening import FilePath, reading
from graphmetric.text import as_label, listed


def read_sheet(path: FilePath) -> pd.DataFrame:
    """The one sheet of a workbook that holds anything, with no row taken for a header."""
    with _opened(path, "a workbook", "openpyxl") as file:
        sheets = pd.read_excel(
            file, sheet_name=None, header=None, dtype=object, na_filter=False, engine="openpyxl"
        )
    if len(filled := [name for name, sheet in sheets.items() if not sheet.empty]) > 1:
        raise InputError(f"{path} has the sheets {listed(filled)}: save each as a file of its own")
    return sheets[filled[0]] if filled else pd.DataFrame()


def read_parquet(path: FilePath) -> pd.DataFrame:
    """The columns of a Parquet file, after its index if it has one."""
    with _opened(path, "Parquet", "pyarrow") as file:
        frame = pd.read_parquet(file)
    if not frame.index.identical(pd.RangeIndex(len(frame))):
        names = ["" if name is None else name for name in frame.index.names]
        frame = frame.reset_index(names=names, allow_duplicates=True)
    for name, cells in frame.items():
        if cells.dtype == object and not all(map(pd.api.types.is_scalar, cells)):
            raise InputError(f"{path}: column {name!r} holds lists; give each entry a column")
    return frame


def as_text(frame: pd.DataFrame) -> Any:
    """The cells as a text file would hold them, with every float in full."""
    cells = frame.astype(object).to_numpy(na_value="")
    texts = (as_label(cell).strip() for cell in cells.flat)
    return np.fromiter(texts, object, cells.size).reshape(cells.shape)


@contextmanager
def _opened(path: FilePath, kind: str, engine: str) -> Iterator[BinaryIO]:
    failures = ValueError, LookupError, TypeError, NotImplementedError, BadZipFile, ParseError
    try:
        with reading(path, kind, *failures), open(path, "rb") as file:
            yield file
    except ImportError:
        raise InputError(f"to read {path}, run `pip install {engine}`, or save it as CSV") from None
