"""The battery's JSON files, each of which names its format and its version."""

import json
import os
from pathlib import Path
from typing import Any

from graphmetric.errors import InputError
from graphmetric.files.atomic import atomic_path

VERSION = 1


def write_document(path: str | os.PathLike[str], kind: str, **content: Any) -> None:
    text = json.dumps({"format": kind, "version": VERSION, **content}, indent=1, allow_nan=False)
    with atomic_path(path) as draft:
        draft.write_text(text + "\n", encoding="ascii")


def read_document(path: str | os.PathLike[str], kind: str) -> dict[str, Any]:
    """The content of a file of this format, or an error that says what else it is."""
    noun = kind.rpartition("-")[2]
    try:
        content = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or is not a {noun}: {error}") from None
    if not isinstance(content, dict) or content.get("format") != kind:
        raise InputError(f"{path} is not a {noun} of the battery")
    if (version := content.get("version")) != VERSION:
        raise InputError(
            f"{path} is a {noun} of version {version!r:.20}, and this graphmetric reads {VERSION}"
        )
    return content
