import os

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "outside_data: needs the folder named by GRAPHMETRIC_DATA")


def pytest_runtest_setup(item):
    if item.get_closest_marker("outside_data") and not os.environ.get("GRAPHMETRIC_DATA"):
        pytest.skip("GRAPHMETRIC_DATA is not set")
