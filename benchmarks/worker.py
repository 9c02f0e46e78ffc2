"""Solves in a process of its own, which can run an earlier commit and be stopped at any moment."""

import json
import os
import select
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import graphmetric as gm
from benchmarks.real_tables import PROGRAMS, real_graph
from benchmarks.timing import peak_memory, timed
from graphmetric.data.datasets import load_facebook

CHECKOUT = Path(__file__).parents[1]
NOISE = 0.05
REPEAT_BELOW = 1.0
"""A run shorter than this many seconds is timed as the best of three."""

Job = dict[str, Any]
"""A `table`, an `ego` network or the generator's `n`, `q` and `seed`; a `program` or a sample of
`pairs`; and optionally the `options` of `solve` and whether to `verify`."""


class Worker:
    """Runs jobs with the package in a folder such as `reference`, of this or another checkout."""

    def __init__(self, source: Path = CHECKOUT / "reference") -> None:
        self.source = source
        self.process: subprocess.Popen[str] | None = None

    def run(self, job: Job, limit: float) -> dict[str, Any] | None:
        """What came of the job, or None if its solve was still running after `limit` seconds."""
        if self.process is None:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "benchmarks.worker"],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [self.source, CHECKOUT]))},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
        commands, answers = self.process.stdin, self.process.stdout
        assert commands is not None
        assert answers is not None
        # The first line loads the graph, the second solves, and the third asks for the result.
        for line, patience in (json.dumps(job), None), ("", limit), ("", None):
            print(line, file=commands, flush=True)
            if not select.select([answers], [], [], patience)[0]:
                self.stop()
                return None
            answer = answers.readline()
        return dict(json.loads(answer))

    def stop(self) -> None:
        """End the process, so that the next job starts with a fresh peak of memory."""
        if self.process is not None:
            self.process.kill()
            self.process.communicate()
        self.process = None


def _graph(job: Job) -> Any:
    if "table" in job:
        return real_graph(job["table"], job.get("seed", 0))
    if "ego" in job:
        return load_facebook(job["ego"])
    graph = gm.synthetic_graph(job["n"], job["q"], noise=NOISE, seed=job["seed"])
    return graph if "pairs" in job else graph.explicit()


def _solve(job: Job, graph: Any) -> gm.Solution:
    problem: gm.Problem
    if "pairs" in job:
        problem = gm.incomplete_erm(graph, job["pairs"], job["seed"])
    else:
        problem = PROGRAMS[job["program"]](graph)
    return gm.solve(problem, progress=False, **job.get("options", {}))


def _is_confirmed(solution: gm.Solution) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        gm.write_certificate(solution, path := Path(folder, "proof.gmc"))
        return gm.verify(path, solution.problem, rtol=solution.rtol).certified


def _serve() -> None:
    gm.solve(gm.complete_erm(gm.synthetic_graph(100, 3, noise=NOISE)))  # imports are not measured
    while line := sys.stdin.readline():
        job = json.loads(line)
        work = partial(_solve, job, _graph(job))
        print(flush=True)
        input()
        solution, seconds = timed(work)
        print(flush=True)
        input()
        if seconds < REPEAT_BELOW:
            seconds = min(seconds, timed(work, repeats=2)[1])
        result = {name: getattr(solution, name) for name in ("certified", "gap", "upper", "solver")}
        result |= {"seconds": seconds, "memory": peak_memory()}
        print(
            json.dumps(result | {"confirmed": job.get("verify") and _is_confirmed(solution)}),
            flush=True,
        )


if __name__ == "__main__":
    _serve()
