from benchopt import BasePlot

CIRCLE = 2  # of Matplotlib's markers, whose first two are too small to see


class Plot(BasePlot):
    """Each solver's gap against its time, as medians over the repetitions."""

    name = "gap"
    type = "scatter"
    options = {"dataset": ..., "objective": ...}

    def plot(self, df, dataset, objective):
        runs = df[(df["dataset_name"] == dataset) & (df["objective_name"] == objective)]
        curves = []
        for solver, rows in runs.groupby("solver_name"):
            points = rows.groupby("stop_val", sort=False)[["time", "objective_gap"]].median()
            x, y = points.iloc[1:].T.to_numpy().tolist()  # the first point is only the start
            style = self.get_style(solver) | {"marker": CIRCLE}
            curves.append({"x": x, "y": y, "label": solver, **style})
        return curves

    def get_metadata(self, df, dataset, objective):
        return {
            "title": f"{objective}\n{dataset}",
            "xlabel": "seconds",
            "ylabel": "objective / proved lower bound − 1",
            "scale": "loglog",
        }
