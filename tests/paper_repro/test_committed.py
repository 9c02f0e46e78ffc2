"""The committed numbers, figures and docs page must agree with each other and with the code."""

import pytest

from paper_repro.command import FIGURES
from paper_repro.experiments import EXPERIMENTS, load, tables
from paper_repro.record import ExperimentRecord
from paper_repro.settings import defaults

# The prose of docs/reproduction.md says that these fail, and that all else holds.
FAILING = {
    "hinge_rates": ["0-1 error at B = 30,000"],
    "pairs_or_nodes": ["Test error at B = 4,950, pairs against nodes"],
    "cora": ["Error of the unweighted program against predicting no edges"],
    "social": [
        "Recall against the observed degrees alone",
        "AUC of the learned distances against ERM's",
    ],
}


@pytest.fixture(params=EXPERIMENTS)
def record(request):
    return ExperimentRecord.read(FIGURES / f"{request.param}.json")


def test_the_numbers_are_at_full_size(record):
    assert (record.mode, record.seed, record.changed) == ("full", 0, [])
    assert record.settings == defaults(load(record.experiment).SETTINGS, "full")


def test_the_docs_show_the_figure_and_its_current_tables(record):
    """If this fails, run `python -m paper_repro NAME --full --redraw`."""
    name, page = record.experiment, FIGURES.parent / "docs" / "reproduction.md"
    assert (FIGURES / f"{name}.md").read_text(encoding="utf-8") == tables(record)
    for kind in ("png", "pdf", "md"):
        assert f"figures/{name}.{kind}" in page.read_text(encoding="utf-8")
        assert (FIGURES / f"{name}.{kind}").is_file()


def test_the_docs_draw_the_conclusions_of_the_numbers(record):
    failing = [f.measure for f in load(record.experiment).findings(record) if not f.holds]
    assert failing == FAILING.get(record.experiment, [])


def test_the_numbers_alone_draw_a_figure_with_labelled_axes(record):
    figure = load(record.experiment).draw(record)
    plots = [ax for ax in figure.get_axes() if ax.axison]
    assert plots
    assert all(ax.has_data() and ax.get_xlabel() for ax in plots)
