"""A solver's answer file: words and numbers between white space, as docs/formats.md describes."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphmetric.errors import InputError
from graphmetric.files.matrices import read_matrix
from graphmetric.files.opening import OTHER_READ_FORMATS, FilePath, ending, read_text
from graphmetric.files.options import ReadOptions

HEADER = "graphmetric-answer 1"
# Stricter than float(), which reads 1_0 as ten. C libraries print NaN as -nan or nan(ind) too.
NUMBER = re.compile(
    r"([-+]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?|inf(?:inity)?|nan))(?:\(ind\))?"
)
OPENING = re.compile(r"\s*(graphmetric-answer|objective|metric|factor)\s+(?:[-+.\d]|nan|inf)", re.I)
"""How a file starts if it is an answer, and not a plain table."""


def read_candidate(
    path: FilePath, options: ReadOptions, names: Sequence[str], *, factor: bool, diagonal: bool
) -> dict[str, Any]:
    """What `parse_answer` returns, from an answer file or from any file of a matrix."""
    form = "factor" if factor else "metric"
    text = "" if ending(path) in OTHER_READ_FORMATS else read_text(path, options.encoding)
    if not (opening := OPENING.match(text)) or [opening[1]] == list(names):
        return {form: read_matrix(path, options, names=names, factor=factor)}
    try:
        answer = parse_answer(text, len(names), diagonal, form)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if factor and "metric" in answer:
        raise InputError(f"{path} says that it holds the metric: leave out --factor")
    return answer


def parse_answer(text: str, q: int, diagonal: bool, form: str = "metric") -> dict[str, Any]:
    """The "metric" or "factor" in an answer, and its "objective" if it claims one.

    Args:
        text: The file's content.
        q: The number of features.
        diagonal: Whether the q numbers of a diagonal may stand for the metric.
        form: What the numbers are if the file does not say.
    """
    words = text.lower().replace(",", " ").split()
    answer: dict[str, Any] = {}
    if words[:1] == HEADER.split()[:1]:
        if words[:2] != HEADER.split():
            raise InputError("the answer file's version is not 1")
        del words[:2]
    if words[:1] == ["objective"] and len(words) > 1:
        answer["objective"] = _number(words[1])
        del words[:2]
    form = words.pop(0) if words[:1] in (["metric"], ["factor"]) else form
    values = np.array([_number(word) for word in words])

    if form == "factor" and len(values) and len(values) % q == 0:
        return {**answer, form: values.reshape(-1, q)}
    if form == "metric" and len(values) == q * q:
        return {**answer, form: values.reshape(q, q)}
    if form == "metric" and len(values) == q and diagonal:
        return {**answer, form: np.diag(values)}
    wanted = f"rows of {q}" if form == "factor" else f"{q * q}" + f" or {q}" * diagonal
    raise InputError(f"the answer file holds {len(values):,} numbers; the {form} needs {wanted}")


def _number(word: str) -> float:
    if not (match := NUMBER.fullmatch(word)):
        raise InputError(f"the answer file holds {word[:30]!a} where a number belongs")
    return float(match[1])
