"""`graphmetric network`: initialise, augment or filter a network of a given structure."""

import argparse
import json
import re
import sys
from typing import TYPE_CHECKING, Any

from graphmetric.cli import status
from graphmetric.cli.options import (
    add_graph_arguments,
    load_graph,
    rarer_flags,
    read_options,
    refuse_given,
)
from graphmetric.cli.paths import InputPath, MatrixPath, TablePath
from graphmetric.errors import InfeasibleError, InputError, Interrupted
from graphmetric.text import finite_or_none

if TYPE_CHECKING:
    from graphmetric.arrays import Ints
    from graphmetric.data.graph import Graph
    from graphmetric.learning.tasks import Prediction

EXAMPLE = "graphmetric network augment nodes.csv edges.csv --b 12 -o network.csv"
TASKS = ("initialise", "augment", "filter")
ONLY_AUGMENT = ("observed", "non_edges", "unknown", "transductive")
SIZES = ("b", "n_edges", "n_trees", "sizes")
TRAINING = ("l2", "diagonal", "rescale", "exact", "rtol", "time_limit", "seed")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, switch = parser.add_argument, argparse.BooleanOptionalAction
    flag: dict[str, Any] = {"action": "store_true", "default": None}
    read: dict[str, Any] = {"type": InputPath, "metavar": "FILE"}
    tasks = "initialise: link NODES; augment: add edges to EDGES; filter: drop edges from EDGES"
    add("task", metavar="TASK", type=lambda t: t.replace("ize", "ise"), choices=TASKS, help=tasks)
    add("-o", "--output", type=TablePath, metavar="FILE", help="save the edges, not print them")
    add("--details", action="store_true", help="add each edge's distance, and whether it is new")
    add("--json", action="store_true", help="print one JSON object")
    add("--save-metric", type=MatrixPath, metavar="FILE", help="as .csv, .tsv, .json or .npy")
    add("--truth", help="the true edges, only to score the result against", **read)

    add = parser.add_argument_group("the structure").add_argument
    kinds = "b-matching (the default), degree-distribution, tree, forest, chain, cycle or cliques"
    add("--structure", default="b-matching", metavar="NAME", help=kinds)
    add("-b", "--b", type=int, help="the degree (default: from --train; augment validates it)")
    add("--degrees", help="ids and their degrees; in any order for degree-distribution", **read)

    add = rarer_flags(parser, "other sizes")
    add("--n-edges", type=int, metavar="M", help="just M edges, with degrees of at most b")
    add("--n-trees", type=int, metavar="N", help="of a forest")
    add("--sizes", type=_sizes, metavar="N[,N...]", help="of all the cliques, or of each")

    group = parser.add_argument_group("augment", "By default any pair outside EDGES may be added.")
    add = group.add_mutually_exclusive_group().add_argument
    add("--non-edges", help="pairs that are known not to be edges", **read)
    add("--unknown", help="the only pairs whose labels are not known", **read)
    add("--observed", help="the only pairs whose labels are known", **read)
    group.add_argument(
        "--transductive", help="learn with the unknown pairs in the matching", **flag
    )

    add = parser.add_argument_group("the metric").add_argument
    files: dict[str, Any] = {"nargs": 2, "action": "append", "metavar": ("NODES", "EDGES")}
    add("--train", type=InputPath, help="a whole network to learn from (repeatable)", **files)
    add("--use-metric", help="take this matrix, and learn nothing", **read)
    add("--l2", type=_penalty, metavar="X", help="Frobenius penalty, or auto (default: 0.01)")

    add = rarer_flags(parser, "the fit")
    add("--seed", type=int, metavar="N", help="of the validation of l2 or b (default: 0)")
    add("--diagonal", help="learn only a weight for each column", **flag)
    add("--rescale", action=switch, help="learn on columns of unit variance (default: yes)")
    add("--exact", action=switch, help="learn by cutting planes (default: for small tree fits)")
    add("--rtol", type=float, metavar="X", help="relative gap of the fit (default: 1e-6)")
    add("--time-limit", type=float, metavar="SECONDS", help="for each fit and each prediction")
    add_graph_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from graphmetric.files.edges import read_edges
    from graphmetric.inference.arguments import check_size
    from graphmetric.learning import tasks

    graph = _nodes(args) if args.task == "initialise" else load_graph(args)
    options = _options(args, graph)
    truth = args.truth and read_edges(args.truth, graph.ids, read_options(args))
    known = options.get("observed", graph.edges) if args.task == "augment" else None
    if args.truth:
        check_size(graph.n_nodes)  # the AUC ranks every pair
    task: Any = tasks.filter_network if args.task == "filter" else getattr(tasks, args.task)
    try:
        prediction = task(graph, args.structure, **options)
    except InfeasibleError as error:
        raise InfeasibleError(_with_ids(str(error), graph)) from None
    except Interrupted as stop:
        if stop.result is not None:
            _write(args, stop.result, {})
        raise
    _write(args, prediction, {} if truth is None else _scores(prediction, truth, known))
    return status.PROVED if prediction.certified else status.UNDECIDED


def _penalty(text: str) -> float | str:
    try:
        return text if text == "auto" else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected a number or auto; got {text!r}") from None


def _sizes(text: str) -> int | list[int]:
    if not re.fullmatch(r"\d+(,\d+)*", text):
        raise argparse.ArgumentTypeError(f"expected whole numbers such as 3,3,4; got {text!r}")
    return [int(size) for size in text.split(",")] if "," in text else int(text)


