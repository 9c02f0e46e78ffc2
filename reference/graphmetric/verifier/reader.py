"""Reading a certificate. Nothing in the file is trusted; docs/certificates.md gives the format."""

import hashlib
import json
import math
import os
import re
from fractions import Fraction
from types import SimpleNamespace
from typing import Any

import numpy as np

from graphmetric.errors import InputError, TooLargeError

SIGNATURE, VERSION = b"graphmetric certificate ", b"1\n"
LIMITS = {
    "bytes": 2_000_000_000,
    "pairs": 50_000_000,
    "feature values": 20_000_000,
    "columns of a full M": 500,
    "columns": 2_000,
}
FIELDS = {
    **dict.fromkeys(["node_thresholds", "all_pairs", "diagonal"], bool),
    **dict.fromkeys(["n_nodes", "n_features"], int),
    **dict.fromkeys(["edge_weight", "non_edge_weight"], str),
    **dict.fromkeys(["margin", "l2", "lower", "upper", "rtol"], float),
}
ARRAYS = {
    **dict.fromkeys(["features", "counts", "factor", "thresholds", "multipliers", "lift"], "<f8"),
    **dict.fromkeys(["nodes", "pairs", "edges", "dropped", "support"], "<i4"),
}
WHOLE = "[1-9][0-9]{0,999}"
Certificate = SimpleNamespace


def require(condition: Any, fault: str) -> None:
    if not condition:
        raise InputError(f"invalid certificate: {fault}")


def limit(amount: int, what: str) -> None:
    if amount > LIMITS[what]:
        raise TooLargeError(f"{amount:,} {what} are past a certificate's limit of {LIMITS[what]:,}")


def check_size(n_pairs: int, n_used_nodes: int, q: int, diagonal: bool) -> None:
    limit(n_pairs, "pairs")
    limit(n_used_nodes * q, "feature values")
    limit(q, "columns" if diagonal else "columns of a full M")


def read_fields(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The header's fields and the flat arrays, each of the right type."""
    try:
        with open(path, "rb") as file:
            limit(size := os.fstat(file.fileno()).st_size, "bytes")
            first, second, rest = file.readline(40), file.readline(10_000), file.read(size)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if not first.startswith(SIGNATURE):
        raise InputError(f"{path} is not a graphmetric certificate")
    newer = re.fullmatch(rb"[0-9]+\n", first[len(SIGNATURE) :]) and first != SIGNATURE + VERSION
    require(not newer, "its version is not 1: upgrade graphmetric to read it")
    body, digest = memoryview(rest)[:-32], hashlib.sha256(SIGNATURE + VERSION + second)
    digest.update(body)
    whole = first == SIGNATURE + VERSION and digest.digest() == rest[-32:]
    require(whole, "it is cut short or altered (its checksum differs)")
    try:
        header = json.loads(second)
        fields = {name: header[name] for name in FIELDS}
        lengths = {name: header["lengths"][name] for name in ARRAYS}
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"invalid certificate: its header is unreadable ({error!r})") from error
    for name, kind in FIELDS.items():
        value = fields[name]
        if type(value) is int:
            require(0 <= value < 2**31, f"{name} is negative or too large")
            value = fields[name] = float(value) if kind is float else value
        require(type(value) is kind, f"{name} must be of type {kind.__name__}")
        if kind is str:
            require(re.fullmatch(f"{WHOLE}/{WHOLE}", value), f"{name} must be a ratio, such as 1/3")
        elif kind is float:
            require(0 <= value < math.inf, f"{name} is negative or not finite")
    for name, dtype in ARRAYS.items():
        length, width = lengths[name], np.dtype(dtype).itemsize
        require(type(length) is int and 0 <= length * width <= len(body), f"wrong length of {name}")
        fields[name], body = np.frombuffer(body, dtype, length).copy(), body[length * width :]
        require(np.isfinite(fields[name]).all(), f"{name} holds a NaN or an infinity")
    require(len(body) == 0, "it holds more data than its header lists")
    return fields


def interpret(fields: dict[str, Any]) -> Certificate:
    """The fields, checked and shaped. Pair k joins rows i[k] < j[k] of the features."""
    c = Certificate(**fields)
    m, q = len(c.nodes), c.n_features
    n_pairs = m * (m - 1) // 2 if c.all_pairs else len(c.pairs) // 2
    check_size(n_pairs, m, q, c.diagonal)
    require(n_pairs > 0 and q > 0, "it has no pairs or no features")
    lengths = {
        "nodes": c.n_nodes if c.all_pairs else m,
        "features": m * q,
        "pairs": 0 if c.all_pairs else 2 * n_pairs,
        "counts": 0 if c.all_pairs else n_pairs,
        "factor": q if c.diagonal else q * q,
        "thresholds": m if c.node_thresholds else 0,
        "multipliers": len(c.support),
        "lift": min(len(c.lift) // q, 4 * q) * q if c.l2 else 0,
        "dropped": 0 if c.diagonal or c.l2 else len(c.dropped),
    }
    for name, length in lengths.items():
        require(len(fields[name]) == length, f"the length of {name} must be {length}")
    for name, end in {
        "nodes": c.n_nodes,
        "edges": n_pairs,
        "support": n_pairs,
        "dropped": q,
    }.items():
        require(_ascends(fields[name], end), f"{name} has an entry repeated, unsorted or unknown")
    require((c.counts > 0).all(), "a pair's count is not above 0")
    require(((c.multipliers >= 0) & (c.multipliers <= 1)).all(), "a multiplier is outside [0, 1]")

    if c.all_pairs:
        rows = np.arange(m, dtype=np.int32)
        c.i, c.j = np.concatenate([rows[:j] for j in range(m)]), rows.repeat(rows)
        c.counts = np.broadcast_to(1.0, n_pairs)
    else:
        c.i, c.j = c.pairs[0::2], c.pairs[1::2]
        require(((c.i >= 0) & (c.i < c.j) & (c.j < m)).all(), "a pair is not 0 <= i < j < nodes")
        require(_ascends(c.j.astype(np.int64) * m + c.i, m * m), "pairs are repeated or unsorted")
        require(np.bincount(c.pairs, minlength=m).all(), "a listed node occurs in no pair")
    c.linked = np.zeros(n_pairs, dtype=bool)
    c.linked[c.edges] = True
    c.edge_weight, c.non_edge_weight = Fraction(c.edge_weight), Fraction(c.non_edge_weight)
    c.features = c.features.reshape(m, q)
    c.thresholds = c.thresholds if c.node_thresholds else np.full(m, 0.5)
    c.kept = np.setdiff1d(np.arange(q), c.dropped)
    c.factor, c.lift = c.factor if c.diagonal else c.factor.reshape(q, q), c.lift.reshape(-1, q)
    require(not c.factor[..., c.dropped].any(), "the factor uses a dropped column")
    return c


def _ascends(values: Any, end: int) -> bool:
    """Whether 0 ≤ v₀ < v₁ < ... < end."""
    inside = len(values) == 0 or 0 <= int(values[0]) <= int(values[-1]) < end
    return inside and bool((values[1:] > values[:-1]).all())
