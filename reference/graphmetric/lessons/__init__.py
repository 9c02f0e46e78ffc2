"""The lessons, from which the notebooks and the site's pages are both made.

Each is a file in jupytext's Markdown format. An exercise is three kinds of cell, in this order:
one tagged "exercise" for the student to complete, those tagged "answer", and one tagged "check".
"""

from pathlib import Path

import jupytext
from nbformat import NotebookNode

SOURCES = sorted(Path(__file__).parent.glob("*.md"))
KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def read_lesson(source: Path) -> NotebookNode:
    """A lesson with all its cells, each of which has a list of tags."""
    notebook = jupytext.read(source, fmt={"extension": ".md", "split_at_heading": True})
    notebook.metadata = {"kernelspec": KERNEL}
    for cell in notebook.cells:
        cell.metadata = {"tags": cell.metadata.get("tags", [])}
    return notebook


def student_notebook(source: Path) -> NotebookNode:
    """A lesson with its exercises left to do."""
    notebook = _without("answer", source)
    for cell in notebook.cells:
        if "check" in cell.metadata.tags:
            # A check fails until its exercise is done. With this tag, "Run All" goes on past it.
            cell.metadata.tags.append("raises-exception")
    return notebook


def teacher_notebook(source: Path) -> NotebookNode:
    """A lesson with the answers in place of the cells to complete."""
    return _without("exercise", source)


def _without(tag: str, source: Path) -> NotebookNode:
    notebook = read_lesson(source)
    notebook.cells = [cell for cell in notebook.cells if tag not in cell.metadata.tags]
    return notebook
