"""MkDocs hook: run each lesson for the outputs on its page, and offer it as a notebook."""

from base64 import b64decode
from functools import cache
from html import escape
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page
from nbclient import NotebookClient
from nbformat import NotebookNode

from graphmetric.lessons import SOURCES, read_lesson, student_notebook

SOURCE_OF_PAGE = {f"lessons/{source.name}": source for source in SOURCES}


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    source = SOURCE_OF_PAGE.get(page.file.src_uri)
    if source is None:
        return markdown

    def publish(name: str, content: str | bytes) -> str:
        files.append(File.generated(config, f"lessons/{name}", content=content))
        return name

    def shown_output(output: NotebookNode, name: str) -> str:
        data = output.get("data", {"text/plain": output.get("text")})
        if "image/png" in data:
            picture = publish(f"{name}.png", b64decode(data["image/png"]))
            return f"![The picture that this code draws]({picture})"
        html = data.get("text/html") or f"<pre>{escape(data['text/plain'])}</pre>"
        return f'<div class="output">{html}</div>'

    def shown_cell(cell: NotebookNode) -> str:
        if cell.cell_type == "markdown":
            return cell.source
        if "listing" in cell.metadata.tags:
            outputs = [fenced(output.text) for output in cell.outputs]
        else:
            name = f"{source.stem}-{cell.execution_count}"
            outputs = [shown_output(made, f"{name}-{k}") for k, made in enumerate(cell.outputs)]
        return "\n\n".join([fenced(cell.source), *outputs])

    parts = []
    for is_answer, cells in groupby(run(source, markdown), lambda c: "answer" in c.metadata.tags):
        text = "\n\n".join(map(shown_cell, cells))
        parts.append(folded(text) if is_answer else text)
    title, body = "\n\n".join(parts).split("\n", 1)
    download = publish(f"{source.stem}.ipynb", nbformat.writes(student_notebook(source)))
    return f'{title}\n\n[Download the notebook]({download}){{ download="{download}" }}\n{body}'


@cache
def run(source: Path, text: str) -> list[NotebookNode]:
    """The lesson's cells with their outputs, from a new kernel in an empty folder.

    `mkdocs serve` rebuilds every page on each change, so a lesson runs only when its text is new.
    """
    notebook = read_lesson(source)
    with TemporaryDirectory() as folder:
        client = NotebookClient(notebook, coalesce_streams=True)
        client.execute(cwd=folder, transport_encryption="auto")
    return notebook.cells


def fenced(code: str) -> str:
    return f"```python\n{code.rstrip()}\n```"


def folded(answer: str) -> str:
    return f'<details markdown="1">\n<summary>Answer</summary>\n\n{answer}\n\n</details>'
