"""No order of a labelled file's rows or columns changes what a command says."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import graphmetric as gm

LEARNER = "--margin 0.5 --l2 0.01"


def shuffle(seed):
    rng = np.random.default_rng(seed)
    for name in Path().glob("*.csv"):
        frame = pd.read_csv(
            name, dtype=str, keep_default_na=False, index_col=0 if name.stem == "m" else None
        )
        frame = frame.sample(frac=1, random_state=rng).sample(frac=1, axis=1, random_state=rng)
        frame.to_csv(name, index=name.stem == "m")


def pairs(text):
    table = pd.read_csv(io.StringIO(text))
    values = table.get("score", np.zeros(len(table)))
    return dict(
        zip(map(frozenset, zip(table.source, table.target, strict=True)), values, strict=True)
    )


def upper(text):
    return json.loads(text)["upper"]


def fitted(text):
    report = json.loads(text)
    return report["importances"] | report["held_out"]["auc"]


def exported(text):
    lines = Path("p.txt").read_text().splitlines()
    return sorted(float(cell) for line in lines[9:39] for cell in line.split())


COMMANDS = {
    "solve nodes.csv edges.csv --json --no-score": upper,
    "solve nodes.csv edges.csv --json --no-score --formulation incomplete --pairs pairs.csv": upper,
    "solve nodes.csv edges.csv --json --no-score --formulation matching --network other.csv "
    "edges.csv": upper,
    "check nodes.csv edges.csv m.csv --json": lambda text: json.loads(text)["objective"],
    "export nodes.csv edges.csv --format plain -o p.txt": exported,
    "network initialise nodes.csv --degrees degrees.csv --use-metric m.csv": pairs,
    "network filter nodes.csv edges.csv --b 2 --train other.csv edges.csv": pairs,
    "network augment nodes.csv edges.csv --b 12 --observed pairs.csv": pairs,
    f"fit nodes.csv edges.csv --json {LEARNER}": fitted,
    "predict model.npz nodes.csv --top 2 --known-edges edges.csv": pairs,
    "predict model.npz nodes.csv --degrees degrees.csv": pairs,
}


@pytest.mark.parametrize(("line", "result"), COMMANDS.items(), ids=range(len(COMMANDS)))
def test_shuffled_files_give_the_same_result(run, line, result):
    nodes = pd.read_csv("nodes.csv", index_col="id")
    (nodes * 1.5).to_csv("other.csv")
    pd.DataFrame(np.linalg.inv(nodes.cov()), nodes.columns, nodes.columns).to_csv("m.csv")
    pd.DataFrame({"degree": [1, 2, 3] * 10}, nodes.index).to_csv("degrees.csv")
    ends = nodes.index.to_numpy()[np.argwhere(np.tri(30, k=-1))[::3]]
    pd.DataFrame(ends, columns=["source", "target"]).to_csv("pairs.csv", index=False)
    if line.startswith("predict"):
        run(f"fit nodes.csv edges.csv -o model.npz --no-test --json {LEARNER}")
    status, out, _ = run(line)
    assert status in (0, 1)
    expected = result(out)
    for seed in range(2):
        shuffle(seed)
        again, out, err = run(line)
        assert again == status, err
        assert result(out) == pytest.approx(expected, rel=1e-5, abs=1e-9)


@pytest.mark.parametrize("options", ["", "--formulation matching"])
def test_a_certificate_is_about_the_same_files_in_any_order(run, options):
    run(f"solve nodes.csv edges.csv --no-score --certificate c.gmc {options}")
    shuffle(0)
    assert run(f"verify c.gmc nodes.csv edges.csv {options}")[0] == 0
    pd.read_csv("edges.csv")[1:].to_csv("edges.csv", index=False)
    status, out, _ = run(f"verify c.gmc nodes.csv edges.csv {options}")
    assert (status, "about another problem" in out) == (1, True)


def test_the_learner_draws_the_same_folds_in_any_order(run):
    nodes, edges = pd.read_csv("nodes.csv", index_col="id"), pd.read_csv("edges.csv")
    learner, graph = gm.GraphMetricLearner(margin=0.5, l2=0.01), gm.Graph(nodes, edges)
    clean = gm.held_out_report(learner, graph).auc
    assert gm.held_out_report(learner, nodes.sort_values("age").iloc[:, ::-1], graph).auc == clean
