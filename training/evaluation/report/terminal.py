"""The report as text. Intervals are left to the sentences, so that a table fits in 80 columns."""

from rich.console import Console
from rich.table import Column, Table

from kgrec.training.evaluation.results import Evaluation

from .findings import findings, method, warnings
from .sections import sections


def print_report(evaluation: Evaluation) -> None:
    console = Console(markup=False, emoji=False, highlight=False)

    def say(*sentences: str, style: str | None = None) -> None:
        for sentence in sentences:
            console.print(sentence, style=style, soft_wrap=True)

    say(method(evaluation.setup), *evaluation.notes)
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
