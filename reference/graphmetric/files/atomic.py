"""Writing a file so that it is either whole or untouched."""

import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from graphmetric.errors import InputError
from graphmetric.files.opening import FilePath


@contextmanager
def atomic_path(path: FilePath) -> Iterator[Path]:
    """Yield a temporary path of the same name, which replaces `path` once the block succeeds.

    A file that is replaced keeps its mode and group, and a symbolic link its target. Until then
    the draft lies in a folder that only its owner can enter.
    """
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise InputError(f"cannot write {path}: it exists and is not a regular file")
    try:
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".graphmetric-") as folder:
            draft = Path(folder, Path(path).name)
            yield draft
            if target.exists():
                _copy_access(target, draft)
            draft.replace(target)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error


def _copy_access(source: Path, draft: Path) -> None:
    shutil.copymode(source, draft)
    if (group := source.stat().st_gid) != draft.stat().st_gid:
        try:
            os.chown(draft, -1, group)
        except PermissionError:  # the rights of that group must not pass to another
            draft.chmod(draft.stat().st_mode & ~stat.S_IRWXG)
