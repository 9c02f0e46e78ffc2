"""Labels, targets, triplets and weights meet their rows by index, or are refused as ambiguous."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import graphmetric as gm

X = pd.DataFrame({"x": [0.5, 1.5, 3.5, 7.5, 8.5, 12.5]})
Y = pd.Series(list("aabbcc"))
TARGETS = pd.DataFrame([1, 0, 3, 2, 5, 4])
SHUFFLE = [2, 5, 0, 3, 1, 4]
FILTERED = [10, 30, 20, 70, 50, 60]
T = pd.DataFrame({"anchor": [0, 2, 4], "positive": [1, 3, 5], "negative": [2, 5, 0]})
W = pd.Series([1.0, 2.0, 4.0])
GRAPH = gm.Graph.from_labels(X, Y)
SAME_CLASS = {(0.5, 1.5), (3.5, 7.5), (8.5, 12.5)}


def linked_values(features, pairs):
    return set(map(tuple, np.sort(features[pairs, 0]).tolist()))


def by_from_labels(features, labels):
    graph = gm.Graph.from_labels(features, labels)
    return linked_values(graph.features, graph.edges)


def by_lmnn(features, labels, **options):
    problem = gm.lmnn(features, labels, k=1, **options)
    return linked_values(problem.features, problem.triplets.targets)


def triplet_weights(rows, weights):
    return gm.triplet_erm(X, rows, weights=weights).triplets.counts.tolist()


def pair_weights(rows, weights):
    pairs = rows.iloc[:, :2] if isinstance(rows, pd.DataFrame) else rows[:, :2]
    return gm.incomplete_erm(GRAPH, pairs=pairs, weights=weights).pairs.counts.tolist()


def network(order):
    graph = nx.Graph()
    graph.add_nodes_from((node, {"x": X.x[node]}) for node in order)
    return graph


MATCHED_LABELS = {
    "list": (X, list(Y)),
    "column": (X.to_numpy(), Y.to_numpy()[:, None]),
    "frame of labels": (X, Y.to_frame()),
    "categorical": (X, Y.astype(pd.CategoricalDtype(list("zcba")))),
    "nullable": (X, pd.Series([2**60, 2**60, 2**60 + 1, 2**60 + 1, 0, 0], dtype="Int64")),
    "sparse features": (sparse.csr_array(X), Y),
    "shuffled together": (X.loc[SHUFFLE], Y[SHUFFLE]),
    "shuffled apart": (X.loc[SHUFFLE], Y[::-1]),
    "filtered": (X.set_axis(FILTERED), Y.set_axis(FILTERED).sort_index()),
    "split, then an array": (X.to_numpy(), Y.set_axis(FILTERED)),
    "split, then scaled": (X, Y.set_axis(FILTERED)),
    "split, then encoded": (X.set_axis(FILTERED), Y),
    "joined": (X.set_axis([0, 1, 2] * 2), Y.set_axis([0, 1, 2] * 2)),
    "joined, then encoded": (X.set_axis([0, 1, 2] * 2), Y),
    "named count": (X.rename_axis("id"), Y.rename_axis("id")[SHUFFLE]),
    "networkx": (network(SHUFFLE), Y[::-1]),
}
UNCLEAR_LABELS = {
    "scaled": (X.loc[SHUFFLE].reset_index(drop=True), Y[SHUFFLE], r"labels.sort_index\(\); to go"),
    "array": (X.to_numpy(), Y[SHUFFLE], "could follow the rows of the features or their own"),
    "encoded": (X.loc[SHUFFLE], Y[SHUFFLE].reset_index(drop=True), r"labels.loc\[features.index"),
    "ids as text": (X.set_axis(list(map(str, SHUFFLE))), Y, "the two readings differ"),
    "joined": (X.set_axis([0, 1, 2] * 2), Y.set_axis([0, 1, 2] * 2)[::-1], "not name each row"),
    "other rows": (X.set_axis(FILTERED), Y.set_axis(range(10, 16)), "does not name each row"),
    "repeated": (X.set_axis(list("pqrstu")), Y.set_axis(list("ppqrst")), "does not name each row"),
    "id column": (X.assign(id=FILTERED), Y.set_axis(FILTERED)[::-1], r"set_index\('id'\)"),
    "missing": (X, pd.Series([1, 1, None, 2, 3, 3], dtype="Int64"), "row 2 .* has no label"),
    "several each": (X, [[1], [2, 3]] * 3, "each label must be one class"),
    "masked": (X, np.ma.masked_equal([1, 1, -1, -1, 3, 3], -1), "row 2 .* has no label"),
}


@pytest.mark.parametrize("read", [by_from_labels, by_lmnn])
@pytest.mark.parametrize("case", MATCHED_LABELS)
def test_labels_find_their_nodes(read, case):
    assert read(*MATCHED_LABELS[case]) == SAME_CLASS


@pytest.mark.parametrize("read", [by_from_labels, by_lmnn])
@pytest.mark.parametrize("case", UNCLEAR_LABELS)
def test_unclear_labels_are_refused(read, case):
    features, labels, message = UNCLEAR_LABELS[case]
    with pytest.raises(gm.InputError, match=message):
        read(features, labels)


def test_ids_that_reorder_the_features_need_labels_with_an_index():
    features, ids = X.set_axis(FILTERED), sorted(FILTERED)
    graph = gm.Graph.from_labels(features, Y.set_axis(FILTERED), ids=ids)
    assert linked_values(graph.features, graph.edges) == SAME_CLASS
    for labels in list(Y), Y:
        with pytest.raises(gm.InputError, match="could follow the features' rows or `ids`"):
            gm.Graph.from_labels(features, labels, ids=ids)


def test_a_frame_of_targets_goes_by_its_index_and_may_hold_ids():
    names = np.array(list("pqrstu"))
    targets = pd.DataFrame(names[[1, 2, 0, 4, 5, 3]], index=names)
    problem = gm.lmnn(X.set_axis(names), list("aaabbb"), targets=targets.iloc[SHUFFLE])
    assert problem.triplets.targets[:, 1].tolist() == [1, 2, 0, 4, 5, 3]
    with pytest.raises(gm.InputError, match="the targets could follow the rows"):
        gm.lmnn(X, Y, targets=TARGETS.loc[SHUFFLE])


@pytest.mark.parametrize("read", [triplet_weights, pair_weights])
def test_weights_find_their_rows(read):
    index = [7, 3, 5]
    assert read(T.set_axis(index), W.set_axis(index).sort_index()) == [1, 2, 4]
    assert read(T[::-1], W[::-1].to_frame()) == [1, 2, 4]
    assert read(T.set_axis([0, 0, 1]), W.set_axis([0, 0, 1])) == [1, 2, 4]
    assert read(T.to_numpy(), W.set_axis(index).astype("Int64")) == [1, 2, 4]
    for rows, weights in [(T, W[::-1]), (T[::-1], W), (T.to_numpy(), W[::-1])]:
        with pytest.raises(gm.InputError, match=r"readings differ.*weights\.to_numpy"):
            read(rows, weights)
    with pytest.raises(gm.InputError, match=r"weight of row 1 .* got nan"):
        read(T, np.ma.masked_equal([1, 2, 4], 2))
    with pytest.raises(gm.InputError, match="must be real numbers"):
        read(T, W * 1j)


def test_probabilities_find_their_pairs():
    pairs, index = T.iloc[:, :2], [7, 3, 5]
    sample = gm.PairSample(pairs.set_axis(index), (1 / W).set_axis(index).sort_index())
    assert gm.incomplete_erm(GRAPH, pairs=sample).pairs.counts.tolist() == [1, 2, 4]


def test_a_networkx_graph_is_not_just_called_a_graph():
    with pytest.raises(gm.InputError, match=r"from_networkx\(network\); got a networkx graph"):
        gm.spml(network(SHUFFLE))


def test_weights_cannot_follow_a_set():
    with pytest.raises(gm.InputError, match="a set of pairs has no order"):
        gm.incomplete_erm(GRAPH, pairs={(0, 1), (2, 3)}, weights=[1, 2])


def test_numbers_in_triplets_are_read_as_those_in_edges():
    ids = np.array(FILTERED)[T]
    assert gm.triplet_erm(X.set_axis(FILTERED), ids).triplets.nodes.tolist() == T.values.tolist()
    for features in X.loc[SHUFFLE], network(SHUFFLE):
        with pytest.raises(gm.InputError, match="triplets could be row numbers or ids"):
            gm.triplet_erm(features, T)
    with pytest.raises(gm.InputError, match="or in their column 'id'"):
        gm.triplet_erm(X.assign(id=SHUFFLE), T)
    with pytest.raises(gm.InputError, match="row 0 of triplets repeats node 30"):
        gm.triplet_erm(X.set_axis(FILTERED), [(30, 10, 30)])


@settings(max_examples=25, derandomize=True)
@given(
    order=st.permutations(range(3)),
    names=st.sampled_from(
        ["anchor positive negative", "i j l", "Query nearer further", "a_idx pos_idx neg_idx"]
    ),
)
def test_named_columns_of_triplets_come_in_any_order(order, names):
    triplets = T.set_axis(names.split(), axis=1).iloc[:, order]
    records, named_tuples = triplets.to_records(index=False), triplets.itertuples(index=False)
    for form in triplets, records, named_tuples, pd.MultiIndex.from_frame(triplets):
        assert gm.triplet_erm(X, form).triplets.nodes.tolist() == T.values.tolist()


@pytest.mark.parametrize("names", ["p q r", "item positive negative", "target near far"])
def test_other_columns_of_triplets_go_by_position(names):
    triplets = T.set_axis(names.split(), axis=1)
    assert gm.triplet_erm(X, triplets).triplets.nodes.tolist() == T.values.tolist()


def test_a_name_against_its_position_is_refused():
    with pytest.raises(gm.InputError, match="by position or by name, which differ for 'positive'"):
        gm.triplet_erm(X, T.set_axis(["item", "negative", "positive"], axis=1))
