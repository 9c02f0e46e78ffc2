"""What a fitted model can be asked: scores of pairs, each node's best partners, a whole network."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit
from sklearn.exceptions import NotFittedError as SklearnNotFittedError

from graphmetric.arrays import Bools, Floats, Ints, as_count
from graphmetric.data.pairs import check_listable
from graphmetric.errors import GraphMetricError, TooLargeError
from graphmetric.estimator.links import adjacency, as_links, as_row_pairs, as_rows, bare_graph
from graphmetric.estimator.model import LinkModel
from graphmetric.estimator.nodes import Nodes
from graphmetric.estimator.ranking import top_partners
from graphmetric.inference.degrees import one_for_each_node

if TYPE_CHECKING:
    from graphmetric.inference.network import Network


class NotFittedError(GraphMetricError, SklearnNotFittedError):
    """The learner was used before `fit`."""


class LinkPredictions:
    """The predictions of `GraphMetricLearner`.

    In each, `features` may hold training nodes, new nodes or both, in any order. The score uses
    the training graph, if it is remembered, and any `known_edges` among the rows of `features`.
    """

    model_: LinkModel

    def decision_function(self, features: Any, pairs: Any, *, known_edges: Any = None) -> Floats:
        """A score for each pair: larger is more likely linked, and above 0 predicts a link.

        It is the log-odds of a link, less `threshold_`.
        """
        nodes = self._read(features)
        return self.model_.scores(nodes, as_row_pairs(pairs, nodes), _rows(known_edges, nodes))

    def predict(self, features: Any, pairs: Any, *, known_edges: Any = None) -> Bools:
        """Whether each pair is predicted to be linked."""
        return self.decision_function(features, pairs, known_edges=known_edges) > 0

    def link_probability(self, features: Any, pairs: Any, *, known_edges: Any = None) -> Floats:
        """The probability that each pair is linked.

        With a new node, it assumes a graph as dense as the training graph. Between two known
        nodes that have no edge yet, it assumes that a tenth of the links are missing.

        A known edge has its odds multiplied by ten, which undoes that tenth. Its score is too high
        all the same, as the model has seen it.
        """
        scores = self.decision_function(features, pairs, known_edges=known_edges)
        return expit(scores + self.model_.threshold)

    def predict_pairs(self, features: Any, pairs: Any, *, known_edges: Any = None) -> pd.DataFrame:
        """A table of these pairs: source, target, score, probability, and link (1 or 0)."""
        nodes = self._read(features)
        ends = as_row_pairs(pairs, nodes)
        return self._table(nodes, ends, self.model_.scores(nodes, ends, _rows(known_edges, nodes)))

    def top_k(
        self, features: Any, k: int = 10, *, nodes: Any = None, known_edges: Any = None
    ) -> pd.DataFrame:
        """The k most likely partners of each node, best first, in the table of `predict_pairs`.

        The answer is exact, and no n × n array is built.

        All pairs within three steps of each other are scored, which takes most of the time in a
        dense graph.

        Args:
            features: All the nodes that may be partners.
            k: How many partners a node gets, if there are so many.
            nodes: The nodes to find partners for. The default is all.
            known_edges: Edges to leave out, so that only missing links are suggested.
        """
        table, k = self._read(features), as_count(k, "k")
        sources = np.arange(len(table)) if nodes is None else as_rows(nodes, table, "nodes")
        check_listable(len(sources) * (k := min(k, len(table))))
        excluded, edges = sparse.eye_array(len(table), format="csr"), _rows(known_edges, table)
        if edges is not None and len(edges):
            excluded = excluded + adjacency(bare_graph(edges, len(table)))
            # A private model would take nodes that are all new for known nodes without edges.
            if not len(self.model_.embedding.memory.keys) and not np.isin(sources, edges).any():
                edges = None
        profiles = self.model_.profiles(table, edges)
        pairs, odds = top_partners(self.model_.score, profiles, sources, k, excluded)
        return self._table(table, pairs, odds - self.model_.threshold)

    def predict_network(
        self,
        features: Any,
        degrees: Any,
        *,
        known_edges: Any = None,
        time_limit: float | None = None,
    ) -> "Network":
        """The network of the highest total score in which each node has the degree asked for.

        Args:
            features: The nodes.
            degrees: One number, one for each row, or a dict or Series by id.
            known_edges: Edges that the network must hold. They count towards the degrees.
            time_limit: Seconds, as for `b_matching`.

        Returns:
            The result of `b_matching`, whose costs are minus the scores. Its `edges` are row
            numbers, and its `links` are ids.
        """
        from graphmetric.estimator.link_costs import LinkCosts
        from graphmetric.inference.b_matching import b_matching
        from graphmetric.inference.costs import MAX_SCANNED_NODES

        nodes, model = self._read(features), self.model_
        if len(nodes) > MAX_SCANNED_NODES:
            raise TooLargeError(
                f"a network with given degrees takes at most {MAX_SCANNED_NODES:,} nodes; "
                f"got {len(nodes):,}: ask for each node's top k instead"
            )
        wanted, forced = _in_row_order(degrees, nodes), _rows(known_edges, nodes)
        costs = LinkCosts(model.score, model.profiles(nodes, forced), model.threshold)
        network = b_matching(costs, wanted, forced_in=forced, time_limit=time_limit)
        return network if nodes.lookup.are_rows else replace(network, ids=tuple(nodes.ids))

    def _fitted(self) -> LinkModel:
        if not hasattr(self, "model_"):
            raise NotFittedError("this learner is not fitted yet: call fit(features, edges) first")
        return self.model_

    def _read(self, features: Any) -> Nodes:
        return self._fitted().embedding.encoding.columns.read(features)

    def _table(self, nodes: Nodes, pairs: Ints, scores: Floats) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "source": nodes.ids[pairs[:, 0]],
                "target": nodes.ids[pairs[:, 1]],
                "score": scores,
                "probability": expit(scores + self.model_.threshold),
                "link": (scores > 0).astype(np.int64),
            }
        )


def _rows(known_edges: Any, nodes: Nodes) -> Ints | None:
    return None if known_edges is None else as_links(known_edges, nodes).edges


def _in_row_order(degrees: Any, nodes: Nodes) -> Any:
    if not isinstance(degrees, Mapping | pd.Series):
        return degrees
    rows = as_rows(degrees.keys(), nodes, "degrees")
    cells = [cell for _, cell in degrees.items()]
    return one_for_each_node(cells, rows, nodes.ids.tolist(), "degrees")
