"""`graphmetric lessons`: write the lessons as Jupyter notebooks."""

import argparse
import os
from pathlib import Path

from graphmetric.cli import status
from graphmetric.errors import InputError
from graphmetric.files.atomic import atomic_path

EXAMPLE = "graphmetric lessons course --answers"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", metavar="DIR", help="where to write them; a file that is there is never replaced"
    )
    parser.add_argument(
        "--answers", action="store_true", help="also write the teacher's copy, in DIR/answers"
    )


def run(args: argparse.Namespace) -> int:
    import nbformat

    from graphmetric.lessons import SOURCES, student_notebook, teacher_notebook

    copies = {Path(args.folder): student_notebook}
    if args.answers:
        copies[Path(args.folder, "answers")] = teacher_notebook
    for folder in copies:
        _make_folder(folder)
    for folder, notebook in copies.items():
        for source in SOURCES:
            path = folder / f"{source.stem}.ipynb"
            if os.path.lexists(path):
                print(f"Kept {path}, which exists. For a fresh copy, rename it and run this again.")
                continue
            with atomic_path(path) as draft:
                nbformat.write(notebook(source), draft)
            print(f"Wrote {path}")
    print("Open them with `jupyter lab`, which `pip install jupyterlab` provides.")
    return status.PROVED


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}") from error
