"""Reading a certificate. Nothing in the file is trusted; docs/formats.md gives the format."""

import hashlib
import json
import math
import os
import re
from fractions import Fraction
from typing import Any

import numpy as np

from graphmetric.errors import InputError, TooLargeError
from graphmetric.verifier.rows import Certificate, list_pairs

SIGNATURE = b"graphmetric certificate "
LIMITS = {
    "bytes": 2_000_000_000,
    "pairs": 50_000_000,
    "triplets": 150_000_000,
    "nodes of triplets": 2**21,
    "feature values": 20_000_000,
    "columns of a full M": 500,
    "columns": 2_000,
}
FIELDS = {
    **dict.fromkeys(["node_thresholds", "all_pairs", "diagonal"], bool),
    **dict.fromkeys(["n_nodes", "n_features"], int),
    **dict.fromkeys(["edge_weight", "non_edge_weight"], str),
    **dict.fromkeys(["margin", "l2", "lower", "upper", "rtol"], float),
    **dict.fromkeys(["squared", "learn_threshold"], bool),
    **dict.fromkeys(["trace", "pull"], float),
}
ARRAYS = {
    **dict.fromkeys(["features", "counts", "factor", "thresholds", "multipliers", "lift"], "<f8"),
    **dict.fromkeys(["nodes", "pairs", "edges", "dropped", "support"], "<i4"),
    **dict.fromkeys(["triplets", "targets", "classes"], "<i4"),
}
NEW_IN_VERSION_2 = ("squared", "learn_threshold", "trace", "pull", "triplets", "targets", "classes")
"""Version 1 leaves these out. They are then false, 0 or empty."""
WHOLE = "[1-9][0-9]{0,999}"


def require(condition: Any, fault: str) -> None:
    if not condition:
        raise InputError(f"invalid certificate: {fault}")


def limit(amount: int, what: str) -> None:
    if amount > LIMITS[what]:
        raise TooLargeError(f"{amount:,} {what} are past a certificate's limit of {LIMITS[what]:,}")


def check_size(n_pairs: int, n_triplets: int, n_used_nodes: int, q: int, diagonal: bool) -> None:
    limit(n_pairs, "pairs")
    limit(n_triplets, "triplets")
    limit(n_used_nodes * q, "feature values")
    limit(q, "columns" if diagonal else "columns of a full M")


def read_fields(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The version, the header's fields and the flat arrays, each of the right type."""
    try:
        with open(path, "rb") as file:
            limit(size := os.fstat(file.fileno()).st_size, "bytes")
            first, second, rest = file.readline(40), file.readline(10_000), file.read(size)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if not first.startswith(SIGNATURE):
        raise InputError(f"{path} is not a graphmetric certificate")
    version = first[len(SIGNATURE) :]
    known = version in (b"1\n", b"2\n")
    is_newer = not known and re.fullmatch(rb"[0-9]+\n", version)
    require(not is_newer, "its version is not 1 or 2: upgrade graphmetric to read it")
    body, digest = memoryview(rest)[:-32], hashlib.sha256(first + second)
    digest.update(body)
    whole = known and digest.digest() == rest[-32:]
    require(whole, "it is cut short or altered (its checksum differs)")
    absent = NEW_IN_VERSION_2 if version == b"1\n" else ()
    try:
        header = json.loads(second)
        fields = {name: kind() if name in absent else header[name] for name, kind in FIELDS.items()}
        lengths = {name: 0 if name in absent else header["lengths"][name] for name in ARRAYS}
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"invalid certificate: its header is unreadable ({error!r})") from error
    fields["version"] = int(version)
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


def formulation(fields: dict[str, Any]) -> str:
    """What kind of program the fields state."""
    if len(fields["targets"]):
        return "all triplets"
    if len(fields["triplets"]):
        return "triplets"
    sample = "all pairs" if fields["all_pairs"] else "pairs"
    return f"matching on {sample}" if fields["node_thresholds"] else sample


