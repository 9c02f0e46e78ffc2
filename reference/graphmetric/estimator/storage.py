"""The model file: a NumPy .npz archive of plain arrays, and one JSON header for all the rest.

Each field of `LinkModel` is stored under its path, such as "embedding.memory.keys". So renaming a
field changes the format, and needs a new version.
"""

import json
import zipfile
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from typing import Any, get_origin, get_type_hints

import numpy as np

from graphmetric.arrays import Floats, Ints
from graphmetric.errors import InputError, TooLargeError
from graphmetric.estimator.memory import Memory
from graphmetric.estimator.model import LinkModel
from graphmetric.estimator.terms import KINDS, NON_NEGATIVE, TERMS
from graphmetric.files.atomic import atomic_path
from graphmetric.files.opening import FilePath, reading

FORMAT = "graphmetric-model"
VERSION = 2

VERSION_1_TERMS = 10
"""A model of version 1 weighs only the first so many of `TERMS`."""

MAX_BYTES = 16_000_000_000
"""A file that unpacks to more is refused before any of it is read."""


def write_model(model: LinkModel, parameters: dict[str, Any], path: FilePath) -> None:
    """Save a model, with the parameters of the learner that fitted it."""
    values = dict(_flattened(model))
    arrays: dict[str, Any] = {
        key: value for key, value in values.items() if isinstance(value, np.ndarray)
    }
    header = {
        "format": FORMAT,
        "version": VERSION,
        "parameters": parameters,
        "values": {key: value for key, value in values.items() if key not in arrays},
    }
    text = json.dumps(header, default=np.generic.item)
    arrays["header"] = np.frombuffer(text.encode("ascii"), dtype=np.uint8)
    with atomic_path(path) as draft, draft.open("wb") as file:
        np.savez(file, **arrays)


def read_model(path: FilePath) -> tuple[LinkModel, dict[str, Any]]:
    """The model in a file, and the parameters of the learner that fitted it."""
    with reading(path, "a model"), open(path, "rb") as file:
        if not zipfile.is_zipfile(file):
            raise InputError(f"{path} is not a model that `graphmetric fit` saved, or is cut short")
        saved = np.lib.npyio.NpzFile(file, allow_pickle=False)
        if sum(entry.file_size for entry in zipfile.ZipFile(file).infolist()) > MAX_BYTES:
            raise TooLargeError(f"{path} unpacks to more than {MAX_BYTES:,} bytes")
        header = json.loads(saved["header"].tobytes()) if "header" in saved else None
        if not isinstance(header, dict) or header.get("format") != FORMAT:
            raise InputError(f"{path} is not a model that `graphmetric fit` saved")
        if header["version"] not in (1, VERSION):
            raise InputError(
                f"{path} is a model of version {header['version']!r}, and this graphmetric reads "
                f"version 1 and version {VERSION}: upgrade it, or fit again"
            )
        values = {**header["values"], **saved}
        model = _built(LinkModel, _from_version_1(values) if header["version"] == 1 else values, "")
        _check_parts_fit(model)
        return model, dict(header["parameters"])


def _from_version_1(values: dict[str, Any]) -> dict[str, Any]:
    """Version 1 took no logarithms, kept no edges, and gave all pairs the same weights."""
    weights = _built(Floats, values, "blend.weights")
    if weights.shape != (VERSION_1_TERMS,):
        raise ValueError("its parts do not fit together")
    n_dense = len(_built(Ints, values, "embedding.encoding.dense_columns"))
    n_words = len(_built(Ints, values, "embedding.encoding.sparse_columns"))
    nothing = Memory.empty(len(_built(Floats, values, "embedding.factor")), n_words)
    weights = np.pad(weights, (0, len(TERMS) - VERSION_1_TERMS))
    return {
        **dict(_flattened(nothing, "embedding.memory")),
        **values,
        "settings.logged": [],
        "embedding.encoding.dense_log_unit": np.zeros(n_dense),
        "score.weights": np.tile(weights, (len(KINDS), 1)),
        "score.offsets": np.full(len(KINDS), values.get("blend.offset", np.nan)),
    }


def _flattened(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    if not is_dataclass(value):
        yield path, value
        return
    for field in fields(value):
        yield from _flattened(getattr(value, field.name), f"{path}.{field.name}".lstrip("."))


def _built(kind: Any, values: dict[str, Any], path: str) -> Any:
    """The value of this type at a path."""
    if isinstance(kind, type) and is_dataclass(kind):
        hints = get_type_hints(kind).items()
        return kind(*(_built(hint, values, f"{path}.{name}".lstrip(".")) for name, hint in hints))
    if path not in values:
        raise ValueError(f"{path} is missing")
    value = values[path]
    if get_origin(kind) is tuple and isinstance(value, list):  # JSON has only lists
        value = tuple(value)
    if kind in (Floats, Ints):
        wanted = np.float64 if kind == Floats else np.int64
        value = np.asarray(value).astype(wanted, casting="same_kind")
        valid = bool(np.isfinite(value).all())
    else:
        valid = isinstance(value, get_origin(kind) or kind)
        valid = valid and (kind is not float or bool(np.isfinite(value)))
    if not valid:
        raise ValueError(f"{path} is damaged")
    return value


def _check_parts_fit(model: LinkModel) -> None:
    embedding = model.embedding
    encoding, projection, memory = embedding.encoding, embedding.projection, embedding.memory
    columns = encoding.columns
    numbers = len(columns.names) - len(columns.categories)
    dense, sparse = len(encoding.dense_columns), len(encoding.sparse_columns)
    axes, topics = np.shape(projection.dense_basis)[-1:], np.shape(projection.sparse_basis)[-1:]
    rank, known = len(embedding.factor), len(memory.keys)
    placed = known if len(memory.edges) else 0
    memory.words.matrix.check_format()
    shapes = [
        (columns.fill, (numbers,)),
        (columns.code_values, columns.code_columns.shape),
        (encoding.dense_log_unit, (dense,)),
        (encoding.dense_centre, (dense,)),
        (encoding.dense_scale, (dense,)),
        (encoding.sparse_scale, (sparse,)),
        (projection.dense_basis, (dense, *axes)),
        (projection.sparse_basis, (sparse, *topics)),
        (projection.sparse_centre, topics),
        (embedding.factor, (rank, sum(axes + topics))),
        (embedding.hub_weights, (dense + sparse + bool(sparse),)),
        (memory.keys, (known, 2)),
        (memory.values, (known, rank + 2)),
        (memory.positions, (placed, rank)),
        (memory.words.matrix, (placed, sparse)),
        (memory.edges, (len(memory.edges), 2)),
        (model.score.weights, (len(KINDS), len(TERMS))),
        (model.score.offsets, (len(KINDS),)),
        (model.importances, (len(columns.names),)),
    ]
    labels = [columns.names, model.notes, model.settings.logged, *columns.categories.values()]
    if not (
        all(array.shape == shape for array, shape in shapes)
        and all(isinstance(text, str) for texts in labels for text in texts)
        and set(columns.categories) <= set(columns.names)
        and _are_places(columns.flagged, numbers)
        and _are_places(columns.code_columns, numbers)
        and _are_places(encoding.dense_columns, width := len(columns.expanded()))
        and _are_places(encoding.sparse_columns, width)
        and _are_places(memory.edges.ravel(), known)
        and (model.score.weights[:, np.isin(TERMS, NON_NEGATIVE)] >= 0).all()
    ):
        raise ValueError("its parts do not fit together")


def _are_places(places: Ints, size: int) -> bool:
    return places.ndim == 1 and bool(((places >= 0) & (places < size)).all())
