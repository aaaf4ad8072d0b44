"""Shows the report in the terminal, and writes it as JSON and as one page that needs no other file."""

import json
from base64 import b64encode
from dataclasses import asdict
from importlib.resources import files
from pathlib import Path

import jinja2
from rich.console import Console
from rich.table import Column, Table

from kgrec.training.evaluation.intervals import LEVEL, RESAMPLES
from kgrec.training.evaluation.results import Evaluation

from .findings import findings, method, warnings
from .plots import plot
from .sections import sections


def print_report(evaluation: Evaluation) -> None:
    """Intervals are left to the sentences, so that a table fits in 80 columns."""
    console = Console(markup=False, emoji=False, highlight=False)

    def say(*sentences: str, style: str | None = None) -> None:
        for sentence in sentences:
            console.print(sentence, style=style, soft_wrap=True)

    say(method(evaluation), *evaluation.notes)
    for section in sections(evaluation):
        columns = [Column(heading, justify="right") for heading in section.columns]
        table = Table("", *columns, box=None, pad_edge=False)
        for name, row in section.rows.items():
            table.add_row(name, *(section.number(cell.value) for cell in row.values()))
        say("", section.title, style="bold")
        console.print(table)
        say(*section.remarks)
    say("", *findings(evaluation))
    say(*warnings(evaluation.graph), style="bold yellow")


def write_report(evaluation: Evaluation, folder: Path) -> list[Path]:
    said = {"findings": findings(evaluation), "warnings": warnings(evaluation.graph)}
    template = files(__package__).joinpath("static/report.html").read_text(encoding="utf-8")
    page = jinja2.Template(template, autoescape=True, undefined=jinja2.StrictUndefined).render(
        **said,
        method=method(evaluation),
        sections=[(section, b64encode(plot(section)).decode()) for section in sections(evaluation)],
        training=evaluation.setup.training,
        notes=evaluation.notes,
        level=f"{LEVEL:.0%}",
        resamples=f"{RESAMPLES:,}",
    )
    results = json.dumps(said | asdict(evaluation), indent=1, allow_nan=False)
    contents = {folder / "report.html": page, folder / "results.json": results}
    for path, text in contents.items():
        path.write_text(text + "\n", encoding="utf-8")
    return list(contents)
