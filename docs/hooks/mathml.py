"""MkDocs hook: turn LaTeX into MathML, which browsers draw with no script and no network."""

import re
from html import unescape

from latex2mathml.converter import convert
from mkdocs.plugins import get_plugin_logger
from mkdocs.structure.pages import Page

# What pymdownx.arithmatex makes of $...$ and $$...$$.
FORMULA = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.S)


def on_page_content(html: str, page: Page, **_: object) -> str:
    def rendered(formula: re.Match[str]) -> str:
        display = "block" if formula[1] == "div" else "inline"
        mathml = convert(unescape(formula[2]), display=display)
        # latex2mathml copies a command that it does not know into its output.
        for command in re.findall(r"\\[A-Za-z]+", mathml):
            get_plugin_logger("mathml").warning("%s: unknown %s", page.file.src_uri, command)
        return mathml

    return FORMULA.sub(rendered, html)
