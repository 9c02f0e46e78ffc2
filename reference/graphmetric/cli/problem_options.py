"""The options that pose a problem: the formulation, its rows and its settings."""

import argparse
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from graphmetric.cli.options import flag, given, load_graph, rarer_flags, read_options, refuse_given
from graphmetric.cli.paths import InputPath
from graphmetric.errors import InputError

if TYPE_CHECKING:
    from graphmetric.arrays import Floats, Ints
    from graphmetric.data.graph import Graph
    from graphmetric.formulations.problem import Problem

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
VARIANTS = ("trace", "loss")
CLASS_WEIGHTS = ("class_weight", "edge_cost", "non_edge_cost")
ERM = ("label_column", "margin", "learn_threshold", *VARIANTS, *CLASS_WEIGHTS)
FORMULATIONS = {
    "complete": ERM,
    "incomplete": (*ERM, "pairs", "weight_column", "sampling", *SAMPLING),
    "matching": ("label_column", "observed", "network"),
    "triplets": ("triplets", "weight_column", "margin", *VARIANTS),
    "lmnn": ("label_column", "k", "pull", *VARIANTS),
    "spml": ("label_column", "margin", *VARIANTS),
}
NEEDED = {"triplets": "triplets", "lmnn": "label_column"}
"""The option without which a formulation has no rows."""


@dataclass(frozen=True)
class Dataset:
    """What NODES and EDGES hold.

    Attributes:
        graph: It has no edges if the formulation reads none.
        labels: Each node's class, if a column gave them.
    """

    graph: "Graph"
    labels: list[str] | None = None


def add_problem_arguments(parser: argparse.ArgumentParser) -> None:
    """The formulation and its options. Their defaults are None, to tell which were given."""
    add = parser.add_argument_group("the problem").add_argument
    add("--formulation", choices=FORMULATIONS, default="complete", help="(default: complete)")
    add("--label-column", metavar="COLUMN", help="of NODES: link each class, in place of EDGES")
    add("--l2", type=float, metavar="X", help="Frobenius penalty (matching, spml: 0.01; else 0)")
    add("--trace", type=float, metavar="X", help="trace penalty (default: 0)")
    add("--margin", type=float, metavar="X", help="of the hinge (default: 0; triplets, spml: 1)")
    add("--loss", choices=["hinge", "squared_hinge"], help="(default: hinge)")
    add("--diagonal", action="store_true", help="learn only a weight for each column")

    add = parser.add_argument_group("triplets and lmnn").add_argument
    add("--triplets", type=InputPath, metavar="FILE", help="ids: anchor, nearer, further")
    add("--weight-column", metavar="COLUMN", help="of --triplets or --pairs: each row's weight")
    add("--k", type=int, metavar="N", help="lmnn: the targets of each node (default: 3)")
    add("--pull", type=float, metavar="X", help="lmnn: the weight on the targets (default: 0.5)")

    add = parser.add_argument_group("complete and incomplete ERM").add_argument
    add("--learn-threshold", action="store_const", const=True, help="in place of 1; needs --margin")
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


def first_problem_flag(args: argparse.Namespace) -> str | None:
    """An option that poses a problem, if one was given. None of them may be silently ignored."""
    parser = argparse.ArgumentParser()
    add_problem_arguments(parser)
    for name, default in vars(parser.parse_args([])).items():
        if getattr(args, name) != default:
            return flag(name)
    return None


def load_problem(args: argparse.Namespace, in_order_of: "Floats | None" = None) -> "Problem":
    """The problem that the files and the options pose.

    A certificate has no ids. Its features, as `in_order_of`, tell which order it had.
    """
    data = load_data(args)
    return build_problem(args, data if in_order_of is None else _reordered(data, in_order_of))


def load_data(args: argparse.Namespace) -> Dataset:
    """Refuse options that do not go together, and then read NODES and any EDGES."""
    from graphmetric.files.graphs import graph_of_file
    from graphmetric.files.nodes import read_labelled_nodes, read_nodes

    _check_options(args)
    reading = read_options(args)
    if args.triplets is not None:
        table = read_nodes(args.nodes, reading, numeric=True, edges=args.triplets)
        return Dataset(graph_of_file(table, [], args.nodes))
    if args.label_column is None:
        return Dataset(load_graph(args))
    pairs = _pairs_file(args)
    table, labels = read_labelled_nodes(args.nodes, args.label_column, reading, pairs=pairs)
    graph = graph_of_file(table, [], args.nodes)
    if args.formulation != "lmnn":  # which needs no list of the pairs within each class
        graph = graph.from_labels(graph.table, labels)
    return Dataset(graph, labels)


