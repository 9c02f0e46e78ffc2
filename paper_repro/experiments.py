"""The list of experiments, and how one is run and drawn.

An experiment is a module with a dict of `SETTINGS`, and three functions:
`measure(run, **settings)` computes the numbers, and `draw(record)` and `findings(record)` read
nothing else. A module that reproduces a table also has `table(record)`.
"""

from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from paper_repro.findings import findings_table
from paper_repro.record import ExperimentRecord, ExperimentRun
from paper_repro.settings import defaults

EXPERIMENTS = {
    "figure1": ("papa", "Figure 1, and its spread over seeds"),
    "rates": ("papa", "excess risk of exact 0-1 minimisers against n"),
    "hinge_rates": ("papa", "the SDP's excess hinge risk and 0-1 error against n and B"),
    "pairs_or_nodes": ("papa", "sampling pairs or sampling nodes, at equal budget"),
    "designs": ("papa", "the sampling designs side by side"),
    "theory": ("papa", "the variance identity, Lemma 2, equation 5 and Theorem 4"),
    "cora": ("papa", "error and time against B on a citation network (needs data)"),
    "matchings": ("andrews", "1- to 4-matchings of one point set"),
    "toy": ("andrews", "the 300-node 1-matching, before and after learning"),
    "olivetti": ("andrews", "the equivalence network of faces (needs data)"),
    "social": ("andrews", "a partly observed social network (needs data)"),
    "table1": ("papa", "Table 1: a million nodes and up to ten million pairs"),
}


def load(name: str) -> ModuleType:
    return import_module(f"paper_repro.{EXPERIMENTS[name][0]}.{name}")


def start(
    name: str,
    mode: str,
    seed: int = 0,
    progress_file: Path | None = None,
    changes: dict[str, Any] | None = None,
) -> ExperimentRun:
    """A run of an experiment in "small" or "full" mode, with nothing measured yet."""
    usual = defaults(load(name).SETTINGS, mode)
    settings = usual | (changes or {})
    changed = [key for key in settings if settings[key] != usual[key]]
    return ExperimentRun(ExperimentRecord(name, mode, seed, settings, changed), progress_file)


def finish(run: ExperimentRun) -> ExperimentRecord:
    """Measure whatever the run has not kept from before."""
    load(run.record.experiment).measure(run, **run.record.settings)
    return run.record


def tables(record: ExperimentRecord) -> str:
    """The experiment's tables in Markdown, which the docs include as they are."""
    experiment = load(record.experiment)
    parts = [experiment.table(record)] if hasattr(experiment, "table") else []
    parts.append(findings_table(experiment.findings(record), compared=not record.changed))
    return "\n\n".join(parts) + "\n"
