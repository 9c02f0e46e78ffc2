"""A program in any language as a solver under test."""

import os
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from graphmetric.arrays import as_number
from graphmetric.battery.plain_files import read_answer, write_problem
from graphmetric.battery.task import SolverFailure, Task
from graphmetric.errors import InputError

TIME_LIMIT = 60.0
"""Seconds: the battery's problems take a conic solver one or two at most."""

MAX_TIME_LIMIT = 1e6
"""Seconds: Windows cannot wait for much longer."""

KEPT_OUTPUT_BYTES = 2000
"""Enough for a traceback, and short enough to print for each failure."""

DRAIN_SECONDS = 0.5
"""How long to wait for the last output of a program that has ended."""

PLACES = ("{problem}", "{answer}")


class CannotStartError(InputError):
    """The command names nothing that can be run."""


class Executable:
    """Runs `COMMAND PROBLEM_FILE ANSWER_FILE` for each task, without a shell.

    The task's seed is in the environment variable GRAPHMETRIC_SEED.

    The program runs in the current folder with no standard input, and the last 2,000 bytes that it
    prints are shown if it fails. When it ends or runs out of time, its process group is killed. A
    child that starts its own session escapes that, and so do children on Windows.

    A command in one string is split as a POSIX shell would split it. On Windows, only double quotes
    group words, and a backslash is plain text.

    Args:
        command: The program and its arguments. `{problem}` and `{answer}` put the two paths
            elsewhere in it; a path that has no such place is added at the end.
        time_limit: Seconds for each task, 60 by default. The program's children stop with it.

    Attributes:
        seconds: How long the program ran for the last task.
        output: The end of what it printed then.
    """

    def __init__(
        self, command: str | os.PathLike[str] | Sequence[Any], time_limit: float = TIME_LIMIT
    ) -> None:
        if isinstance(command, str):
            command = split_command(command, windows=sys.platform == "win32")
        words = [command] if isinstance(command, os.PathLike) else command
        self.command = [str(word) for word in words]
        if not self.command:
            raise InputError("the solver's command is empty")
        self.command += [place for place in PLACES if place not in " ".join(self.command)]
        self.time_limit = as_number(time_limit, "the time limit", low=1e-3, high=MAX_TIME_LIMIT)
        self.seconds, self.output = 0.0, ""

    def __call__(self, task: Task) -> dict[str, Any]:
        with tempfile.TemporaryDirectory(
            prefix="graphmetric-", ignore_cleanup_errors=True
        ) as folder:
            problem, answer = Path(folder, "problem.txt"), Path(folder, "answer.txt")
            write_problem(task, problem)
            command = self.command
            for place, path in zip(PLACES, (problem, answer), strict=True):
                command = [word.replace(place, str(path)) for word in command]
            code = self._run(command, task.seed)
            if code is None:
                raise SolverFailure("timeout", f"it was stopped after {self.time_limit:g} s")
            if code < 0:
                raise SolverFailure(
                    "crashed", f"signal {-code} ended it ({signal.strsignal(-code)})"
                )
            if code > 0:
                raise SolverFailure("crashed", f"it ended with exit status {code}")
            return read_answer(answer, task)

    def _run(self, command: list[str], seed: int) -> int | None:
        """The exit status, or None if the time ran out."""
        # Ctrl-C lands in this thread, at any line. Another one owns the process, to lose none.
        over = threading.Event()
        with ThreadPoolExecutor(1) as pool:
            try:
                return pool.submit(self._supervise, command, seed, over).result()
            finally:
                over.set()

    def _supervise(self, command: list[str], seed: int, over: threading.Event) -> int | None:
        start, tail = time.perf_counter(), bytearray()
        process = _start(command, seed)
        reader = threading.Thread(target=_keep_tail, args=(process.stdout, tail), daemon=True)
        try:
            reader.start()
            # Popen.wait(timeout) polls, which would blur the time of a quick solver.
            threading.Thread(target=_announce_end, args=(process, over)).start()
            over.wait(self.time_limit)
            code, self.seconds = process.returncode, time.perf_counter() - start
        finally:
            _stop(process)
        # A child that has left the process group may hold the pipe open for ever.
        reader.join(DRAIN_SECONDS)
        self.output = bytes(tail).decode(errors="replace")
        return code


def split_command(line: str, windows: bool) -> list[str]:
    """The words of a command line, without their quotes."""
    words = shlex.shlex(line, posix=True)
    words.whitespace_split, words.commenters = True, ""
    if windows:  # where paths hold backslashes, and an apostrophe is plain text
        words.escape, words.quotes = "", '"'
    try:
        return list(words)
    except ValueError as error:
        raise InputError(f"cannot split the command {line!r}: {str(error).lower()}") from None


def _start(command: list[str], seed: int) -> "subprocess.Popen[bytes]":
    try:
        return subprocess.Popen(
            command,
            bufsize=0,
            env={**os.environ, "GRAPHMETRIC_SEED": str(seed)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    except OSError as error:
        hint = f"; did you mean ./{command[0]}?" if _is_only_here(command[0]) else ""
        raise CannotStartError(f"cannot run {command[0]}: {error.strerror}{hint}") from error


def _announce_end(process: "subprocess.Popen[bytes]", over: threading.Event) -> None:
    process.wait()
    over.set()


def _is_only_here(program: str) -> bool:
    return not os.path.dirname(program) and os.path.isfile(program)


def _keep_tail(pipe: IO[bytes], tail: bytearray) -> None:
    with pipe:
        while chunk := pipe.read(1 << 16):
            tail[:] = (tail + chunk)[-KEPT_OUTPUT_BYTES:]


def _stop(process: "subprocess.Popen[bytes]") -> None:
    """End the program and whatever is left of the process group that it leads."""
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):  # macOS says the latter of zombies
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
