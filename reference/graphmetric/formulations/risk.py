"""The reconstruction rule g_M, and its 0-1 risk."""

from typing import Any

import numpy as np

from graphmetric.arrays import Bools, Floats, as_metric, row_blocks
from graphmetric.data.floats import dense, owned_floats
from graphmetric.data.graph import LabelledNodes
from graphmetric.data.links import find_node_tuples
from graphmetric.data.table import in_feature_order, node_table
from graphmetric.formulations.erm import complete_erm, incomplete_erm
from graphmetric.formulations.scan import Block, scan
from graphmetric.numerics.distances import differences, quadratic_forms


def pair_distances(features: Any, metric: Any, pairs: Any) -> Floats:
    """D_M(x_i, x_j) = (x_i − x_j)ᵀ M (x_i − x_j) for each pair: a squared distance."""
    table = node_table(features).without_id_columns()
    points, nodes = dense(owned_floats(table)), find_node_tuples(pairs, table.ids)
    matrix = as_metric(in_feature_order(metric, table.column_names), points.shape[1])
    distances = np.empty(len(nodes))
    for rows in row_blocks(len(nodes), points.shape[1]):
        distances[rows] = quadratic_forms(differences(points, nodes[rows]), matrix)
    return distances


def predict_edges(features: Any, metric: Any, pairs: Any) -> Bools:
    """The rule g_M: a pair is an edge where D_M ≤ 1."""
    return pair_distances(features, metric, pairs) <= 1


def reconstruction_risk(graph: LabelledNodes, metric: Any, pairs: Any = None) -> float:
    """The share of pairs that g_M gets wrong.

    Without `pairs` this is the paper's equation 3, over all pairs. With a (B, 2) array or a
    `PairSample` it is equation 7, or the Horvitz-Thompson estimate if the design calls for it.
    """
    problem = complete_erm(graph) if pairs is None else incomplete_erm(graph, pairs=pairs)
    matrix = as_metric(in_feature_order(metric, problem.feature_names), problem.n_features)

    def wrong(block: Block) -> float:
        # D = 1 predicts an edge, so a residual of 0 is an error only for a non-edge.
        errors = np.where(block.pairs.linked, block.residuals > 0, block.residuals >= 0)
        return float(block.pairs.counts @ errors)

    thresholds = np.full(problem.n_nodes, 0.5)
    count = sum(scan(problem.pairs, problem.features, matrix, thresholds, 0.0, wrong))
    return count / problem.edge_weight.denominator
