import pytest

from graphmetric.inference import degree_program


@pytest.fixture
def few_candidates(monkeypatch):
    """Small problems would start with every pair, and never need pricing."""
    monkeypatch.setattr(degree_program, "SPARE_NEIGHBOURS", 1)
    monkeypatch.setattr(degree_program, "BRIDGED_CLUSTERS", 0)