def interpret(fields: dict[str, Any]) -> Certificate:
    """The fields, checked and shaped, with the list of pairs that `rows` describes."""
    c = Certificate(**fields)
    m, q = len(c.nodes), c.n_features
    c.on_triplets = bool(len(c.triplets) or len(c.targets))
    takes_all = c.all_pairs or len(c.targets) > 0
    if c.on_triplets:
        n_listed = 0 if takes_all else len(c.triplets) // 3
        n_pairs = m * (m - 1) if takes_all else 2 * n_listed
        has_threshold = c.node_thresholds or c.learn_threshold
        require(not (has_threshold or c.all_pairs), "triplets have no thresholds, and no all_pairs")
        require(c.edge_weight == c.non_edge_weight, "triplets have one weight, but two are given")
        limit(m, "nodes of triplets")
    else:
        n_listed = 0 if takes_all else len(c.pairs) // 2
        n_pairs = m * (m - 1) // 2 if takes_all else n_listed
    check_size(n_pairs, 0, m, q, c.diagonal)
    require(n_pairs > 0 and q > 0, "it has no pairs or no features")
    require(not (c.node_thresholds and c.learn_threshold), "it learns two kinds of threshold")
    require(len(c.targets) or not c.pull, "it has a pull, but no targets")
    lengths = {
        "nodes": c.n_nodes if takes_all else m,
        "features": m * q,
        "pairs": 0 if c.on_triplets else 2 * n_listed,
        "edges": 0 if c.on_triplets else len(c.edges),
        "triplets": 3 * n_listed if c.on_triplets else 0,
        "targets": len(c.targets) // 2 * 2,
        "classes": m if len(c.targets) else 0,
        "counts": n_listed,
        "factor": q if c.diagonal else q * q,
        "thresholds": m if c.node_thresholds else int(c.learn_threshold),
        "multipliers": len(c.support),
        "lift": min(len(c.lift) // q, 4 * q) * q if c.l2 else 0,
        "dropped": 0 if c.diagonal or c.l2 or c.trace else len(c.dropped),
    }
    for name, length in lengths.items():
        require(len(fields[name]) == length, f"the length of {name} must be {length}")
    for name, end in {"nodes": c.n_nodes, "edges": n_pairs, "dropped": q}.items():
        require(_ascends(fields[name], end), f"{name} has an entry repeated, unsorted or unknown")
    c.pairs, c.targets = c.pairs.reshape(-1, 2), c.targets.reshape(-1, 2)
    c.triplets = c.triplets.reshape(-1, 3)
    _check_lists(c)
    list_pairs(c)
    require(c.n_rows > 0, "it has no triplets")
    limit(c.n_rows if c.on_triplets else 0, "triplets")
    require(_ascends(c.support, c.n_rows), "support has an entry repeated, unsorted or unknown")
    require((c.counts > 0).all(), "a row's count is not above 0")
    c.counts = np.broadcast_to(1.0, c.n_rows) if takes_all else c.counts
    if c.version == 1:
        most, words = 1.0, "[0, 1]"
    else:
        most, words = (math.inf, "[0, inf)") if c.squared else (c.counts[c.support], "[0, count]")
    is_inside = (c.multipliers >= 0) & (c.multipliers <= most)
    require(is_inside.all(), f"a multiplier is outside {words}")

    c.edge_weight, c.non_edge_weight = Fraction(c.edge_weight), Fraction(c.non_edge_weight)
    c.features = c.features.reshape(m, q)
    if not c.node_thresholds:
        threshold = c.thresholds[0] if c.learn_threshold else 0.0 if c.on_triplets else 1.0
        c.thresholds = np.full(m, threshold / 2)
    c.kept = np.setdiff1d(np.arange(q), c.dropped)
    c.factor, c.lift = c.factor if c.diagonal else c.factor.reshape(q, q), c.lift.reshape(-1, q)
    require(not c.factor[..., c.dropped].any(), "the factor uses a dropped column")
    return c


def _check_lists(c: Certificate) -> None:
    """Listed pairs, triplets and targets name different known nodes, in order, and once."""
    m, (i, j) = len(c.nodes), c.pairs.T
    require(((i >= 0) & (i < j) & (j < m)).all(), "a pair is not 0 <= i < j < nodes")
    require(_ascends(j.astype(np.int64) * m + i, m * m), "pairs are repeated or unsorted")
    for name, rows in {"triplets": c.triplets, "targets": c.targets}.items():
        is_valid = (rows >= 0) & (rows < m) & (rows != np.roll(rows, 1, axis=1))
        require(is_valid.all(), f"a row of {name} repeats a node, or names an unknown one")
        if len(rows):
            ranks = rows @ m ** np.arange(rows.shape[1], dtype=np.int64)[::-1]
            require(_ascends(ranks, m**3), f"{name} are repeated or unsorted")
    require(((c.classes >= 0) & (c.classes < m)).all(), "a class is not from 0 to nodes - 1")
    for name, rows in {"pair": c.pairs, "triplet": c.triplets}.items():
        if len(rows):
            is_used = np.bincount(rows.ravel(), minlength=m)
            require(is_used.all(), f"a listed node occurs in no {name}")


def _ascends(values: Any, end: int) -> bool:
    """Whether 0 ≤ v₀ < v₁ < ... < end."""
    inside = len(values) == 0 or 0 <= int(values[0]) <= int(values[-1]) < end
    return inside and bool((values[1:] > values[:-1]).all())
