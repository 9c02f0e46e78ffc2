"""Four statements of sections 3 and 4, each against a simulation on the line model."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from paper_repro.drawing import band, line, log_axes, panels
from paper_repro.findings import (
    SLOPE_TOLERANCE,
    STANDARD_ERRORS,
    Z_95,
    Finding,
    log_slope,
    signed,
)
from paper_repro.papa.line_model import MAX_NODES
from paper_repro.papa.theory_steps import (
    DELTA,
    TERMS,
    decomposition,
    lemma_2,
    theorem_4,
    variance_identity,
)
from paper_repro.record import ExperimentRecord, ExperimentRun
from paper_repro.settings import Setting

SETTINGS = {
    "trials": Setting("graphs at each point", 300, 4000, low=2),
    "sizes": Setting(
        "nodes n, for equation 5", [16, 32, 64, 128], [16, 32, 64, 128, 256], low=3, high=MAX_NODES
    ),
    "budgets": Setting("pairs B", [10, 100, 1000], [10, 30, 100, 300, 1000, 3000, 10_000]),
    "triples": Setting("triples of nodes, for Lemma 2", 50_000, 2_000_000, low=2, high=20_000_000),
}
EXPECTED_SLOPES = dict(zip(TERMS, [-0.5, -1.0, -1.0], strict=True))


def measure(
    run: ExperimentRun, trials: int, sizes: list[int], budgets: list[int], triples: int
) -> None:
    def over(key: str, values: list[int], part: int) -> list[dict]:
        return [{key: value, "seed": [run.seed, part, value]} for value in values]

    rule = {"t": 0.6, "h": 0.3}
    run.each(variance_identity, over("B", budgets, 0), n=30, trials=trials, **rule)
    rules = [{"t": t, "h": h} for h in (0.05, 0.2, 0.5) for t in (0, 0.1, 0.2, 0.4, 0.5, 0.7, 1)]
    seeded = [case | {"seed": [run.seed, 1, place]} for place, case in enumerate(rules)]
    run.each(lemma_2, seeded, triples=triples)
    run.each(decomposition, over("n", sizes, 2), trials=trials, **rule)
    run.each(theorem_4, over("B", budgets, 3), n=100, h=rule["h"], trials=trials)


def draw(record: ExperimentRecord) -> Figure:
    figure, axes = panels(2, 2, height=6.6)
    parts = (_draw_variance, _draw_lemma, _draw_terms, _draw_deviation)
    for ax, part in zip(axes, parts, strict=True):
        part(ax, record)
        ax.legend(ncols=2 if part is _draw_lemma else 1)
    return figure


def _draw_variance(ax: Axes, record: ExperimentRecord) -> None:
    B, seen, error, exact, complete = record.columns(
        "variance_identity", "B", "observed", "error", "formula", "complete"
    )
    band(ax, B, seen, seen - Z_95 * error, seen + Z_95 * error, 0, "simulated, 95% band")
    ax.plot(B, exact, "k--", linewidth=1, label="the identity")
    ax.plot(B, complete, "k:", linewidth=1, label="variance of the complete risk")
    log_axes(ax)
    ax.set(title="The variance identity", xlabel="pairs B", ylabel="variance of the sampled risk")


def _draw_lemma(ax: Axes, record: ExperimentRecord) -> None:
    for place, h in enumerate(np.unique(record.column("lemma_2", "h"))):
        excess, exact = record.columns("lemma_2", "excess", "exact", h=h)
        line(ax, excess, exact, place, f"exact, h = {h:g}", linestyle="")
    excess, seen, error = record.columns("lemma_2", "excess", "observed", "error")
    clear = seen > STANDARD_ERRORS * error  # a log axis cannot show what may be 0
    ax.plot(excess[clear], seen[clear], "k+", label="simulated")
    ax.plot(*[[excess.min(), excess.max()]] * 2, "k--", linewidth=1, label="the bound Λ(g)")
    log_axes(ax)
    ax.set_ylim(top=1e3)
    ax.set_xticks([0.02, 0.05, 0.1, 0.2, 0.5], ["0.02", "0.05", "0.1", "0.2", "0.5"])
    ax.set(title="Lemma 2", xlabel="excess risk Λ(g)", ylabel=r"Var(E[$q_g$ | $X_1$])")


def _draw_terms(ax: Axes, record: ExperimentRecord) -> None:
    labels = [r"$U_n$, linear part", r"$U_n$, degenerate part", r"$\widehat{W}_n$"]
    n = record.column("decomposition", "n")
    for place, (term, label) in enumerate(zip(TERMS, labels, strict=True)):
        sizes = record.column("decomposition", term)
        line(ax, n, sizes, place, f"{label}: slope {signed(log_slope(n, sizes))}")
    total = record.column("decomposition", "total")
    ax.plot(n, total, "k--", linewidth=1, label=r"their sum, $\Lambda_n - \Lambda$")
    log_axes(ax, n)
    ax.set_ylim(bottom=ax.get_ylim()[0] / 3)
    ax.set(title="The decomposition (5)", xlabel="nodes n", ylabel="root mean square")


def _draw_deviation(ax: Axes, record: ExperimentRecord) -> None:
    B, quantiles, bound = record.columns("theorem_4", "B", "quantiles", "bound")
    low, median, high = quantiles.T
    band(ax, B, median, low, high, 0, "observed: median, 5 to 95%")
    ax.plot(B, bound, "k--", linewidth=1, label=f"the bound, δ = {DELTA}")
    log_axes(ax)
    ax.set(title="Theorem 4", xlabel="pairs B", ylabel="largest deviation over all rules")


def findings(record: ExperimentRecord) -> list[Finding]:
    seen, error, exact = record.columns("variance_identity", "observed", "error", "formula")
    identity = Finding(
        "The variance identity: simulated over predicted",
        f"{min(seen / exact):.2f} to {max(seen / exact):.2f} (± {Z_95 * max(error / exact):.2f})",
        "1",
        "section 4",
        bool((abs(seen - exact) <= STANDARD_ERRORS * error).all()),
    )
    excess, seen = record.columns("lemma_2", "excess", "observed")
    lemma = Finding(
        f"Variance of a node's excess risk over Λ(g), for {len(seen)} rules and noise levels",
        f"at most {max(seen / excess):.3f}",
        "at most 1",
        "Lemma 2",
        bool((seen <= excess).all()),
    )
    n = record.column("decomposition", "n")
    slopes = {term: log_slope(n, record.column("decomposition", term)) for term in TERMS}
    terms = Finding(
        "Equation 5: slopes of the linear part, the degenerate part and Ŵ",
        ", ".join(map(signed, slopes.values())),
        ", ".join(map(signed, EXPECTED_SLOPES.values())),
        "section 3 and Lemma 3",
        all(abs(slopes[term] - EXPECTED_SLOPES[term]) <= SLOPE_TOLERANCE for term in TERMS),
    )
    quantiles, bound, exceeded = record.columns("theorem_4", "quantiles", "bound", "exceeded")
    slack = bound / quantiles[:, 2]
    deviation = Finding(
        "Share of samples whose largest deviation exceeds the bound",
        f"{exceeded.max():g}; the bound is {slack.min():.1f} to {slack.max():.1f} times "
        "the 95% quantile",
        f"at most {DELTA}",
        "Theorem 4",
        bool(exceeded.max() <= DELTA),
    )
    return [identity, lemma, terms, deviation]
