import shutil
from pathlib import Path

import pytest

from graphmetric.cli.main import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command line beside copies of the examples. Return its status, output and errors."""
    for name in ("nodes.csv", "edges.csv"):
        shutil.copy(Path(__file__).parents[2] / "examples" / name, tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GRAPHMETRIC_TRACEBACK", raising=False)

    def command(line):
        return main(line.split()), *capsys.readouterr()

    return command
