"""From a plain problem file, of either version, back to a `Problem`."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import islice
from typing import Any

import numpy as np

from graphmetric.arrays import EXACT_INTEGERS, Floats, Ints, frozen
from graphmetric.battery.answers import NUMBER
from graphmetric.battery.plain_files import PROBLEM_FORMAT
from graphmetric.data.graph import Graph
from graphmetric.errors import InputError
from graphmetric.files.opening import FilePath, read_text
from graphmetric.formulations.erm import ErmProblem, incomplete_erm
from graphmetric.formulations.matching import max_margin_matching
from graphmetric.formulations.pair_sets import AllPairs
from graphmetric.formulations.problem import Problem
from graphmetric.formulations.triplets import TripletProblem, lmnn, spml, triplet_erm

FIRST_KEYS = ("nodes", "features", "pairs", "margin", "l2", "diagonal", "node_thresholds", "kept")
LATER_KEYS = ("triplets", "pulled", "pull", "trace", "squared_hinge", "learn_threshold")
"""Version 2 adds these lines to the header. In version 1 they are all 0."""

COUNTS = ("nodes", "features", "pairs", "triplets", "pulled")
FLAGS = ("diagonal", "node_thresholds", "kept", "squared_hinge", "learn_threshold")

LARGEST_DENOMINATOR = 10**9
"""A weight is one over a count of rows, or a small multiple of that; no file holds more rows."""

Lines = Iterator[tuple[int, list[str]]]


def read_plain_problem(path: FilePath) -> Problem:
    """The problem in a file that `write_problem` wrote, or that follows its format.

    Raises:
        InputError: If the file is damaged, or states a program that graphmetric does not have.
    """
    numbered = enumerate(read_text(path, "utf-8-sig").split("\n"), start=1)
    lines = ((number, words) for number, line in numbered if (words := line.split()))
    try:
        header = _header(lines)
        features = _table(lines, header["nodes"], header["features"], "nodes")
        noun = "triplets" if header["triplets"] else "pairs"
        rows = _table(lines, header[noun], 4, noun)
        pulled = _table(lines, header["pulled"], 2, "pulled pairs")
        if extra := next(lines, None):
            raise InputError(f"line {extra[0]} is past all that the header announces")
        if header["triplets"]:
            problem: Problem = _of_triplets(header, features, rows, pulled)
        else:
            problem = _of_pairs(header, features, rows)
        _require_kept(problem, header["kept"])
    except InputError as error:
        raise type(error)(f"{path}: {error}") from None
    return problem


def _header(lines: Lines) -> dict[str, Any]:
    name, *version = next(lines, (0, [""]))[1]
    if name != PROBLEM_FORMAT:
        raise InputError(f"a plain problem file starts with '{PROBLEM_FORMAT}', and this does not")
    if version not in (["1"], ["2"]):
        raise InputError(
            f"its version is {' '.join(version)[:30]!a}, and this graphmetric reads 1 and 2"
        )
    header: dict[str, Any] = dict.fromkeys(LATER_KEYS, 0)
    for key in FIRST_KEYS + LATER_KEYS * (version == ["2"]):
        if (line := next(lines, None)) is None:
            raise InputError(f"it is cut short: the line '{key}' is missing")
        number, (word, *words) = line
        if word != key:
            raise InputError(f"line {number} must start with '{key}'; got {word[:30]!a}")
        values = _numbers(number, words, header["features"] if key == "kept" else 1)
        if key in FLAGS and not set(values) <= {0, 1}:
            raise InputError(f"line {number}: {key} must be 0 or 1")
        if key in COUNTS and not (values[0].is_integer() and 0 <= values[0] < EXACT_INTEGERS):
            raise InputError(f"line {number}: {key} must be a count; got {words[0][:30]}")
        header[key] = values if key == "kept" else int(values[0]) if key in COUNTS else values[0]
    if bool(header["pairs"]) == bool(header["triplets"]):
        raise InputError("it must hold either pairs or triplets, and not both")
    foreign = ("node_thresholds", "learn_threshold") if header["triplets"] else ("pulled", "pull")
    for key in foreign:
        if header[key]:
            raise InputError(f"{key} must be 0 with {'pairs' if header['pairs'] else 'triplets'}")
    return header


def _table(lines: Lines, length: int, width: int, noun: str) -> Floats:
    rows = [_numbers(number, words, width) for number, words in islice(lines, length)]
    if len(rows) < length:
        raise InputError(f"it is cut short: it holds {len(rows):,} of its {length:,} {noun}")
    return np.array(rows, dtype=np.float64).reshape(length, width)


def _numbers(line: int, words: list[str], count: int) -> list[float]:
    if len(words) != count:
        raise InputError(f"line {line} holds {len(words):,} numbers, and needs {count:,}")
    for word in words:
        if not NUMBER.fullmatch(word.lower()) or "n" in word.lower():  # as in nan and inf
            raise InputError(f"line {line} holds {word[:30]!a} where a finite number belongs")
    return list(map(float, words))


def _nodes(table: Floats, n_nodes: int, noun: str) -> Ints:
    if len(wrong := np.argwhere(~np.isin(table, np.arange(n_nodes)))):
        raise InputError(
            f"row {wrong[0, 0]} (from 0) of the {noun} names node {table[tuple(wrong[0])]:g}, "
            f"but the nodes are 0 to {n_nodes - 1}"
        )
    return table.astype(np.int64)


def _options(header: dict[str, Any]) -> dict[str, Any]:
    loss = "squared_hinge" if header["squared_hinge"] else "hinge"
    return {"loss": loss, **{key: header[key] for key in ("l2", "trace", "diagonal")}}


def _of_pairs(header: dict[str, Any], features: Floats, rows: Floats) -> Problem:
    pairs, signs, weights = _nodes(rows[:, :2], len(features), "pairs"), rows[:, 2], rows[:, 3]
    if len(wrong := np.flatnonzero(abs(signs) != 1)):
        raise InputError(f"pair {pairs[wrong[0]]} has the sign {signs[wrong[0]]:g}, not 1 or -1")
    if len(wrong := np.flatnonzero(pairs[:, 0] == pairs[:, 1])):
        raise InputError(f"pair {pairs[wrong[0]]} joins a node to itself")
    graph = Graph(features, np.unique(np.sort(pairs[signs > 0]), axis=0))
    if len(wrong := np.flatnonzero(graph.linked(pairs) != (signs > 0))):
        raise InputError(f"pair {pairs[wrong[0]]} occurs with both signs")
    erm = incomplete_erm(
        graph,
        pairs=pairs,
        weights=weights,
        margin=header["margin"],
        learn_threshold=header["learn_threshold"],
        **_options(header),
    )
    return _as_matching(erm, graph) if header["node_thresholds"] else _with_ratios(erm, graph)


def _as_matching(erm: ErmProblem, graph: Graph) -> Problem:
    pairs = erm.pairs.listed()
    if erm.variants or erm.margin != 1 or not np.allclose(pairs.counts * erm.n_nodes, 1, 1e-15, 0):
        raise InputError(
            "node thresholds are for max-margin matching, which has the plain hinge, a margin of "
            f"1, and a weight of 1/nodes = {1 / erm.n_nodes!r} on each pair"
        )
    observed = None if len(pairs) == graph.n_pairs else pairs.nodes
    return max_margin_matching(graph, erm.l2, observed=observed, diagonal=erm.diagonal)


def _with_ratios(erm: ErmProblem, graph: Graph) -> ErmProblem:
    """The problem as its builder had it, where the weights show that. Its certificate then fits."""
    pairs = erm.pairs.listed()
    classes = [pairs.counts[side] for side in (pairs.linked, ~pairs.linked)]
    edge, non_edge = (_unit(weights if len(weights) else pairs.counts) for weights in classes)
    if edge is None or non_edge is None:
        return erm
    counts = np.rint(pairs.counts / np.where(pairs.linked, float(edge), float(non_edge)))
    is_complete = len(pairs) == graph.n_pairs and (counts == 1).all()
    rows = AllPairs(graph) if is_complete else pairs.with_counts(frozen(counts))
    return replace(erm, pairs=rows, edge_weight=edge, non_edge_weight=non_edge)


def _unit(weights: Floats) -> Fraction | None:
    """A simple ratio whose whole multiples round to these very weights, if the least is one."""
    unit = Fraction(weights.min()).limit_denominator(LARGEST_DENOMINATOR)
    if unit and np.array_equal(np.rint(weights / float(unit)) * float(unit), weights):
        return unit
    return None


def _of_triplets(
    header: dict[str, Any], features: Floats, rows: Floats, pulled: Floats
) -> TripletProblem:
    nodes, options = _nodes(rows[:, :3], len(features), "triplets"), _options(header)
    problem = triplet_erm(features, nodes, header["margin"], weights=rows[:, 3], **options)
    triplets = problem.triplets.listed()
    if header["pull"] or len(pulled):
        targets = _nodes(pulled, len(features), "pulled pairs")
        return _as_lmnn(problem, targets, header["pull"], options)
    with suppress(InputError):
        graph = Graph(features, triplets.edges.nodes)
        if _has_rows_of(whole := spml(graph, margin=problem.margin, **options), problem):
            return whole
    unit = _unit(triplets.counts)
    if unit is None or not np.isclose(triplets.counts.sum(), 1):  # no mean over repeats
        return problem
    counts = frozen(np.rint(triplets.counts / float(unit)))
    return replace(problem, triplets=triplets.with_counts(counts), weight=unit)


def _as_lmnn(
    problem: TripletProblem, pulled: Ints, pull: float, options: dict[str, Any]
) -> TripletProblem:
    """The triplets of a class's members name the same nodes l, and those of no other class do."""
    n, nodes = problem.n_nodes, problem.triplets.listed().nodes
    parts = np.split(nodes[:, 2], nodes[:, 0].searchsorted(np.arange(1, n)))
    classes: dict[bytes, int] = {}
    labels = [classes.setdefault(np.unique(part).tobytes(), len(classes)) for part in parts]
    pulled = pulled[np.argsort(pulled[:, 0], kind="stable")]
    if len(pulled) and np.array_equal(pulled[:, 0], np.arange(n).repeat(len(pulled) // n)):
        with suppress(InputError):
            targets = pulled[:, 1].reshape(n, -1)
            whole = lmnn(problem.features, labels, pull=pull, targets=targets, **options)
            if problem.margin == 1 and _has_rows_of(whole, problem):
                return whole
    raise InputError(
        "pulled pairs are for LMNN, which has a margin of 1, a pull below 1, as many targets for "
        "each node, and a triplet of weight 1 - pull for each target and each node of another class"
    )


def _has_rows_of(whole: TripletProblem, problem: TripletProblem) -> bool:
    """Whether all triplets of a graph or a labelling are those listed, with their weights."""
    theirs = problem.triplets.listed()
    return (
        whole.n_rows == len(theirs)
        and np.array_equal(whole.triplets.listed().nodes, theirs.nodes)
        and np.allclose(theirs.counts, float(whole.weight), 1e-15, 0)
    )


def _require_kept(problem: Problem, kept: list[float]) -> None:
    ours = np.isin(np.arange(problem.n_features), problem.kept_columns).astype(int).tolist()
    if kept != ours:
        raise InputError(
            f"by the rank rule, the line 'kept' must be: kept {' '.join(map(str, ours))}"
        )
