"""Draws progress bars on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

lazy from rich.console import Console
lazy from rich.progress import (
    BarColumn,
    Progress,
    TaskID,
    TaskProgressColumn,
    TextColumn,
    TimeRemainingColumn,
)

Report = Callable[[str, float], None]  # a stage's name, and the share of it that is done


@contextmanager
def progress_bars() -> Iterator[Report]:
    """Show a bar for each stage that is reported, or in a log one line."""
    columns = [
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
    ]
    stages: dict[str, TaskID] = {}
    console = Console(stderr=True, markup=False, highlight=False)
    with Progress(
        *columns, console=console, redirect_stdout=False, disable=not console.is_terminal
    ) as progress:

        def report(stage: str, done: float) -> None:
            if stage not in stages:
                if not console.is_terminal:
                    console.print(f"{stage}...")
                for earlier in stages.values():
                    progress.update(earlier, completed=1)
                stages[stage] = progress.add_task(stage, total=1)
            progress.update(stages[stage], completed=done)

        yield report
        for task in stages.values():
            progress.update(task, completed=1)
