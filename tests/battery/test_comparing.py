import json
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest

import graphmetric as gm
from graphmetric import battery
from graphmetric.battery.standings import read_standings
from graphmetric.cli.main import main


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def report(path, *rows, optimum=1.0, rtol=1e-6):
    """A report with only the fields that the first release wrote."""
    problems = [
        {"name": name, "status": status, "gap": gap, "seconds": seconds}
        | {"lower": optimum, "upper": optimum, "rtol": rtol}
        for name, status, gap, seconds in rows
    ]
    with open(path, "w") as file:
        json.dump(
            {"format": "graphmetric-battery-report", "version": 1, "problems": problems}, file
        )
    return path


@pytest.fixture
def two():
    return [
        report(
            "a.json", ("p", "optimal", 0, 2), ("q", "optimal", 1e-9, 3), ("$r$", "crashed", None, 0)
        ),
        report(
            "b.json",
            ("$r$", "infeasible", -1, 1),
            ("q", "suboptimal", 1e-3, 1),
            ("p", "optimal", 0, 8),
            ("s", "optimal", 0, 1),
        ),
    ]


@pytest.mark.parametrize(
    ("rtol", "ratios"),
    [(None, [[1, 1, np.inf], [4, np.inf, np.inf]]), (1e-2, [[1, 3, np.inf], [4, 1, np.inf]])],
)
def test_the_profile_is_of_shared_problems_at_one_tolerance(two, rtol, ratios, caplog):
    assert read_standings(two, rtol).ratios.tolist() == ratios
    assert "1 problem left out, as some report lacks them: 's'" in caplog.text
    lines = gm.plots.compare_solvers(two, rtol=rtol).axes[0].lines
    for line, row in zip(lines, ratios, strict=True):
        assert line.get_ydata()[[0, -1]].tolist() == [row.count(1) / 3, np.isfinite(row).mean()]


def test_a_saved_run_is_judged_anew_as_the_battery_would():
    chosen = battery.cases("quick", "complete-tied,complete-noisy,complete-no-edges")

    def solver(task):
        return {"factor": 1.01 * battery.case(task.name).factor}

    battery.write_json(battery.run(solver, chosen), "r.json")
    for rtol in (1e-6, 1e-3, 3e-3, 1e-1):
        passed = [o.accepted for o in battery.run(solver, chosen, battery.Rules(rtol)).outcomes]
        assert np.isfinite(read_standings("r.json", rtol).seconds[0]).tolist() == passed


def test_names_are_drawn_as_they_are_written(two, capsys):
    names = [r"_$\alpha$", "<b> & 5%"]
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        assert (
            main(["compare", *two, "--name", names[0], "--name", names[1], "--picture", "p.svg"])
            == 0
        )
    assert {*names, "$r$"} <= set(ElementTree.parse("p.svg").getroot().itertext())
    assert capsys.readouterr().out.splitlines()[1].split()[:3] == [names[0], "2", "2"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("a.json other.json", "no problem in common"),
        ("a.json moved.json", "'p' is not one problem"),
        ("a.json damaged.json", "damaged.json is damaged"),
        ("index.json", "index.json is not a report"),
        ("missing.json", "cannot read missing.json"),
        ("a.json b.json --name x", "a different --name for each of the 2"),
        ("a.json --picture p.txt", "end its name with"),
    ],
)
def test_bad_input_is_named(two, words, message, capsys):
    report("other.json", ("z", "optimal", 0, 1))
    report("moved.json", ("p", "optimal", 0, 1), optimum=2.0)
    report("damaged.json", ("p", "optimal", 0, "soon"))
    battery.export([], ".")
    assert main(["compare", *words.split()]) == 2
    assert message in capsys.readouterr().err
