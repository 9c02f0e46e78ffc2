"""The options that commands share: which graph to read, and which problem to pose on it."""

import argparse
from collections.abc import Callable
from dataclasses import fields
from typing import TYPE_CHECKING, Any

from graphmetric.cli.paths import InputPath
from graphmetric.errors import InputError
from graphmetric.files.options import ReadOptions

if TYPE_CHECKING:
    from graphmetric.arrays import Ints
    from graphmetric.data.graph import Graph
    from graphmetric.formulations.problem import Problem

RARELY = "(rarely needed)"
"""Ends the title of a section of the help that is shown last."""

PAIRS_PER_NODE = 10
"""The default sample is in proportion to n, which keeps the rate of learning from all pairs."""

# Each design's own options, and below them each formulation's.
DESIGNS = {
    "with-replacement": ("n_pairs", "seed"),
    "without-replacement": ("n_pairs", "seed"),
    "bernoulli": ("rate", "seed"),
    "poisson": ("edge_rate", "non_edge_rate", "seed"),
    "nodes": ("n_nodes", "seed"),
    "split": (),
}
SAMPLING = tuple(dict.fromkeys(name for names in DESIGNS.values() for name in names))
ERM = ("margin", "class_weight", "edge_cost", "non_edge_cost")
FORMULATIONS = {
    "complete": ERM,
    "incomplete": (*ERM, "pairs", "sampling", *SAMPLING),
    "matching": ("observed", "network"),
}


def rarer_flags(
    parser: argparse.ArgumentParser, topic: str, advice: str | None = None
) -> Callable[..., argparse.Action]:
    """The `add_argument` of a section at the end of the help, for flags that few users need."""
    return parser.add_argument_group(f"{topic} {RARELY}", advice).add_argument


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
    add("--edges-header", action=switch, help="the same for lists of edges or pairs")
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
    return ReadOptions(**_given(args, *(field.name for field in fields(ReadOptions))))


def load_graph(args: argparse.Namespace) -> "Graph":
    """The graph in NODES and EDGES."""
    from graphmetric.files.graphs import read_graph

    return read_graph(args.nodes, args.edges, read_options(args))


def add_problem_arguments(parser: argparse.ArgumentParser) -> None:
    """The formulation and its options. Their defaults are None, to tell which were given."""
    add = parser.add_argument_group("the problem").add_argument
    add("--formulation", choices=FORMULATIONS, default="complete", help="(default: complete)")
    add("--l2", type=float, metavar="X", help="Frobenius penalty (default: 0; matching: 0.01)")
    add("--diagonal", action="store_true", help="learn only a weight for each column")

    add = parser.add_argument_group("complete and incomplete ERM").add_argument
    add("--margin", type=float, metavar="X", help="of the hinge (default: 0)")
    add("--class-weight", choices=["balanced"], help="give edges and non-edges half each")
    add("--edge-cost", type=float, metavar="X", help="multiplies the weight of an edge")
    add("--non-edge-cost", type=float, metavar="X", help="multiplies the weight of a non-edge")

    add = rarer_flags(parser, "incomplete ERM")
    designs = f"{', '.join(DESIGNS)} (default: the first)"
    add("--sampling", choices=DESIGNS, metavar="DESIGN", help=designs)
    add("--n-pairs", type=float, metavar="B", help=f"to draw (default: {PAIRS_PER_NODE} a node)")
    add("--rate", type=float, metavar="P", help="bernoulli: the chance of keeping a pair")
    add("--edge-rate", type=float, metavar="P", help="poisson: the chance of keeping an edge")
    add("--non-edge-rate", type=float, metavar="P", help="poisson: the same for a non-edge")
    add("--n-nodes", type=float, metavar="M", help="nodes: draw M, and take all their pairs")
    add("--seed", type=int, metavar="N", help="of the draw (default: 0)")
    add("--pairs", type=InputPath, metavar="FILE", help="use these pairs, and draw none")

    add = rarer_flags(parser, "matching")
    add("--observed", type=InputPath, metavar="FILE", help="the only pairs whose labels are known")
    add(
        "--network",
        type=InputPath,
        nargs=2,
        action="append",
        metavar=("NODES", "EDGES"),
        help="a further, fully observed network with the same columns (repeatable)",
    )


def build_problem(args: argparse.Namespace, graph: "Graph") -> "Problem":
    """The problem that the options pose on this graph."""
    from graphmetric.formulations.erm import complete_erm, incomplete_erm

    offered = [name for names in FORMULATIONS.values() for name in names]
    _refuse_others(
        args, offered, FORMULATIONS[args.formulation], f"--formulation {args.formulation}"
    )
    options = _given(args, "l2", "diagonal", "margin")
    if args.formulation == "matching":
        return _matching(args, graph, options)
    options["class_weight"] = _class_weight(args)
    if args.formulation == "complete":
        return complete_erm(graph, **options)
    return incomplete_erm(graph, pairs=_sample(args, graph), **options)


def _matching(args: argparse.Namespace, graph: "Graph", options: dict[str, Any]) -> "Problem":
    from graphmetric.files.graphs import read_graph
    from graphmetric.formulations.matching import max_margin_matching

    observed = None if args.observed is None else _listed_pairs(args, args.observed, graph)
    if not args.network:
        return max_margin_matching(graph, observed=observed, **options)
    others = [
        read_graph(nodes, edges, read_options(args), columns=graph.feature_names)
        for nodes, edges in args.network
    ]
    known = [observed, *[None] * len(others)]
    return max_margin_matching([graph, *others], observed=known, **options)


def _class_weight(args: argparse.Namespace) -> Any:
    costs = _given(args, "edge_cost", "non_edge_cost")
    if costs and args.class_weight:
        raise InputError("give --class-weight or class costs, not both")
    return {name.removesuffix("_cost"): cost for name, cost in costs.items()} or args.class_weight


def _sample(args: argparse.Namespace, graph: "Graph") -> Any:
    from graphmetric.data import sampling

    if args.pairs is not None:
        _refuse_others(args, ("sampling", *SAMPLING), (), "--pairs")
        return _listed_pairs(args, args.pairs, graph)
    design = args.sampling or "with-replacement"
    _refuse_others(args, SAMPLING, DESIGNS[design], f"--sampling {design}")
    options = _given(args, *DESIGNS[design])
    if "n_pairs" in DESIGNS[design]:
        options.setdefault("n_pairs", min(PAIRS_PER_NODE * graph.n_nodes, graph.n_pairs))
        return sampling.sample_pairs(graph, replace=design == "with-replacement", **options)
    if missing := [name for name in DESIGNS[design] if name not in (*options, "seed")]:
        raise InputError(f"--sampling {design} needs {_flag(missing[0])}")
    draw: Any = {
        "bernoulli": sampling.sample_bernoulli,
        "poisson": sampling.sample_poisson,
        "nodes": sampling.sample_nodes,
        "split": sampling.split_pairs,
    }[design]
    return draw(graph, **options)


def _listed_pairs(args: argparse.Namespace, path: str, graph: "Graph") -> "Ints":
    from graphmetric.files.edges import read_pairs

    return read_pairs(path, graph.ids, read_options(args))


def _given(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}


def _refuse_others(args: argparse.Namespace, offered: Any, allowed: Any, choice: str) -> None:
    for name in _given(args, *offered):
        if name not in allowed:
            raise InputError(f"{_flag(name)} does not apply to {choice}")


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