def build_problem(args: argparse.Namespace, data: Dataset) -> "Problem":
    """The problem that the options pose on this data."""
    from graphmetric.files.pairs_and_triplets import read_triplets
    from graphmetric.formulations.erm import complete_erm, incomplete_erm
    from graphmetric.formulations.triplets import lmnn, spml, triplet_erm

    graph = data.graph
    options = given(args, "l2", "diagonal", "margin", "learn_threshold", "k", "pull", *VARIANTS)
    if args.formulation == "matching":
        return _matching(args, graph, options)
    if args.formulation == "lmnn":
        return lmnn(graph, data.labels, **options)
    if args.formulation == "spml":
        return spml(graph, **options)
    if args.formulation == "triplets":
        reading = read_options(args)
        triplets, weights = read_triplets(args.triplets, graph.ids, reading, args.weight_column)
        return triplet_erm(graph, triplets, weights=weights, **options)
    options["class_weight"] = _class_weight(args)
    if args.formulation == "complete":
        return complete_erm(graph, **options)
    if args.pairs is None:
        return incomplete_erm(graph, pairs=_sample(args, graph), **options)
    pairs, weights = _listed_pairs(args, args.pairs, graph)
    return incomplete_erm(graph, pairs=pairs, weights=weights, **options)


def _check_options(args: argparse.Namespace) -> None:
    chosen = args.formulation
    for name in given(args, *(name for names in FORMULATIONS.values() for name in names)):
        if name not in FORMULATIONS[chosen]:
            takers = ", ".join(taker for taker, names in FORMULATIONS.items() if name in names)
            raise InputError(
                f"{flag(name)} does not apply to --formulation {chosen}, only to {takers}"
            )
    if chosen in NEEDED and getattr(args, NEEDED[chosen]) is None:
        raise InputError(f"--formulation {chosen} needs {flag(NEEDED[chosen])}")
    for name in given(args, "triplets", "label_column"):
        if args.edges is not None:
            raise InputError(f"{flag(name)} takes the place of EDGES, so leave out {args.edges}")
        if args.edge_label or args.symmetrize or (args.edge_columns and not _pairs_file(args)):
            raise InputError(f"{flag(name)} takes the place of EDGES, and so of their options")
    if args.pairs is not None:
        refuse_given(args, ("sampling", *SAMPLING), "--pairs")
    elif args.weight_column is not None and args.triplets is None:
        raise InputError("--weight-column names a column of --pairs: give that file too")


def _pairs_file(args: argparse.Namespace) -> str | None:
    return args.pairs or args.observed


def _reordered(data: Dataset, features: "Floats") -> Dataset:
    from graphmetric.data.reordering import in_order_of

    graph = in_order_of(data.graph, features)
    if data.labels is None:
        return Dataset(graph)
    labels = dict(zip(data.graph.ids, data.labels, strict=True))
    return Dataset(graph, [labels[node] for node in graph.ids])


def _matching(args: argparse.Namespace, graph: "Graph", options: dict[str, Any]) -> "Problem":
    from graphmetric.files.graphs import read_graph
    from graphmetric.formulations.matching import max_margin_matching

    observed = None if args.observed is None else _listed_pairs(args, args.observed, graph)[0]
    if not args.network:
        return max_margin_matching(graph, observed=observed, **options)
    others = [
        read_graph(nodes, edges, read_options(args), columns=graph.feature_names)
        for nodes, edges in args.network
    ]
    known = [observed, *[None] * len(others)]
    return max_margin_matching([graph, *others], observed=known, **options)


def _class_weight(args: argparse.Namespace) -> Any:
    costs = given(args, "edge_cost", "non_edge_cost")
    if costs and args.class_weight:
        raise InputError("give --class-weight or class costs, not both")
    return {name.removesuffix("_cost"): cost for name, cost in costs.items()} or args.class_weight


def _sample(args: argparse.Namespace, graph: "Graph") -> Any:
    from graphmetric.data import sampling

    design = args.sampling or "with-replacement"
    others = [name for name in SAMPLING if name not in DESIGNS[design]]
    refuse_given(args, others, f"--sampling {design}")
    options = given(args, *DESIGNS[design])
    if "n_pairs" in DESIGNS[design]:
        options.setdefault("n_pairs", min(PAIRS_PER_NODE * graph.n_nodes, graph.n_pairs))
        return sampling.sample_pairs(graph, replace=design == "with-replacement", **options)
    if missing := [name for name in DESIGNS[design] if name not in (*options, "seed")]:
        raise InputError(f"--sampling {design} needs {flag(missing[0])}")
    draw: Any = {
        "bernoulli": sampling.sample_bernoulli,
        "poisson": sampling.sample_poisson,
        "nodes": sampling.sample_nodes,
        "split": sampling.split_pairs,
    }[design]
    return draw(graph, **options)


def _listed_pairs(
    args: argparse.Namespace, path: str, graph: "Graph"
) -> "tuple[Ints, Floats | None]":
    from graphmetric.files.pairs_and_triplets import read_weighted_pairs

    reading, has_edges = read_options(args), args.label_column is None
    return read_weighted_pairs(path, graph.ids, reading, args.weight_column, has_edges=has_edges)
