"""What a user may say about their files when kgrec cannot tell."""

from enum import StrEnum

from pydantic import BaseModel, Field


class FileKind(StrEnum):
    interactions = "interactions"
    items = "items"
    users = "users"
    triples = "triples"


class ImportOptions(BaseModel, frozen=True, extra="forbid"):
    kind: FileKind | None = Field(default=None, description="Default: read from each file's columns.")
