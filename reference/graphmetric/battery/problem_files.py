"""From a certificate or a plain problem file back to its `Problem`."""

import codecs
import os
from typing import Any

import numpy as np

from graphmetric.arrays import Floats, frozen
from graphmetric.battery.plain_files import PROBLEM_FORMAT
from graphmetric.battery.plain_problems import read_plain_problem
from graphmetric.data.graph import Graph
from graphmetric.data.pairs import pairs_from_ranks
from graphmetric.errors import InputError, TooLargeError
from graphmetric.formulations.erm import ErmProblem
from graphmetric.formulations.matching import MatchingProblem
from graphmetric.formulations.pair_sets import AllPairs, ListedPairs, PairSet
from graphmetric.formulations.problem import Problem
from graphmetric.formulations.triplet_sets import AllTriplets, ListedTriplets, TripletSet
from graphmetric.formulations.triplets import TripletProblem
from graphmetric.limits import MAX_FEATURE_ENTRIES
from graphmetric.numerics.rounding import central_row
from graphmetric.verifier.reader import SIGNATURE, interpret, read_fields
from graphmetric.verifier.rows import Certificate
from graphmetric.verifier.statement import difference, fingerprint, state


def read_problem(path: str | os.PathLike[str]) -> Problem:
    """The problem in a certificate or in a plain problem file, of any version.

    A certificate's bounds are not verified here: give its path to `verify`, or to `check` as
    `bounds`. It leaves out nodes that occur in no row, so those get the features of a central one.

    A plain file's weight such as 1/190 is read as that ratio, so the file usually gives the very
    problem of its certificate. Where it cannot, as with inclusion probabilities, the two differ by
    a rounding and `check` refuses to mix them: read the problem from the certificate.

    Raises:
        InputError: If the file is neither, is damaged, or states a program that graphmetric lacks.
    """
    kind = problem_file_kind(path)
    if kind is None:
        raise InputError(f"{path} is neither a graphmetric certificate nor a plain problem file")
    if kind == "plain":
        return read_plain_problem(path)
    problem = _of_certificate(interpret(fields := read_fields(path)))
    if fault := difference(fingerprint(fields), fingerprint(state(problem))):
        raise InputError(f"{path} states a problem that graphmetric would not pose: its {fault}")
    return problem


def problem_file_kind(path: str | os.PathLike[str]) -> str | None:
    """By the file's first words: "certificate", "plain" or None."""
    try:
        with open(os.fspath(path), "rb") as file:
            start = file.read(1000)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except TypeError:
        raise InputError(f"a problem is read from a file's path; got {path!r:.60}") from None
    if start.startswith(SIGNATURE):
        return "certificate"
    is_plain = start.removeprefix(codecs.BOM_UTF8).lstrip().startswith(PROBLEM_FORMAT.encode())
    return "plain" if is_plain else None


def _of_certificate(c: Certificate) -> Problem:
    options: dict[str, Any] = {
        "features": frozen(_all_features(c)),
        "margin": c.margin,
        "l2": c.l2,
        "trace": c.trace,
        "loss": "squared_hinge" if c.squared else "hinge",
        "diagonal": c.diagonal,
    }
    if c.on_triplets:
        return TripletProblem(triplets=_triplets(c), weight=c.edge_weight, pull=c.pull, **options)
    options.update(pairs=_pairs(c), edge_weight=c.edge_weight, non_edge_weight=c.non_edge_weight)
    if not c.node_thresholds:
        return ErmProblem(learn_threshold=c.learn_threshold, **options)
    has_one_weight = c.edge_weight == c.non_edge_weight and (c.counts == 1).all()
    if not (c.l2 and c.margin == 1 and has_one_weight):
        raise InputError("max-margin matching needs l2 above 0, a margin of 1 and equal weights")
    return MatchingProblem(**options)


def _all_features(c: Certificate) -> Floats:
    if c.n_nodes * c.n_features > MAX_FEATURE_ENTRIES:
        raise TooLargeError(
            f"{c.n_nodes:,} nodes with {c.n_features:,} features are past the limit of "
            f"{MAX_FEATURE_ENTRIES:,} values"
        )
    features = np.full((c.n_nodes, c.n_features), central_row(c.features))
    features[c.nodes] = c.features
    return features


def _pairs(c: Certificate) -> PairSet:
    if c.all_pairs:
        return AllPairs(Graph(c.features, pairs_from_ranks(c.edges.astype(np.int64))))
    return ListedPairs(*map(frozen, (c.nodes[c.pairs].astype(np.int64), c.linked, c.counts)))


def _triplets(c: Certificate) -> TripletSet:
    if len(c.targets):
        return AllTriplets(frozen(c.targets.astype(np.int64)), frozen(c.classes.astype(np.int64)))
    return ListedTriplets(frozen(c.nodes[c.triplets].astype(np.int64)), frozen(c.counts))
