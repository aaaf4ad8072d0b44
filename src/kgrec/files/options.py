"""Declares what a user may say about their files when kgrec cannot tell."""

import io
from enum import StrEnum
from pathlib import PurePath
from typing import Literal, get_args

from pydantic import BaseModel, Field, field_validator

FieldName = Literal[
    "user_id",
    "anonymous_id",
    "item_id",
    "type",
    "rating",
    "value",
    "quantity",
    "timestamp",
    "order_id",
    "event_id",
    "title",
    "available",
    "group_id",
    "head",
    "relation",
    "tail",
    "entity_id",
]
TIME_FORMATS = ("day-first", "month-first", "seconds", "milliseconds", "spreadsheet")


class FileKind(StrEnum):
    interactions = "interactions"
    items = "items"
    users = "users"
    triples = "triples"


class ExportKind(StrEnum):
    interactions = "interactions"
    items = "items"
    users = "users"
    triples = "triples"
    embeddings = "embeddings"


def is_named(file: str, name: str) -> bool:
    """Say whether a name or a path means this file, or the folder, archive or workbook that holds it."""
    name = PurePath(name).as_posix()
    return f"/{name}/" in f"/{file}/" or f"/{name}".endswith(f"/{file}")


class ImportOptions(BaseModel, frozen=True, extra="forbid"):
    kind: FileKind | None = Field(default=None, description="Default: read from each file's columns.")
    kinds: dict[str, FileKind] = Field(
        default={}, description='The kinds of single files: {"people.csv": "users"}.'
    )
    columns: dict[str, str] = Field(
        default={}, description='Which column holds a field: {"user_id": "Kunde"}.'
    )
    ignore: list[str] = Field(default=[], description="Columns to leave out.")
    header: list[str] = Field(default=[], description="Column names, for files that have none.")
    encoding: str | None = Field(default=None, description="Such as cp1252. Default: UTF-8 or UTF-16.")
    decimal: Literal[".", ","] | None = Field(default=None, description="Default: read from the numbers.")
    time_format: str | None = Field(
        default=None, description=f"{', '.join(TIME_FORMATS)} or a strptime pattern."
    )
    skip_bad_rows: bool = Field(
        default=False, description="Write bad rows to a side file, and import the rest."
    )
    replace: bool = Field(default=False, description="Make items that the files lack unavailable.")
    allow_shrink: bool = Field(default=False, description="Replace the catalogue with a much smaller one.")
    dry_run: bool = Field(default=False, description="Say what would happen, and store nothing.")

    def kind_of(self, file: str) -> FileKind | None:
        """Return the kind that the user gave for a file, if any."""
        return next((kind for name, kind in self.kinds.items() if is_named(file, name)), self.kind)

    @field_validator("columns")
    @classmethod
    def _known_fields(cls, columns: dict[str, str]) -> dict[str, str]:
        if unknown := columns.keys() - get_args(FieldName):
            raise ValueError(f"{min(unknown)!r} is not one of {', '.join(get_args(FieldName))}")
        return columns

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        try:
            io.TextIOWrapper(io.BytesIO(), encoding or "utf-8")
        except LookupError:
            raise ValueError(f"{encoding!r} is not a known text encoding") from None
        return encoding

    @field_validator("time_format")
    @classmethod
    def _known_time_format(cls, name: str | None) -> str | None:
        if name and name not in TIME_FORMATS and "%" not in name:
            raise ValueError(f"must be {', '.join(TIME_FORMATS)} or a pattern such as %d.%m.%Y")
        return name
