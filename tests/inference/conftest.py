import pytest

from graphmetric.inference import degrees


@pytest.fixture
def few_candidates(monkeypatch):
    """Small problems would start with every pair, and never need pricing."""
    monkeypatch.setattr(degrees, "SPARE_NEIGHBOURS", 1)
