"""How results look in a notebook."""

from collections.abc import Iterable, Mapping
from html import escape


def html_table(title: str, rows: Mapping[str, object], notes: Iterable[str] = ()) -> str:
    """A title, a row for each name and value, and notes. All of it stays plain text."""
    lines = [_cell("th", title, span=2)]
    lines += [_cell("td", name) + _cell("td", value) for name, value in rows.items()]
    lines += [_cell("td", note, span=2) for note in notes]
    # The classes stop MathJax, old and new, from reading a column named "$a$" as mathematics.
    body = "".join(f"<tr>{line}</tr>" for line in lines)
    return f'<div class="tex2jax_ignore mathjax_ignore"><table>{body}</table></div>'


def _cell(tag: str, content: object, span: int = 1) -> str:
    return f'<{tag} colspan="{span}" style="text-align: left">{escape(str(content))}</{tag}>'