def _nodes(args: argparse.Namespace) -> "Graph":
    from graphmetric.files.graphs import graph_of_file
    from graphmetric.files.nodes import read_nodes

    if args.edges is not None:
        raise InputError("initialise takes no EDGES: to learn from a network, use --train")
    return graph_of_file(read_nodes(args.nodes, read_options(args), numeric=True), [], args.nodes)


def _options(args: argparse.Namespace, graph: "Graph") -> dict[str, Any]:
    from graphmetric.files.graphs import read_graph
    from graphmetric.files.matrices import read_matrix
    from graphmetric.files.nodes import read_degrees

    if args.task != "augment":
        refuse_given(args, ONLY_AUGMENT, args.task)
    reading, columns = read_options(args), graph.feature_names
    options = {name: getattr(args, name) for name in (*SIZES, *TRAINING, "transductive")}
    options["observed"] = _observed(args, graph)
    if args.train:
        options["train"] = [read_graph(n, e, reading, columns=columns) for n, e in args.train]
    if args.use_metric:
        options["metric"] = read_matrix(args.use_metric, reading, names=columns)
    if args.degrees:
        if args.b is not None:
            raise InputError("give --b or --degrees, not both")
        degrees = read_degrees(args.degrees, graph.ids, reading)
        options["b" if args.structure == "b-matching" else "degrees"] = degrees
    return {name: value for name, value in options.items() if value is not None}


def _observed(args: argparse.Namespace, graph: "Graph") -> "Ints | None":
    import numpy as np

    from graphmetric.files.pairs_and_triplets import read_pairs
    from graphmetric.learning.observation import other_pairs

    if not (path := args.observed or args.non_edges or args.unknown):
        return None
    pairs = read_pairs(path, graph.ids, read_options(args))
    if not args.non_edges:
        return pairs if args.observed else other_pairs(pairs, graph.n_nodes)
    if len(clashes := pairs[graph.linked(pairs)]):
        first, second = (graph.ids[node] for node in clashes[0])
        raise InputError(
            f"{path} lists {first!r} and {second!r} as a non-edge, but they are linked"
        )
    return np.vstack([graph.edges, pairs])


def _with_ids(message: str, graph: "Graph") -> str:
    """Inference knows nodes by their rows."""

    def named(place: re.Match[str]) -> str:
        return re.sub(r"\d+", lambda row: repr(graph.ids[int(row[0])]), place[0])

    return re.sub(r"\bnode \d+|\bpair \(\d+, \d+\)", named, message)


def _scores(prediction: "Prediction", truth: "Ints", known: "Ints | None") -> dict[str, Any]:
    """On the pairs that the task was free to decide, if it was told the others."""
    from graphmetric.inference.evaluation import hamming_loss, recall, structure_roc
    from graphmetric.learning.observation import other_pairs

    pairs = None if known is None else other_pairs(known, prediction.given.n_nodes)
    return {
        "recall": recall(truth, prediction, pairs=pairs),
        "hamming_loss": hamming_loss(truth, prediction, pairs=pairs),
        "auc": structure_roc(truth, prediction, prediction.distances, pairs=pairs).auc,
        "pairs": "all" if pairs is None else "the unknown",
    }


def _write(args: argparse.Namespace, prediction: "Prediction", scores: dict[str, Any]) -> None:
    import pandas as pd

    from graphmetric.files.matrices import write_metric
    from graphmetric.files.writing import write_table

    given, edges = prediction.given, prediction.edges
    table = pd.DataFrame(prediction.links, columns=["source", "target"], dtype=object)
    if args.details:
        table["distance"] = prediction.lengths
        table["new"] = (~given.linked(edges)).astype(int)
    if prediction.zero_optimum and not args.json:  # which must be read before the edges are
        _report(prediction, scores)
    if args.output or not args.json:
        write_table(table, args.output)
    if args.json:
        print(json.dumps(_as_json(prediction, scores)))
    elif not prediction.zero_optimum:
        _report(prediction, scores)
    if args.save_metric:
        write_metric(prediction, args.save_metric, given.feature_names, "see --json")


def _report(prediction: "Prediction", scores: dict[str, Any]) -> None:
    print(prediction, file=sys.stderr)
    if scores:
        line = "On {pairs} pairs: recall {recall:.3f}, Hamming loss {hamming_loss}, AUC {auc:.3f}."
        print(line.format(**scores), file=sys.stderr)


def _as_json(prediction: "Prediction", scores: dict[str, Any]) -> dict[str, Any]:
    fit, network, ids = prediction.fit, prediction.network, prediction.given.ids
    named = {
        name: [[ids[i], ids[j]] for i, j in getattr(prediction, name).tolist()]
        for name in ("edges", "added", "removed")
    }
    return {
        "version": 1,
        "certified": prediction.certified,
        "zero_optimum": prediction.zero_optimum,
        "network": {
            "cost": network.cost,
            "lower": finite_or_none(network.lower),
            "optimal": network.optimal,
            "rtol": 0,
        },
        "fit": fit
        and {
            "lower": getattr(fit, "lower", None),
            "upper": finite_or_none(fit.upper),
            "rtol": getattr(fit, "rtol", None),
            "message": fit.message,
        },
        "l2": prediction.l2,
        "chosen_b": prediction.selection and prediction.selection.b,
        "scores": scores or None,
        "notes": list(prediction.notes),
        "features": list(prediction.given.feature_names),
        "metric": prediction.metric.tolist() if prediction.has_metric else None,
        "factor": prediction.factor.tolist(),
        **named,
    }
