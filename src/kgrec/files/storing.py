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
from .shapes.descriptions import DESCRIBED, gaps_filled
from .summary import Outcome
from .workspace import Workspace

TABLES = {"interactions": tables.events, "triples": tables.triples}


class Storing:
    def __init__(self, workspace: Workspace, database: Database, draft: Draft | None, report: Report) -> None:
        self._workspace, self._database, self._draft, self._report = workspace, database, draft, report
        self._done = self._total = 0
        self.fees: list[str] = []  # the new items that are no products

    def store(self, files: list[PreparedFile], more_items: list[str]) -> dict[str, Outcome]:
        """`more_items` are queries for rows that no catalogue file has, which those of the files override."""
        self._total = sum(file.count for file in files)
        outcomes = {}
        for kind in ("interactions", "items", "users", "triples"):
            chosen = [file for file in files if file.mapped.kind == kind]
            queries = more_items if kind == "items" else []
            if chosen or queries:
                counts = (
                    self._rows(TABLES[kind], chosen)
                    if kind in TABLES
                    else self._records(kind, queries, chosen)
                )
                skipped = sum(file.mapped.table.skipped.total() for file in chosen)
                outcomes[kind] = Outcome(**counts, skipped=skipped)
        return outcomes

    def link(self, links: str | None) -> None:
        """Stage the rows of a query for visitors and their users."""
        if links and self._draft:
            for batch in self._workspace.batches(links):
                self._draft.add_links(batch)

    def _rows(self, table: sa.Table, files: list[PreparedFile]) -> Counter[str]:
        draft = self._draft
        added = sum(self._stage(draft, table, f) for f in files) if draft else self._count_new(table, files)
        return Counter(added=added, unchanged=sum(file.count for file in files) - added)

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

    def _records(self, kind: str, queries: list[str], files: list[PreparedFile]) -> Counter[str]:
        counts: Counter[str] = Counter()
        for batch in self._reported(catalogue.batches(self._workspace, queries, files, counts)):
            with self._database.connect() as connection:
                described = [key for key, fields in batch.items() if DESCRIBED in fields]
                stored = records.stored_fields(connection, "item", described)
                for key in described:
                    is_fee = "available" in batch[key][DESCRIBED]
                    batch[key] = gaps_filled(stored.get(key), batch[key])
                    if is_fee and key not in stored and batch[key].get("available") is False:
                        self.fees.append(f"{key} ({batch[key]['title']})" if "title" in batch[key] else key)
                merges = records.merge(connection, catalogue.KIND_OF[kind], batch)
            if self._draft:
                self._draft.add_records(catalogue.KIND_OF[kind], merges)
            counts.update(merge.outcome for merge in merges)
        return counts

    def _reported[Batch: Sized](self, batches: Iterable[Batch]) -> Iterator[Batch]:
        for batch in batches:
            yield batch
            self._done += len(batch)
            self._report("Storing" if self._draft else "Comparing", min(1, self._done / max(1, self._total)))
