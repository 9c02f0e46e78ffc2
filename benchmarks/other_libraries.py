"""Other libraries' LMNN: how far each ends from its optimum, and how soon we prove ours."""

import argparse
import warnings
from collections.abc import Iterator
from functools import partial
from importlib.metadata import version
from itertools import chain
from typing import Any

import metric_learn
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

import graphmetric as gm
from benchmarks.lmnn_libraries import Judged, judge_metric_learn, judge_mlpack, judge_pylmnn
from benchmarks.plain import best_plain, plain_lmnn
from benchmarks.real_tables import real_table
from benchmarks.timing import print_table, timed
from graphmetric.arrays import Floats, Ints

JUDGED_TABLES = (
    *("australian", "bupa", "heart", "ionosphere", "iris", "magic"),
    *("penbased", "phoneme", "pima", "vehicle", "wdbc", "wine"),
)
TIMED_TABLES = ("wdbc", "vehicle", "penbased", "australian", "pima", "vowel", "texture")
TIMED_ROWS, WINES, CORA_COMPONENTS = 2000, 120, 20

# Each library runs with its defaults, and then with settings that ask for more.
LIBRARIES: dict[str, tuple[Any, dict[str, Any]]] = {
    "metric-learn": (judge_metric_learn, {"max_iter": 3000, "convergence_tol": 0}),
    "mlpack": (judge_mlpack, {"optimizer": "lbfgs", "normalize": True, "max_iterations": 3000}),
    "PyLMNN": (judge_pylmnn, {"max_iter": 3000, "tol": 1e-12}),
}
NEGLIGIBLE = 1e-4
"""Smaller gaps are shown as one. The bounds on mlpack's program agree to a tenth of it."""

Row = tuple[object, ...]


def gaps(tables: list[str]) -> None:
    """Each library's objective over the optimum of its own program, less 1."""

    def rows() -> Iterator[Row]:
        for name in tables or JUDGED_TABLES:
            raw, y = real_table(name)
            for units, X in {"raw": raw, "standardised": scale(raw)}.items():
                judged = (judge(X, y, [{}, more]) for judge, more in LIBRARIES.values())
                cells = (cell for result in judged for cell in _gaps(result))
                yield (f"{name}, {len(X)} × {X.shape[1]}", units, *cells)

    for name, (_, more) in LIBRARIES.items():
        print(f"{name} {version(name)}; tuned: {more}")
    print(*(f"{name} {version(name)}" for name in ("scikit-learn", "scipy")), sep=", ", end="\n\n")
    columns = [column for name in LIBRARIES for column in (name, "tuned")]
    print_table(["Table", "Units", *columns], rows())


def _gaps(result: Judged | None) -> list[str]:
    """Both bounds give the same digits, or else the range is shown."""
    if result is None:
        return ["ties"] * 2
    ends = (result.upper, result.lower)
    return [
        " to ".join(dict.fromkeys(_excess(objective / end) for end in ends))
        for objective in result.objectives
    ]


def _excess(ratio: float) -> str:
    if ratio >= 2:
        return f"{float(f'{ratio:.2g}'):,.10g}×"
    return f"< {NEGLIGIBLE:.2%}" if ratio - 1 < NEGLIGIBLE else f"{100 * (ratio - 1):.2g}%"


def speed(tables: list[str]) -> None:
    """Our time to a proved optimum, beside others' time to an answer that they do not prove."""
    _prove_lmnn(*real_table("iris"))  # imports are not measured
    header = ["Problem", "Proved gap", "Ours (s)", "Beside", "Its time (s)", "Its gap", "Ratio"]
    studies = {"wine": _beside_cvxpy, "cora": _spml_on_cora}
    names = tables or (*TIMED_TABLES, *studies)
    runs = (studies[name]() if name in studies else _beside_metric_learn(name) for name in names)
    print_table(header, chain.from_iterable(runs))


def _beside_metric_learn(name: str) -> Iterator[Row]:
    raw, y = real_table(name, TIMED_ROWS)
    X = scale(raw)
    solution, ours = timed(partial(_prove_lmnn, X, y))
    model, theirs = timed(partial(metric_learn.LMNN().fit, X, y))
    its_problem = gm.lmnn(X, y, targets=model._select_targets(X, y))
    its_optimum = gm.solve(its_problem, progress=False).upper
    gap = _excess(its_problem.objective(model.get_mahalanobis_matrix()) / its_optimum)
    title = f"LMNN on {name}, {len(X):,} × {X.shape[1]}"
    yield title, _proved(solution), ours, "metric-learn", theirs, gap, theirs / ours


def _beside_cvxpy() -> Iterator[Row]:
    X, y = real_table("wine", WINES)
    solution, ours = timed(partial(_prove_lmnn, X, y), repeats=3)
    for way, by_distances in {
        "a variable a distance": True,
        "a dense row a triplet": False,
    }.items():
        build = partial(plain_lmnn, gm.lmnn(X, y), by_distances=by_distances)
        solver, theirs = best_plain(build, solution)
        title, rival = f"LMNN on {WINES} raw wines", f"cvxpy with {solver}, {way}"
        yield title, _proved(solution), ours, rival, theirs, "< 1e-8", theirs / ours


def _spml_on_cora() -> Iterator[Row]:
    cora = gm.datasets.load_cora()
    graph = gm.Graph(
        PCA(CORA_COMPONENTS, svd_solver="full").fit_transform(cora.features), cora.edges
    )
    solution, ours = timed(lambda: gm.solve(gm.spml(graph), 1e-6, progress=False))
    title = f"SPML on Cora, {CORA_COMPONENTS} components, {solution.problem.n_rows:,} triplets"
    yield title, _proved(solution), ours, "", "", "", ""


def _prove_lmnn(X: Floats, y: Ints) -> gm.Solution:
    return gm.solve(gm.lmnn(X, y), progress=False)


def _proved(solution: gm.Solution) -> str:
    return f"{solution.gap:.0e}" + ", undecided" * (not solution.certified)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=["gaps", "speed"])
    parser.add_argument("tables", nargs="*", help="only these; for speed also wine and cora")
    args = parser.parse_args()
    warnings.filterwarnings("ignore", module="sklearn|pylmnn")  # about deprecated arguments
    {"gaps": gaps, "speed": speed}[args.study](args.tables)
