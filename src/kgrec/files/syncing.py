"""Runs a declared source once, and records how that went."""

import hashlib
import time
from pathlib import Path
from typing import cast

from kgrec.errors import KgrecError
from kgrec.settings import Settings
from kgrec.store import sources
from kgrec.store.database import Database
from kgrec.store.imports.turn import Report

from .importing import import_paths
from .options import ImportOptions
from .remote.fetching import fetched
from .remote.queries import Cursor
from .summary import Summary

FULL_READ_SECONDS = 86_400  # a cursor misses rows that commit late, or are dated back
NOTHING_NEW = "The source has nothing new."


def run_source(
    database: Database, settings: Settings, name: str, report: Report, in_full: bool = False
) -> Summary | None:
    """Import what the source has now. If that is nothing new, no import is made and there is no summary."""
    source = sources.start(database, name)
    options = ImportOptions.model_validate(source.options)
    is_full = in_full or not source.cursor or time.time() - (source.read_whole_at or 0) > FULL_READ_SECONDS
    first = Cursor(column=source.cursor_column, value=None, is_time=False)
    cursor = None if options.replace else first if is_full else cast(Cursor, source.cursor)
    try:
        report("Fetching", 0)
        with fetched(settings, source.locations, source.query, cursor) as found:
            digest = _digest(found.paths)
            # An import of nothing new would only push a real one out of those that can be undone.
            is_old = (found.is_empty and not options.replace) or (digest == source.digest and not in_full)
            summary = None if is_old else import_paths(database, settings, found.paths, options, report)
    except Exception as error:
        is_plain = isinstance(error, KgrecError | OSError)
        sources.fail(database, name, str(error) if is_plain else f"It failed with {type(error).__name__}.")
        raise
    outcomes = summary.model_dump()["outcomes"] if summary else {}
    sources.succeed(
        database, name, found.cursor, digest, is_full, summary.import_id if summary else None, outcomes
    )
    return summary


def _digest(paths: list[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        for file in sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]:
            with file.open("rb") as content:
                digest.update(
                    file.name.encode(errors="replace") + hashlib.file_digest(content, "sha256").digest()
                )
    return digest.hexdigest()
