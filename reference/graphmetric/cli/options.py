"""The options that commands share: which graph to read, and how."""

import argparse
from collections.abc import Callable, Iterable
from dataclasses import fields
from typing import TYPE_CHECKING, Any

from graphmetric.cli.paths import InputPath
from graphmetric.errors import InputError
from graphmetric.files.options import ReadOptions

if TYPE_CHECKING:
    from graphmetric.data.graph import Graph

RARELY = "(rarely needed)"
"""Ends the title of a section of the help that is shown last."""


def rarer_flags(
    parser: argparse.ArgumentParser, topic: str, advice: str | None = None
) -> Callable[..., argparse.Action]:
    """The `add_argument` of a section at the end of the help, for flags that few users need."""
    return parser.add_argument_group(f"{topic} {RARELY}", advice).add_argument


def flag(name: str) -> str:
    """An option as the user types it."""
    return "--" + name.replace("_", "-")


def given(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Those of these options that were given, by name."""
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}


def refuse_given(args: argparse.Namespace, names: Iterable[str], choice: str) -> None:
    """Refuse any of these options, which the user's `choice` would leave without effect."""
    for name in given(args, *names):
        raise InputError(f"{flag(name)} does not apply to {choice}")


def add_graph_arguments(parser: argparse.ArgumentParser) -> None:
    """NODES, EDGES and the options for reading them."""
    parser.add_argument(
        "nodes",
        metavar="NODES",
        type=InputPath,
        help="a table with an id column, then features; or a .npy, .npz or GraphML file",
    )
    parser.add_argument(
        "edges",
        metavar="EDGES",
        type=InputPath,
        nargs="?",
        help="a table of two ids, or an adjacency matrix; not needed if NODES holds the edges",
    )
    add_reading_arguments(parser)


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    """The options for reading files, for a command that names its files in its own way."""
    advice = "A message says when one is. A COLUMN is a name, or a number from 1."
    add = rarer_flags(parser, "reading files", advice)
    switch = argparse.BooleanOptionalAction
    add("--encoding", metavar="NAME", help="of text files, such as cp1252 (default: UTF-8)")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: . or ,")
    add("--nodes-header", action=switch, help="whether the first row of NODES names its columns")
    add("--edges-header", action=switch, help="the same for lists of edges, pairs or triplets")
    add("--id-column", metavar="COLUMN", help="holds the ids; 'none' numbers the rows")
    add("--first-row", type=int, metavar="N", help="0 or 1: the first row's number in EDGES")
    columns: dict[str, Any] = {"action": "append", "metavar": "COLUMN"}
    add("--ignore-column", dest="ignore_columns", help="is not a feature (repeatable)", **columns)
    add("--category", dest="categories", help="is text, not numbers (repeatable)", **columns)
    add("--edge-columns", nargs=2, metavar="COLUMN", help="hold the two ends of an edge")
    add("--edge-label", metavar="COLUMN", help="says which rows are edges (1) and which not (0)")
    add("--ignore-edge-data", action="store_true", help="ignore weights and other edge columns")
    add("--symmetrize", action="store_true", help="a link in either direction is an edge")


def read_options(args: argparse.Namespace) -> ReadOptions:
    """What the user said about the files."""
    return ReadOptions(**given(args, *(field.name for field in fields(ReadOptions))))


def load_graph(args: argparse.Namespace) -> "Graph":
    """The graph in NODES and EDGES."""
    from graphmetric.files.graphs import read_graph

    return read_graph(args.nodes, args.edges, read_options(args))
