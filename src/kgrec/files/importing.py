"""Imports clean CSV and RecBole files."""

import csv
import gzip
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from ..records import Item, Triple, User
from ..settings import Settings
from ..store import catalogue, changes, tables, triples
from ..store.database import Database, bulk_insert
from .options import ImportOptions


class Summary(BaseModel):
    rows: dict[str, int] = {}

    def __str__(self) -> str:
        return "\n".join(f"{name}: {count:,} rows" for name, count in self.rows.items())


def import_paths(
    database: Database,
    settings: Settings,
    paths: Sequence[Path],
    options: ImportOptions,
    report: Callable[[str, float], None],
) -> Summary:
    summary = Summary()
    for done, path in enumerate(paths):
        report("Importing", done / len(paths))
        atomic = path.suffix in (".inter", ".item", ".user")
        with gzip.open(path, "rt") if path.suffix == ".gz" else path.open() as file:
            reader = csv.reader(file, delimiter="\t" if atomic else ",")
            names = [name.split(":")[0].replace("movie_title", "title") for name in next(reader)]
            rows = [dict(zip(names, row, strict=True)) for row in reader]
        if "head" in names:
            triples.add(database, [Triple(**row) for row in rows])
        elif "user_id" in names and "item_id" in names:
            _store_events(database, rows)
        elif "item_id" in names:
            catalogue.put(database, "item", [Item(**_record(row, atomic)) for row in rows])
        else:
            catalogue.put(database, "user", [User(**_record(row, atomic)) for row in rows])
        summary.rows[path.name] = len(rows)
    return summary


def _record(row: dict[str, str], atomic: bool) -> dict[str, Any]:
    fields = {name: row.pop(name) for name in ("item_id", "user_id", "title") if name in row}
    attributes = {
        name: int(cell) if cell.isdigit() and name != "zip_code" else cell.split(" " if atomic else "|")
        for name, cell in row.items()
        if cell
    }
    return {**fields, "attributes": attributes}


def _store_events(database: Database, rows: list[dict[str, str]]) -> None:
    numbers = ("rating", "timestamp")
    values = (
        (r["user_id"], r["item_id"], *(float(r[n]) if r.get(n) else None for n in numbers)) for r in rows
    )
    with database.write() as (connection, revision):
        bulk_insert(connection, tables.events, ("user_id", "item_id", *numbers), values)
        changes.record(connection, revision, "user", Counter(row["user_id"] for row in rows))
        changes.record(connection, revision, "item", Counter(row["item_id"] for row in rows))
