import sys

import pytest

from graphmetric import budget


@pytest.mark.parametrize("terminal", [True, False])
def test_nested_work_shares_one_line_on_a_terminal_only(terminal, monkeypatch, capsys):
    monkeypatch.setattr(budget, "QUIET_SECONDS", -1)
    monkeypatch.setattr(budget, "REDRAW_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    with budget.progress_line("Fitting") as report:
        report("fold 1")
        budget.Budget(None, None, None).is_spent()
    shown = capsys.readouterr().err
    assert ("s: fold 1" in shown) == terminal
    assert "Solving" not in shown
