"""The command line: one thin file for each command. Heavy imports happen inside the commands."""

import sys

import typer

from ..errors import KgrecError
from .keys import keys

app = typer.Typer(
    help="Self-hosted recommendations from a collaborative knowledge graph.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (keys,):
    app.command()(command)


def main() -> None:
    try:
        app(prog_name="kgrec")
    except KgrecError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error.strerror}: {error.filename}" if error.filename else f"Error: {error}")
