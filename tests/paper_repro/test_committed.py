"""The committed numbers, figures and docs page must agree with each other and with the code."""

import pytest

from paper_repro.command import FIGURES
from paper_repro.experiments import EXPERIMENTS, load
from paper_repro.findings import findings_table
from paper_repro.record import ExperimentRecord


@pytest.fixture(params=EXPERIMENTS)
def record(request):
    return ExperimentRecord.read(FIGURES / f"{request.param}.json")


def test_the_numbers_are_at_full_size(record):
    assert (record.mode, record.settings) == ("full", load(record.experiment).FULL)


def test_the_docs_show_the_figure_and_its_current_findings(record):
    """If this fails, paste what `python -m paper_repro NAME --full --redraw` prints."""
    page = (FIGURES.parent / "docs" / "reproduction.md").read_text(encoding="utf-8")
    experiment = load(record.experiment)
    assert findings_table(experiment.findings(record)) in page
    if hasattr(experiment, "table"):
        assert experiment.table(record) in page
    for kind in ("png", "pdf"):
        assert f"figures/{record.experiment}.{kind}" in page
        assert (FIGURES / f"{record.experiment}.{kind}").is_file()


def test_the_numbers_alone_draw_a_figure_with_labelled_axes(record):
    figure = load(record.experiment).draw(record)
    plots = [ax for ax in figure.get_axes() if ax.axison]
    assert plots
    assert all(ax.has_data() and ax.get_xlabel() for ax in plots)
