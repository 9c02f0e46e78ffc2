"""MkDocs hook: turn LaTeX into MathML, which browsers draw with no script and no network."""

import re
from html import unescape

from latex2mathml.converter import convert
from mkdocs.plugins import get_plugin_logger
from mkdocs.structure.pages import Page

# What pymdownx.arithmatex makes of $...$ and $$...$$.
FORMULA = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.S)
# latex2mathml copies unknown commands, and the & of unknown environments, into its output.
NOT_CONVERTED = re.compile(r"\\[A-Za-z]|<mi>&</mi>")
# It also leaves no space around ⪰, and lets a norm's first bar grow as tall as the formula.
MENDED = {"<mi>&#x02AB0;</mi>": "<mo>⪰</mo>", "<mo>&#x02016;</mo>": "<mi>‖</mi>"}


def on_page_content(html: str, page: Page, **_: object) -> str:
    def rendered(formula: re.Match[str]) -> str:
        latex, display = unescape(formula[2]), "block" if formula[1] == "div" else "inline"
        if display == "block":
            latex = re.sub(r"\\(min|max)_", r"\\\1\\limits_", latex)
        mathml = convert(latex, display=display)
        if NOT_CONVERTED.search(mathml):
            get_plugin_logger("mathml").warning("%s: cannot render %s", page.file.src_uri, latex)
        for wrong, right in MENDED.items():
            mathml = mathml.replace(wrong, right)
        return mathml

    return FORMULA.sub(rendered, html)
