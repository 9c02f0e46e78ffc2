"""`graphmetric predict`: score pairs, suggest partners or build a network with a fitted model."""

import argparse
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from graphmetric.cli import status
from graphmetric.cli.options import add_reading_arguments, rarer_flags, read_options
from graphmetric.cli.paths import InputPath, TablePath
from graphmetric.errors import InputError
from graphmetric.files.options import ReadOptions
from graphmetric.text import note

if TYPE_CHECKING:
    from graphmetric.data.table import NodeTable
    from graphmetric.estimator.columns import Columns

EXAMPLE = "graphmetric predict model.npz nodes.csv --top 3 --known-edges edges.csv"
TOP = 10
"""The length of a list of suggestions that a person will read."""

DIGITS = 8
"""Scores are written to this many digits; the rest would differ between machines."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", type=InputPath, help="from `graphmetric fit`")
    add("nodes", metavar="NODES", type=InputPath, help="known or new; columns are matched by name")
    file: dict[str, Any] = {"type": InputPath, "metavar": "FILE"}
    add("--new", help="more nodes; --top then finds partners for these alone", **file)
    add(
        "--known-edges",
        help="the scores use these; --top leaves them out, and a network keeps them",
        **file,
    )
    add("--out", "-o", type=TablePath, metavar="FILE", help=".csv or .tsv (default: print CSV)")

    add = parser.add_argument_group("what to predict").add_mutually_exclusive_group().add_argument
    add("--top", type=int, metavar="K", help=f"each node's K best partners (the default: {TOP})")
    add("--pairs", help="the score of each of these pairs of ids", **file)
    add("--degree", type=int, metavar="B", help="the best network in which each node has B edges")
    add("--degrees", help="the same, from a table of each node's id and degree", **file)
    add = rarer_flags(parser, "the search for a network")
    add("--time-limit", type=float, metavar="SECONDS", help="then give the best one so far")
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from graphmetric.estimator.learner import GraphMetricLearner
    from graphmetric.files.edges import read_edges
    from graphmetric.files.nodes import read_degrees
    from graphmetric.files.pairs_and_triplets import read_pairs
    from graphmetric.files.writing import write_table

    wants_network = args.degree is not None or args.degrees is not None
    if args.time_limit is not None and not wants_network:
        raise InputError("--time-limit applies only to --degree and --degrees")
    options = read_options(args)
    learner = GraphMetricLearner.load(args.model)
    columns = learner.model_.embedding.encoding.columns
    given, first_new = _read_nodes(args, columns, options)
    nodes, ids = columns.read(given), given.ids.labels
    for line in columns.notes_on(nodes):
        note("%s", line)
    known = args.known_edges and read_edges(args.known_edges, ids, options)
    code = status.PROVED
    if args.pairs:
        pairs = read_pairs(args.pairs, ids, options)
        table = learner.predict_pairs(nodes, pairs, known_edges=known)
    elif wants_network:
        degrees = read_degrees(args.degrees, ids, options) if args.degrees else args.degree
        network = learner.predict_network(
            nodes, degrees, known_edges=known, time_limit=args.time_limit
        )
        table = learner.predict_pairs(nodes, network.edges, known_edges=known).drop(columns="link")
        if not network.optimal:
            note("this network is not proved the best (%s)", network.stopped)
            code = status.UNDECIDED
    else:
        sources, k = range(first_new, len(nodes)), TOP if args.top is None else args.top
        table = learner.top_k(nodes, k, nodes=sources, known_edges=known)
    write_table(table.round({"score": DIGITS, "probability": DIGITS}), args.out)
    return code


def _read_nodes(
    args: argparse.Namespace, columns: "Columns", options: ReadOptions
) -> "tuple[NodeTable, int]":
    """NODES followed by any new nodes, and the first row to find partners for."""
    from graphmetric.files.nodes import read_nodes

    # Without this, a table in which a category happens to look like a number would change type.
    options = replace(options, categories=list(columns.categories))
    wanted = columns.names if columns.named else None
    paths = [path for path in (args.nodes, args.new) if path is not None]
    tables = [read_nodes(path, options, columns=wanted) for path in paths]
    if len(tables) == 1:
        return tables[0], 0
    return tables[0].followed_by(tables[1], args.new), len(tables[0])
