"""Damaged and altered certificates: a clear message, or bounds that are still true."""

import hashlib
import math
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import graphmetric as gm
from graphmetric.oracle.certificate import write_fields
from graphmetric.verifier.reader import ARRAYS, read_fields
from tests.oracle import naive

KEPT = Path(__file__).parent / "certificates"
NAMES = ["line", "dropped-column", "poisson", "networks-diagonal"]
NAMES += ["lmnn", "triplets-squared", "threshold"]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("mutations") / "proof.gmc"


def altered(name, path, **changes):
    """Verify a kept file with some fields changed, and its checksum made right again."""
    fields = read_fields(KEPT / f"{name}.gmc")
    for key, change in changes.items():
        fields[key] = change(fields[key]) if callable(change) else change
    write_fields(fields, path)
    return gm.verify(path)


def put(place, value):
    def change(array):
        array[place % len(array)] = value
        return array

    return change


def test_every_cut_and_every_changed_byte_is_refused(path):
    whole = (KEPT / "line.gmc").read_bytes()
    damaged = [whole[:k] for k in range(len(whole))] + [whole + b"\0"]
    damaged += [whole[:k] + bytes([whole[k] ^ 1]) + whole[k + 1 :] for k in range(len(whole))]
    for content in damaged:
        path.write_bytes(content)
        with pytest.raises(gm.InputError, match=r"not a graphmetric cert|cut short|version is not"):
            gm.verify(path)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (b"certificate 1", b"certificate 3", "version is not 1 or 2: upgrade"),
        (b"certificate 1", b"certificate 2", "header is unreadable"),
        (b'"features": 3', b'"features": 3000000000000', "wrong length of features"),
        (b'"features": 3', b'"features": -1', "wrong length of features"),
        (b'"support": 3', b'"support": 2', "more data than its header lists"),
        (b'"lengths"', b'"sizes"', "header is unreadable"),
        (b'{"node', b"[" * 5000, "header is unreadable"),
        (b'"margin": 0.0', b'"margin": 1e999', "margin is negative or not finite"),
    ],
)
def test_wrong_headers(old, new, words, path):
    content = (KEPT / "line.gmc").read_bytes()[:-32].replace(old, new)
    path.write_bytes(content + hashlib.sha256(content).digest())
    with pytest.raises(gm.InputError, match=words):
        gm.verify(path)


