"""The options of a command that draws."""

import argparse

from graphmetric.cli.paths import OutputPath, check_outputs
from graphmetric.errors import InputError
from graphmetric.text import note


def add_picture_arguments(parser: argparse.ArgumentParser, default: str) -> None:
    """Where to draw, or not to."""
    add = parser.add_mutually_exclusive_group().add_argument
    add(
        "--picture",
        type=OutputPath,
        metavar="FILE",
        help=f".png, .svg or .pdf (default: {default})",
    )
    add("--no-picture", action="store_true", help="draw nothing")


def picture_path(args: argparse.Namespace, default: str | None) -> str | None:
    """The file to draw in. A default that cannot be written is given up, as nobody asked for it."""
    if args.picture is not None:
        from graphmetric.plots.style import picture_format

        picture_format(args.picture)
        return str(args.picture)
    if args.no_picture or default is None:
        return None
    try:
        check_outputs(argparse.Namespace(**vars(args), default=OutputPath(default)))
    except InputError as error:
        note("no picture: %s", error)
        return None
    return default
