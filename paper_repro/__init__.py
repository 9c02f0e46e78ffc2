"""Reproduces the figures and tables of both sources. Run `python -m paper_repro --help`."""
