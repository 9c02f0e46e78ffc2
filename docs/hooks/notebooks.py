"""MkDocs hook: run each lesson for the outputs on its page, and offer it as a notebook."""

import re
from base64 import b64decode
from functools import cache
from html import escape
from pathlib import PurePosixPath
from tempfile import TemporaryDirectory

import nbformat
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page
from nbclient import NotebookClient
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

LESSONS = "lessons/[0-9]*.md"
RUNNABLE = re.compile(r"^```python\n(.*?)\n```$", re.M | re.S)
# Answers come first, so that their code stays folded inside the text.
ANSWER_OR_CODE = re.compile(r"^(<details.*?</details>|```py(?:thon)?\n.*?\n```)$", re.M | re.S)
LINK_TO_PAGE = re.compile(r"\[([^\[\]]+)\]\(\.\./([^)#]+)[^)]*\)")
KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    source = PurePosixPath(page.file.src_uri)
    if not source.match(LESSONS):
        return markdown

    def publish(name: str, content: str | bytes) -> str:
        files.append(File.generated(config, str(source.with_name(name)), content=content))
        return name

    def shown(output: NotebookNode, name: str) -> str:
        data = output.get("data", {"text/plain": output.get("text")})
        if "image/png" in data:
            picture = publish(f"{name}.png", b64decode(data["image/png"]))
            return f"![The picture that this code draws]({picture})"
        html = data.get("text/html") or f"<pre>{escape(data['text/plain'])}</pre>"
        return f'<div class="output">{html}</div>'

    outputs = enumerate(run(tuple(RUNNABLE.findall(markdown))))

    def with_outputs(block: re.Match[str]) -> str:
        cell, made = next(outputs)
        parts = (shown(output, f"{source.stem}-{cell}-{k}") for k, output in enumerate(made))
        return "\n\n".join([block[0], *parts])

    download = publish(f"{source.stem}.ipynb", nbformat.writes(student_notebook(markdown)))
    title, body = RUNNABLE.sub(with_outputs, markdown).split("\n", 1)
    return f'{title}\n\n[Download the notebook]({download}){{ download="{download}" }}\n{body}'


@cache  # `mkdocs serve` rebuilds every page on each change
def run(blocks: tuple[str, ...]) -> list[list[NotebookNode]]:
    """Each block's outputs, from a new kernel in an empty folder."""
    notebook = new_notebook(cells=[new_code_cell(block) for block in blocks])
    client = NotebookClient(notebook, kernel_name=KERNEL["name"], coalesce_streams=True)
    with TemporaryDirectory() as folder:
        client.execute(cwd=folder, transport_encryption="auto")
    return [cell.outputs for cell in notebook.cells]


def student_notebook(markdown: str) -> NotebookNode:
    """The lesson with its exercises left to do."""
    cells, previous = [], ""
    for part in filter(None, map(str.strip, ANSWER_OR_CODE.split(markdown))):
        if part.startswith("```"):
            # A check fails until its exercise is done, and "Run All" should go on past it.
            tags = ["raises-exception"] if previous.startswith("<details") else []
            code = "\n".join(part.splitlines()[1:-1])
            cells.append(new_code_cell(code, metadata={"tags": tags}))
        else:
            cells.append(new_markdown_cell(LINK_TO_PAGE.sub(r"\1 (`docs/\2`)", part)))
        previous = part
    return new_notebook(cells=cells, metadata={"kernelspec": KERNEL})
