"""Moves prepared rows from the workspace to the store or, in a dry run, only compares them with it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sized

import sqlalchemy as sa

from kgrec.store import tables
from kgrec.store.database import Database
from kgrec.store.imports import records
from kgrec.store.imports.draft import Draft
from kgrec.store.imports.rows import stored_ids
from kgrec.store.imports.turn import BATCH_ROWS, Report

from .shapes import catalogue
from .shapes.checking import PreparedFile
from .summary import Outcome
from .workspace import Workspace

TABLES = {"interactions": tables.events, "triples": tables.triples}


class Storing:
    def __init__(self, workspace: Workspace, database: Database, draft: Draft | None, report: Report) -> None:
        self._workspace, self._database, self._draft, self._report = workspace, database, draft, report
        self._done = self._total = 0

    def store(self, files: list[PreparedFile]) -> dict[str, Outcome]:
        self._total = sum(file.count for file in files)
        outcomes = {}
        for kind in ("interactions", "items", "users", "triples"):
            if chosen := [file for file in files if file.mapped.kind == kind]:
                counts = self._store(kind, chosen)
                outcomes[kind] = Outcome(
                    added=counts["added"],
                    updated=counts["updated"],
                    unchanged=sum(file.count for file in chosen) - counts["added"] - counts["updated"],
                    skipped=sum(file.mapped.table.skipped.total() for file in chosen),
                )
        return outcomes

    def _store(self, kind: str, files: list[PreparedFile]) -> Counter[str]:
        if kind not in TABLES:
            return self._records(kind, files)
        if self._draft:
            return Counter(added=sum(self._stage(self._draft, TABLES[kind], file) for file in files))
        return Counter(added=self._count_new(TABLES[kind], files))

    def _stage(self, draft: Draft, table: sa.Table, file: PreparedFile) -> int:
        with self._workspace.making_room():  # for the database's cache, and a count for each user
            batches = self._workspace.batches(f"SELECT *, {draft.id} FROM ({file.rows})", BATCH_ROWS)
            return draft.add_rows(table, [*file.columns, "import_id"], self._reported(batches))

    def _count_new(self, table: sa.Table, files: list[PreparedFile]) -> int:
        every, new = " UNION ALL ".join(f"SELECT identity FROM ({file.rows})" for file in files), 0
        for batch in self._reported(self._workspace.batches(f"SELECT DISTINCT * FROM ({every})", BATCH_ROWS)):
            with self._database.connect() as connection:
                new += len(batch) - len(stored_ids(connection, table, [row[0] for row in batch]))
        return new

    def _records(self, kind: str, files: list[PreparedFile]) -> Counter[str]:
        counts: Counter[str] = Counter()
        for batch in self._reported(catalogue.batches(self._workspace, files)):
            with self._database.connect() as connection:
                merges = records.merge(connection, catalogue.KIND_OF[kind], batch)
            if self._draft:
                self._draft.add_records(catalogue.KIND_OF[kind], merges)
            counts.update(merge.outcome for merge in merges)
        return counts

    def _reported[Batch: Sized](self, batches: Iterable[Batch]) -> Iterator[Batch]:
        for batch in batches:
            yield batch
            self._done += len(batch)
            self._report("Storing" if self._draft else "Comparing", self._done / self._total)
