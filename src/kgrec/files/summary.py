"""Reports what an import did, for people and for the API."""

import json
from collections import Counter, defaultdict
from typing import Any, Self

from pydantic import BaseModel, Field

from kgrec.wording import counted, first_few, shown

from .table import Table

MOST_GROUPS = 6  # of files that are alike; the JSON has every file


class FileSummary(BaseModel):
    name: str
    kind: str
    format: str
    rows: int = Field(description="Good rows.")
    columns: dict[str, str] = Field(description="What each column became.")
    unused: list[str]
    skipped: dict[str, int] = Field(description="Rows that were left out, by reason.")
    sample: list[dict[str, Any]] = Field(description="Only in a dry run.")

    @classmethod
    def of(cls, table: Table, kind: str, rows: int, readings: dict[int, str]) -> Self:
        unused = [name for column, name in enumerate(table.header) if name and column not in readings]
        return cls(
            name=table.name,
            kind=kind,
            format=table.format,
            rows=rows,
            columns={table.header[column]: reading for column, reading in sorted(readings.items())},
            unused=unused + table.unread,
            skipped=+table.skipped,
            sample=[],
        )

    def __str__(self) -> str:
        # Ids and times come first, since a wide catalogue's attributes are cut short.
        uses = sorted(self.columns.items(), key=lambda pair: pair[1].startswith(("attribute", "metadata")))
        mapping = [use if name == use else f"{_plain(name)} -> {use}" for name, use in uses]
        lines = [
            f"{_plain(self.name)}: {counted(self.rows, self.kind.removesuffix('s'))} ({self.format})",
            f"columns: {first_few(mapping, 20)}",
        ]
        if self.unused:
            lines.append(f"not used: {first_few(list(map(_plain, self.unused)), 12)}")
        if self.skipped:
            lines.append(
                "skipped: " + ", ".join(f"{rows:,} {reason}" for reason, rows in self.skipped.items())
            )
        lines += (f"sample: {json.dumps(row, ensure_ascii=False)[:300]}" for row in self.sample)
        return "\n  ".join(lines)


class Outcome(BaseModel):
    added: int = 0
    updated: int = 0
    unchanged: int = Field(default=0, description="Stored already, or repeated within the import.")
    overwritten: int = Field(default=0, description="A later row with the same id has other values.")
    retired: int = Field(default=0, description="Made unavailable by `replace`.")
    skipped: int = 0

    def __str__(self) -> str:
        return ", ".join(f"{rows:,} {name}" for name, rows in self if rows or name == "added")


class Coverage(BaseModel):
    items: int
    in_graph: int = Field(description="Items that have an attribute or a triple.")

    def __str__(self) -> str:
        share = self.in_graph * 100 // self.items
        return f"The graph covers {self.in_graph:,} of {counted(self.items, 'item')} ({share}%)."


class Summary(BaseModel):
    import_id: int | None = Field(description="For an undo; null in a dry run.")
    files: list[FileSummary]
    left_out: list[str] = Field(description="Files in folders and archives, and sheets, that hold no data.")
    outcomes: dict[str, Outcome] = Field(description="By kind: interactions, items, users, triples.")
    coverage: Coverage
    warnings: list[str]
    bad_rows_file: str | None

    def __str__(self) -> str:
        alike = defaultdict(list)
        for file in self.files:
            alike[file.kind, *file.columns].append(file)
        groups = list(alike.values())
        lines = [str(_together(files)) for files in groups[:MOST_GROUPS]]
        if others := [_plain(file.name) for files in groups[MOST_GROUPS:] for file in files]:
            lines.append(f"And {counted(len(others), 'more file')}: {first_few(others, 3)}")
        if self.left_out:
            lines.append(f"Left out: {first_few(list(map(_plain, self.left_out)), 20)}")
        lines += ["", *(f"{kind.capitalize()}: {outcome}" for kind, outcome in self.outcomes.items())]
        if self.coverage.items:
            lines.append(str(self.coverage))
        lines += (f"Warning: {warning}" for warning in self.warnings)
        if self.bad_rows_file:
            lines.append(f"The bad rows are in {self.bad_rows_file}")
        if self.import_id is None:
            lines.append("Dry run: nothing was stored.")
        else:
            lines.append(
                f"This is import {self.import_id}. To take it back: kgrec import --undo {self.import_id}"
            )
        return "\n".join(lines)


def _together(files: list[FileSummary]) -> FileSummary:
    """Sum up files that have the same columns."""
    if len(files) == 1:
        return files[0]
    names = f"{files[0].name} and {files[1].name if len(files) == 2 else f'{len(files) - 1:,} more like it'}"
    skipped = sum((Counter(file.skipped) for file in files), Counter[str]())
    return files[0].model_copy(update={"name": names, "rows": sum(f.rows for f in files), "skipped": skipped})


def _plain(name: str) -> str:
    """A name from a file must not send codes to the terminal."""
    return name if name.isprintable() else shown(name)
