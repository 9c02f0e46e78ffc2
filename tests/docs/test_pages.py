"""The code in the README and the docs runs as it is written."""

import pkgutil
import re
import shutil
from pathlib import Path
from textwrap import dedent

import matplotlib
import matplotlib.pyplot as plt
import pytest

import graphmetric as gm

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
LESSONS = sorted((ROOT / "docs" / "lessons").glob("[0-9]*.md"))
FENCE = re.compile(r"^( *)```(python|py)\b[^\n]*\n(.*?)^\1```", re.M | re.S)


def blocks(page):
    """Each block's language and code, with blank lines first so that tracebacks fit the page."""
    text = page.read_text(encoding="utf-8")
    for block in FENCE.finditer(text):
        yield block[2], "\n" * text.count("\n", 0, block.start(3)) + dedent(block[3])


def name(page):
    return page.relative_to(ROOT).as_posix()


@pytest.fixture
def run(page, tmp_path, monkeypatch):
    """Run code in the page's namespace, in an empty folder with a copy of examples/."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(plt, "show", lambda: plt.gcf().canvas.draw())
    namespace = {"__name__": "__main__"}
    plt.switch_backend("agg")
    with matplotlib.rc_context():
        yield lambda code: exec(compile(code, page, "exec"), namespace)
    plt.close("all")


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page not in LESSONS and "python" in dict(blocks(page))],
    ids=name,
)
def test_page_runs(page, run):
    for language, code in blocks(page):
        if language == "python":
            run(code)


@pytest.mark.parametrize("package", [gm, gm.battery], ids=lambda package: package.__name__)
def test_api_reference_has_every_public_name(package):
    text = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)
    listed = [pkgutil.resolve_name(path) for path in re.findall(r"^::: (\S+)", text, re.M)]
    public = {key: getattr(package, key) for key in package.__all__}
    missing = [key for key, value in public.items() if callable(value) and value not in listed]
    assert not missing, "add these to a page in docs/api/"