@pytest.mark.parametrize(
    ("name", "changes", "words"),
    [
        ("line", {"features": put(0, math.nan)}, "features holds a NaN"),
        ("line", {"factor": put(0, math.inf)}, "factor holds a NaN or an infinity"),
        ("line", {"lower": math.nan}, "lower is negative or not finite"),
        ("line", {"l2": -1.0}, "l2 is negative"),
        ("line", {"diagonal": "no"}, "diagonal must be of type bool"),
        ("line", {"n_features": 10**400}, "n_features is negative or too large"),
        ("line", {"n_features": 501}, "501 columns of a full M are past"),
        ("line", {"nodes": np.arange(10_001)}, "50,005,000 pairs are past"),
        ("line", {"n_nodes": 4}, "length of nodes must be 4"),
        ("line", {"edge_weight": "1e999999999"}, "edge_weight must be a ratio"),
        ("line", {"edge_weight": "-1/3"}, "edge_weight must be a ratio"),
        ("line", {"multipliers": put(0, 1 + 2**-52)}, r"outside \[0, 1\]"),
        ("line", {"multipliers": put(0, -5e-324)}, r"outside \[0, 1\]"),
        ("line", {"support": [0, 0, 1]}, "support has an entry repeated"),
        ("line", {"support": [0, 1, 3]}, "support has an entry repeated, unsorted or unknown"),
        ("line", {"support": [-1, 0, 1]}, "support has an entry repeated, unsorted or unknown"),
        ("line", {"edges": [1, 1]}, "edges has an entry repeated"),
        ("line", {"lift": [1.0]}, "length of lift must be 0"),
        ("line", {"thresholds": [9.0, 9.0, 9.0]}, "length of thresholds must be 0"),
        ("line", {"dropped": [0]}, "the factor uses a dropped column"),
        ("line", {"dropped": [0], "factor": [0.0]}, "column 0 may not be dropped"),
        ("dropped-column", {"dropped": []}, "column 2 must be dropped"),
        ("poisson", {"dropped": [1]}, "length of dropped must be 0"),
        ("poisson", {"counts": put(0, -1)}, "count is not above 0"),
        ("poisson", {"pairs": put(-1, 99)}, "a pair is not 0 <= i < j < nodes"),
        ("poisson", {"pairs": lambda p: np.r_[p[:2], p[:-2]]}, "pairs are repeated"),
        (
            "poisson",
            {"n_nodes": 99, "nodes": range(9), "features": lambda x: np.r_[x, 0, 0]},
            "a listed node occurs in no pair",
        ),
        ("lmnn", {"pull": -0.5}, "pull is negative"),
        ("lmnn", {"trace": math.inf}, "trace is negative or not finite"),
        ("lmnn", {"squared": 1}, "squared must be of type bool"),
        ("lmnn", {"learn_threshold": True}, "triplets have no thresholds"),
        ("lmnn", {"node_thresholds": True}, "triplets have no thresholds"),
        ("lmnn", {"all_pairs": True}, "and no all_pairs"),
        ("lmnn", {"non_edge_weight": "1/3"}, "triplets have one weight"),
        ("lmnn", {"edges": [0]}, "length of edges must be 0"),
        ("lmnn", {"pairs": [0, 1]}, "length of pairs must be 0"),
        ("lmnn", {"counts": [1.0]}, "length of counts must be 0"),
        ("lmnn", {"triplets": [0, 1, 2]}, "length of triplets must be 0"),
        ("lmnn", {"targets": [0, 1, 1]}, "length of targets must be 2"),
        ("lmnn", {"targets": put(1, 0)}, "a row of targets repeats a node"),
        ("lmnn", {"targets": put(-1, 4)}, "names an unknown one"),
        ("lmnn", {"targets": [0, 1, 0, 1, 2, 3]}, "targets are repeated or unsorted"),
        ("lmnn", {"classes": [0, 0, 2]}, "length of classes must be 4"),
        ("lmnn", {"classes": put(0, -1)}, "a class is not from 0"),
        ("lmnn", {"classes": [0, 0, 0, 0]}, "it has no triplets"),
        ("lmnn", {"support": [2, 8]}, "support has an entry repeated, unsorted or unknown"),
        ("lmnn", {"multipliers": put(0, 1 + 2**-52)}, r"outside \[0, count\]"),
        ("lmnn", {"nodes": range(7072)}, "50,006,112 pairs are past"),
        ("triplets-squared", {"multipliers": put(0, -5e-324)}, r"outside \[0, inf\)"),
        ("triplets-squared", {"triplets": put(2, 2)}, "a row of triplets repeats a node"),
        ("triplets-squared", {"triplets": put(0, -1)}, "names an unknown one"),
        ("triplets-squared", {"triplets": put(0, 6)}, "triplets are repeated or unsorted"),
        ("triplets-squared", {"triplets": lambda t: t[:-1]}, "length of triplets must be 18"),
        ("triplets-squared", {"pull": 0.5}, "it has a pull, but no targets"),
        ("triplets-squared", {"dropped": [1]}, "length of dropped must be 0"),
        ("threshold", {"thresholds": []}, "length of thresholds must be 1"),
        ("threshold", {"node_thresholds": True}, "it learns two kinds of threshold"),
    ],
)
def test_invalid_fields(name, changes, words, path):
    with pytest.raises(gm.InputError, match=words):
        altered(name, path, **changes)


