"""`graphmetric fit`: fit a link predictor, say how good it is, and save it."""

import argparse
import json
import shlex
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Any

from graphmetric.cli import status
from graphmetric.cli.options import add_graph_arguments, rarer_flags, read_options
from graphmetric.cli.paths import OutputPath
from graphmetric.cli.pictures import add_picture_arguments, picture_path
from graphmetric.text import note, shown

if TYPE_CHECKING:
    from graphmetric.data.graph import Graph
    from graphmetric.estimator.evaluation import HeldOutReport
    from graphmetric.estimator.learner import GraphMetricLearner

EXAMPLE = "graphmetric fit nodes.csv edges.csv --model model.npz"
MODEL = "graphmetric-model.npz"
PICTURE = "graphmetric-fit.png"
FEW_EDGES = 50
"""With fewer test edges, the standard error of an AUC is about 0.04 or more."""

LEAST_SHARE = 0.001
"""A feature's share is printed to a tenth of a per cent, so a smaller one says nothing."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--model",
        "-o",
        type=OutputPath,
        default=OutputPath(MODEL),
        metavar="FILE",
        help="where to save the model (default: %(default)s)",
    )
    add("--json", action="store_true", help="print one JSON object, and draw only if asked")
    add("--certificate", type=OutputPath, metavar="FILE", help="save the final program's proof")
    add("--no-test", action="store_true", help="skip the two tests: three times as fast")
    add_picture_arguments(parser, PICTURE)

    # An option that is not given stays out of `args`, so that the learner's default applies.
    unset, off = argparse.SUPPRESS, "store_false"
    private = "keep nothing about single nodes, so that the model can be shared"
    add("--no-memory", dest="memory", action=off, default=unset, help=private)
    add = partial(rarer_flags(parser, "the learner"), default=unset)
    add("--n-components", type=int, metavar="N", help="coordinates of wide features (default: 48)")
    add("--margin", type=float, metavar="X", help="of the hinge (default: chosen by validation)")
    add("--l2", type=float, metavar="X", help="Frobenius penalty (default: chosen by validation)")
    add("--diagonal", action="store_true", help="learn only a weight for each coordinate")
    add("--no-hubs", dest="hubs", action=off, help="one threshold for all nodes")
    add("--no-euclidean", dest="euclidean", action=off, help="no plain distance in the score")
    add("--max-pairs", type=float, metavar="B", help="in the final program (default: 60000)")
    add("--rtol", type=float, metavar="X", help="the final program's relative gap (default: 0.01)")
    add("--seed", dest="random_state", type=int, metavar="N", help="of all draws (default: 0)")
    add_graph_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from graphmetric.budget import progress_line
    from graphmetric.estimator.evaluation import (
        TooSmallToTestError,
        held_out_report,
        missing_links_report,
    )
    from graphmetric.estimator.learner import GraphMetricLearner
    from graphmetric.estimator.links import bare_graph
    from graphmetric.files.graphs import read_network

    picture = picture_path(args, None if args.json else PICTURE)
    nodes, edges = read_network(args.nodes, args.edges, read_options(args))
    graph = bare_graph(edges, len(nodes))
    names = GraphMetricLearner().get_params()
    learner = GraphMetricLearner(**{name: getattr(args, name) for name in names if name in args})
    learner.fit(nodes, graph).save(args.model)
    saved = [f"the model in {args.model}"]
    for line in learner.notes_:
        note("%s", line)
    verify = None
    if args.certificate:
        from graphmetric.oracle.certificate import write_certificate

        write_certificate(learner.solution_, args.certificate)
        saved.append(f"the certificate in {args.certificate}")
        verify = _verify_command(args.certificate, learner.solution_.rtol)
    tests = {"held_out": held_out_report, "missing_links": missing_links_report}
    reports: dict[str, HeldOutReport | None] = dict.fromkeys(tests)
    too_small = []
    with progress_line("Testing"):
        for name, test in {} if args.no_test else tests.items():
            try:
                reports[name] = test(learner, nodes, graph, seed=learner.random_state)
            except TooSmallToTestError as error:
                too_small.append(error)
    for reason in too_small:
        note("%s", reason)
    if picture:
        from graphmetric.plots.link_report import link_report

        link_report(learner, nodes, graph, reports=[r for r in reports.values() if r], path=picture)
        saved.append(f"the picture in {picture}")
    if args.json:
        print(json.dumps(_as_json(learner, graph, reports) | {"verify": verify}))
    else:
        print(*_describe(learner, graph, reports), *(f"Saved {what}." for what in saved), sep="\n")
        if verify:
            print(f"To check the certificate at its own tolerance, run: {verify}")
    return status.PROVED if learner.solution_.certified else status.UNDECIDED


def _verify_command(path: str, rtol: float) -> str:
    """By default `verify` asks for a far smaller gap than a link predictor needs."""
    safe = f"./{path}" if path.startswith("-") else path
    return shlex.join(["graphmetric", "verify", safe, "--rtol", repr(rtol)])


def _describe(
    learner: "GraphMetricLearner", graph: "Graph", reports: "dict[str, HeldOutReport | None]"
) -> list[str]:
    columns = learner.n_features_in_
    lines = [f"Read {graph.n_nodes:,} nodes, {columns:,} features and {graph.n_edges:,} edges."]
    for report in filter(None, reports.values()):
        lines += ["", str(report)]
        lines += ["  With so few edges, these figures are rough."] * (report.n_edges < FEW_EDGES)
    shares = learner.top_features()
    if len(shares := shares[shares >= LEAST_SHARE]):
        lines += ["", "Features that matter, by their share in parting non-edges from edges:"]
        lines += [f"  {share:>6.1%}  {shown(name)}" for name, share in shares.items()]
    solution, problem = learner.solution_, learner.solution_.problem
    return [
        *lines,
        "",
        f"Fitted on all the nodes: incomplete ERM on {problem.n_rows:,} pairs, with balanced "
        f"classes, margin {problem.margin:g} and l2 {problem.l2:g}.",
        solution.message,
    ]


def _as_json(
    learner: "GraphMetricLearner", graph: "Graph", reports: "dict[str, HeldOutReport | None]"
) -> dict[str, Any]:
    measures = ("n_nodes", "n_edges", "density", "auc", "average_precision")
    return {
        "version": 1,
        "n_nodes": graph.n_nodes,
        "n_edges": graph.n_edges,
        **{
            test: report and {name: getattr(report, name) for name in measures}
            for test, report in reports.items()
        },
        "importances": learner.top_features(learner.n_features_in_).to_dict(),
        "settings": asdict(learner.settings_),
        "term_weights": learner.term_weights_,
        "missing_link_weights": learner.missing_link_weights_,
        "threshold": learner.threshold_,
        "lower": learner.solution_.lower,
        "upper": learner.solution_.upper,
        "rtol": learner.solution_.rtol,
        "certified": learner.solution_.certified,
        "notes": learner.notes_,
    }
