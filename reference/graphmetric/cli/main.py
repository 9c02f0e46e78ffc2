"""The entry point: choose a command, run it, and turn any failure into one line and a status.

A command is a module of this package with `EXAMPLE`, `add_arguments(parser)` and
`run(args) -> int`. It is imported only when chosen, so that `--help` and `--version` load no
numerical library.
"""

import argparse
import logging
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any, NoReturn

from graphmetric.cli import status
from graphmetric.cli.options import RARELY
from graphmetric.cli.paths import check_outputs
from graphmetric.errors import InputError, UndecidedError
from graphmetric.text import print_any_character

COMMANDS = {
    "demo": "solve the wine data with all three formulations, and draw the result",
    "solve": "learn a metric from a graph, with bounds on the optimum",
    "check": "say whether a candidate matrix is optimal",
    "verify": "recheck a certificate in exact arithmetic",
    "battery": "test a solver of your own on problems with proved optima",
    "prove": "solve problem files into a folder, as a battery of your own",
    "compare": "draw the battery's reports of several solvers side by side",
    "export": "write a problem in a format that other solvers read",
    "network": "predict a network with given degrees",
    "fit": "fit a link predictor, tuned on held-out nodes",
    "predict": "predict links with a fitted model",
    "lessons": "write the lessons as Jupyter notebooks, with exercises",
}
EXIT_STATUSES = "exit status: 0 proved, 1 refuted, 2 bad input, 3 undecided, 4 a fault of our own"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see `{self.prog} --help`)")


class _CommandParser(_Parser):
    """Its help opens with an example, and leaves the flags out of the usage line."""

    def __init__(self, name: str, example: str):
        super().__init__(
            prog=f"graphmetric {name}",
            description=COMMANDS[name],
            epilog=EXIT_STATUSES,
            formatter_class=_ShortUsage,
        )
        self.example = example

    def format_help(self) -> str:
        self._action_groups.sort(key=lambda group: str(group.title).endswith(RARELY))
        return f"example: {self.example}\n\n{super().format_help()}"


class _ShortUsage(argparse.HelpFormatter):
    def add_usage(
        self,
        usage: str | None,
        actions: Iterable[argparse.Action],
        groups: Any,
        prefix: str | None = None,
    ) -> None:
        needed = [action for action in actions if action.required or not action.option_strings]
        options = argparse.Action([], "[options]")
        super().add_usage(usage, [*needed, options], [], prefix)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line, and return its exit status."""
    print_any_character()
    try:
        with _notes_on_stderr():
            code = _run(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
        return code
    except BrokenPipeError:
        # Python flushes once more at exit, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return status.BROKEN_PIPE
    except KeyboardInterrupt:
        return _fail("interrupted", status.INTERRUPTED)
    except UndecidedError as error:
        return _fail(f"undecided: {error}", status.UNDECIDED)
    except (InputError, OSError) as error:
        return _fail(f"error: {error}", status.BAD_INPUT)
    except MemoryError as error:
        # NumPy's message names the size and shape that it could not allocate.
        cause = str(error) or "the input is too large for this machine"
        return _fail(f"error: out of memory: {cause}", status.BAD_INPUT)
    except Exception as error:
        if os.environ.get("GRAPHMETRIC_TRACEBACK"):
            logging.getLogger(__name__).exception("The fault arose here:")
        return _fail(
            f"internal error: {type(error).__name__}: {error} "
            "(this is our fault; set GRAPHMETRIC_TRACEBACK=1 to see where)",
            status.OWN_FAULT,
        )


def _run(words: list[str]) -> int:
    chooser = _chooser()
    choice = chooser.parse_args(words[:1] or ["--help"])
    if choice.version:
        from importlib.metadata import version

        print("graphmetric", version("graphmetric"))
        return 0
    if choice.command is None:
        chooser.error("name a command")
    command = import_module(f"graphmetric.cli.{choice.command}")
    parser = _CommandParser(choice.command, command.EXAMPLE)
    command.add_arguments(parser)
    args, left_over = parser.parse_known_args(words[1:])
    if left_over:
        args = _parse_files_between_options(parser, words[1:])
    check_outputs(args)
    return int(command.run(args))


def _parse_files_between_options(parser: _Parser, words: list[str]) -> argparse.Namespace:
    """Plain argparse gives up on an optional file as soon as it meets an option."""
    try:
        return parser.parse_intermixed_args(words)
    except TypeError:  # how argparse says that this parser cannot be intermixed
        return parser.parse_args(words)


def _chooser() -> _Parser:
    table = "\n".join(f"  {name:<9}{summary}" for name, summary in COMMANDS.items())
    parser = _Parser(
        prog="graphmetric",
        usage="graphmetric COMMAND [--help] ...",
        description="Learn a distance metric that explains a graph, with bounds that hold.\n\n"
        f"commands:\n{table}",
        epilog=EXIT_STATUSES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("command", nargs="?", choices=COMMANDS, help=argparse.SUPPRESS)
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    return parser


@contextmanager
def _notes_on_stderr() -> Iterator[None]:
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("note: %(message)s"))
    logger = logging.getLogger("graphmetric")
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


def _fail(message: str, code: int) -> int:
    print("graphmetric:", *message.splitlines(), file=sys.stderr)
    return code
