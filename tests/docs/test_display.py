"""Graphs, problems and solutions print well in a terminal and in a notebook."""

from xml.etree import ElementTree

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

import graphmetric as gm


def table(shown):
    """The text of each row. Parsing as XML fails on markup that was not escaped."""
    rows = ElementTree.fromstring(shown._repr_html_()).iter("tr")
    return [["".join(cell.itertext()) for cell in row] for row in rows]


@given(st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1))
@example("<b>bold</b> &amp; </table>")
def test_a_feature_name_stays_text(name):
    graph = gm.Graph([[0], [1]], [(0, 1)], feature_names=[name])
    assert ["features", f"1: {name}"] in table(graph)


def test_a_wide_graph_shows_its_counts_and_first_names():
    graph = gm.Graph(np.zeros((1200, 1000)), [(0, 1), (1, 2)])
    assert table(graph) == [
        ["Graph"],
        ["nodes", "1,200"],
        ["edges", "2"],
        ["features", "1,000: x0, x1, x2, x3, x4, x5, x6, x7, …"],
    ]


def test_a_problem_shows_its_size_and_options():
    graph = gm.Graph([[0], [1], [3], [7]], [(0, 2)])
    problem = gm.complete_erm(graph, margin=0.2, l2=3, diagonal=True)
    title, *rows = table(problem)
    assert title == ["Problem: complete"]
    assert dict(rows) == {
        "nodes": "4",
        "features": "1",
        "pairs": "6, 1 of them edges",
        "margin": "0.2",
        "l2": "3",
        "M": "diagonal",
    }
    assert "6 pairs, 1 of them edges; margin 0.2, l2 3, diagonal M" in repr(problem)


def test_a_solution_leads_with_what_is_proved():
    problem = gm.complete_erm(gm.synthetic_graph(20, 2, noise=0.1))
    for limit, outcome in [(None, "Certified"), (1, "Undecided")]:
        solution = gm.solve(problem, route="interior-point", max_iterations=limit)
        assert table(solution)[0][0].startswith(outcome)
        assert table(solution)[0][0] == repr(solution).splitlines()[0]
