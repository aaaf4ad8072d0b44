"""Reports what an import did, for people and for the API."""

import json
from typing import Any

from pydantic import BaseModel, Field

from kgrec.wording import counted, first_few, shown


class FileSummary(BaseModel):
    name: str
    kind: str
    format: str
    rows: int = Field(description="Good rows.")
    columns: dict[str, str] = Field(description="What each column became.")
    unused: list[str]
    skipped: dict[str, int] = Field(description="Rows that were left out, by reason.")
    sample: list[dict[str, Any]] = Field(description="Only in a dry run.")

    def __str__(self) -> str:
        mapping = (use if name == use else f"{_plain(name)} -> {use}" for name, use in self.columns.items())
        lines = [
            f"{_plain(self.name)}: {counted(self.rows, self.kind.removesuffix('s'))} ({self.format})",
            f"columns: {', '.join(mapping)}",
        ]
        if self.unused:
            lines.append(f"not used: {', '.join(map(_plain, self.unused))}")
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
        lines = [str(file) for file in self.files]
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


def _plain(name: str) -> str:
    """A name from a file must not send codes to the terminal."""
    return name if name.isprintable() else shown(name)