@pytest.mark.parametrize(
    ("name", "changes", "words"),
    [
        ("line", {"lower": math.nextafter(0.5, 1)}, "the multipliers prove less"),
        ("line", {"upper": math.nextafter(0.5, 0)}, "its metric costs more"),
        ("line", {"factor": [math.nextafter(0.5, 1)]}, "its metric costs more"),
        ("line", {"factor": [1e308]}, "its metric costs more"),
        ("line", {"multipliers": put(1, math.nextafter(0.5, 0))}, "semidefinite condition"),
        ("poisson", {"lift": lambda lift: lift * 0.99}, "semidefinite condition"),
        ("networks-diagonal", {"lift": lambda lift: lift * 0.99}, "semidefinite condition"),
        ("networks-diagonal", {"multipliers": lambda a: np.r_[a[0] - 2**-53, a[1:]]}, "balance"),
        ("lmnn", {"pull": 0.49}, "semidefinite condition"),
        ("lmnn", {"pull": 0.51}, "its metric costs more"),
        ("lmnn", {"trace": 1e-9}, "its metric costs more"),
        ("lmnn", {"squared": True}, "the multipliers prove less"),
        ("lmnn", {"support": [2, 4]}, "semidefinite condition"),
        ("lmnn", {"classes": [0, 1, 1, 2]}, "semidefinite condition"),
        ("lmnn", {"targets": put(1, 2)}, "its metric costs more"),
        ("triplets-squared", {"trace": 0.0499}, "semidefinite condition"),
        ("triplets-squared", {"counts": lambda counts: 0.999 * counts}, "multipliers prove less"),
        ("triplets-squared", {"counts": put(3, 5e-324)}, "the multipliers prove less"),
        ("threshold", {"thresholds": lambda t: t + 1e-6}, "its metric costs more"),
        ("threshold", {"multipliers": [math.nextafter(0.1, 1), 0.1]}, "add up to more"),
    ],
)
def test_the_least_overstatement_is_refuted(name, changes, words, path):
    result = altered(name, path, **changes)
    assert (result.status, result.certified, result.confirmed) == ("refuted", False, False)
    assert words in str(result)


@pytest.mark.parametrize(("distance", "allowed"), [(4e-10, "d"), (1e-9, "dk"), (2.5e-9, "k")])
def test_the_rank_rule_leaves_a_choice_only_near_its_tolerance(distance, allowed, path):
    x, across = np.array([1, 1, -1, -1]), np.array([1, -1, 1, -1])
    problem = gm.complete_erm(gm.Graph(np.column_stack([x, x + distance * across]), [(0, 1)]))
    gm.write_certificate(naive.made_up(problem, np.zeros((2, 2))), path)
    fields, accepted = read_fields(path), ""
    for choice, dropped in (("d", [1]), ("k", [])):
        write_fields({**fields, "dropped": dropped}, path)
        with suppress(gm.InputError):
            gm.verify(path)
            accepted += choice
    assert accepted == allowed


@given(
    name=st.sampled_from(NAMES),
    field=st.sampled_from([*ARRAYS, "margin", "l2", "trace", "pull"]),
    place=st.integers(0, 99),
    number=st.floats(0, 1) | st.floats(allow_nan=False, allow_infinity=False),
    index=st.integers(-1, 30),
)
@settings(max_examples=300)
def test_no_change_proves_a_false_bound(path, name, field, place, number, index):
    if field in ("trace", "pull") and name not in NAMES[4:]:
        field = "margin"
    if field in ARRAYS and len(read_fields(KEPT / f"{name}.gmc")[field]) == 0:
        field = "multipliers"
    value = index if ARRAYS.get(field) == "<i4" else number
    try:
        result = altered(name, path, **{field: put(place, value) if field in ARRAYS else value})
    except gm.InputError:
        return
    assert result.lower <= result.exact_lower <= result.exact_upper <= result.upper
    assert result.status in str(result).lower()
    if field in ("factor", "thresholds", "multipliers", "support", "lift"):  # the same problem
        truth = gm.verify(KEPT / f"{name}.gmc")
        assert result.exact_lower <= truth.exact_upper
        assert result.exact_upper >= truth.exact_lower


def test_a_missing_file(tmp_path):
    with pytest.raises(gm.InputError, match=r"cannot read .*absent.gmc: No such file"):
        gm.verify(tmp_path / "absent.gmc")
