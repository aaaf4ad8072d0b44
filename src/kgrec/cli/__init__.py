"""The command line has one thin file for each command. Heavy imports are lazy, so that it starts quickly."""

import sys

import typer

from kgrec.errors import KgrecError

from .activate import activate
from .audience import audience
from .audit import audit
from .backup import backup, restore
from .demo import demo
from .evaluate import evaluate
from .experiment import experiment
from .export import export
from .import_files import import_files
from .keys import keys
from .make_secrets import make_secrets
from .predict import predict
from .recommend import recommend
from .serve import serve
from .similar import similar
from .sources import sources
from .status import status
from .train import train
from .worker import worker

app = typer.Typer(
    help="Self-hosted recommendations from a collaborative knowledge graph.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(demo)
app.command("import")(import_files)
for command in (
    train,
    activate,
    evaluate,
    experiment,
    recommend,
    similar,
    audience,
    predict,
    export,
    serve,
    worker,
    status,
    backup,
    restore,
    audit,
):
    app.command()(command)
app.add_typer(sources, name="sources")
app.add_typer(keys, name="keys")
app.command(hidden=True)(make_secrets)


def main() -> None:
    try:
        app(prog_name="kgrec")
    except KgrecError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error.strerror}: {error.filename}" if error.filename else f"Error: {error}")
