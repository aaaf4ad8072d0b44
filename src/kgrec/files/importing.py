"""An import from end to end: read, check, stage, publish. Nothing is written until every file has passed."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ..errors import InvalidInput
from ..settings import Settings
from ..store import changes
from ..store.database import Database
from ..store.imports import undo
from ..store.imports.draft import Draft
from ..store.imports.turn import Report, take_turn
from .bad_rows import BadRows
from .columns import Mapped, UnknownColumns, check_named_columns_exist, is_graph, map_columns
from .kinds import catalogue, events, triples
from .kinds.typed import Prepared
from .known import KnownIds
from .options import ImportOptions
from .reading import formats
from .reading.loader import Loader
from .reading.sources import Sources
from .storing import Storing
from .summary import FileSummary, Summary
from .workspace import Workspace, open_workspace


def import_paths(
    database: Database, settings: Settings, paths: Sequence[Path], options: ImportOptions, report: Report
) -> Summary:
    """Import files, folders and archives: all of them or, on any exception (from `report` too), nothing."""
    if not paths:
        raise InvalidInput("Name at least one file, folder or archive to import.")
    with take_turn(database, report) as turn, _workspace(settings) as workspace:
        read_at = changes.head(database).revision
        report("Reading", 0)
        sources = Sources(workspace, paths)
        bad_rows = BadRows(workspace, options.skip_bad_rows)
        loader = Loader(workspace, options, bad_rows)
        with bad_rows:
            tables = _read(loader, sources, report)
            known = KnownIds(workspace, database, any(table.kind == "users" for table in tables))
            files = _prepare(loader, tables, known, settings, report)
        draft = None if options.dry_run else Draft(turn, [path.name or str(path) for path in paths], read_at)
        summary = Summary(
            import_id=draft.id if draft else None,
            files=[_described(file, options.dry_run) for file in files],
            left_out=sources.left_out,
            outcomes=Storing(workspace, database, draft, report).store(files),
            coverage=known.coverage(),
            warnings=[*known.mismatches(), *_risks_of_doubling(files)],
            bad_rows_file=None,
        )
        if bad_rows.count:
            side_file = settings.folder("bad-rows") / (f"import-{draft.id}.csv" if draft else "dry-run.csv")
            bad_rows.save(side_file)
            summary.bad_rows_file = str(side_file)
        if draft:
            draft.publish()
    return summary


def undo_import(database: Database, import_id: int, report: Report) -> str:
    """Take an import back, and say what changed."""
    with take_turn(database, report) as turn:
        report("Undoing", 0)
        done = undo.undo(turn, import_id)
    said = ", ".join(
        f"{rows:,} {name.replace('events', 'interactions')} {verb}" for (name, verb), rows in done.items()
    )
    return f"Import {import_id} is undone: {said or 'nothing depended on it alone'}."


@contextmanager
def _workspace(settings: Settings) -> Iterator[Workspace]:
    """Imports take turns, so whatever is in the folder is from one that was killed."""
    shutil.rmtree(settings.folder("importing"))
    folder = settings.folder("importing")
    try:
        with open_workspace(folder) as workspace:
            yield workspace
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _read(loader: Loader, sources: Sources, report: Report) -> list[Mapped]:
    books = []
    for done, source in enumerate(sources.files, 1):
        books.append(formats.read(loader, source))
        report("Reading", done / len(sources.files))
    tables = [table for book in books for table in book]
    check_named_columns_exist(tables, loader.options)
    has_triples = any(is_graph(table, loader.options) for table in tables)
    mapped = []
    for book in books:
        unknown = []
        for table in book:
            try:
                mapped.append(map_columns(table, loader.options, has_triples))
            except UnknownColumns as error:  # a sheet of notes beside the data is no fault
                unknown.append(error)
                sources.left_out.append(table.name)
        if len(unknown) == len(book):
            raise unknown[0]
    if not has_triples and (links := next((m.table for m in mapped if m.kind == "links"), None)):
        raise InvalidInput(f"{links.name} links items to entities, so import it together with their triples.")
    if not loader.bad_rows.count and not any(
        loader.workspace.value(f"SELECT true FROM {m.table.rows}") for m in mapped
    ):
        raise InvalidInput(f"{mapped[0].table.name} has no rows.")
    return mapped


def _prepare(
    loader: Loader, tables: list[Mapped], known: KnownIds, settings: Settings, report: Report
) -> list[Prepared]:
    files: list[Prepared] = []
    # Triples come last, when the links and every item's id are known.
    for mapped in sorted(tables, key=lambda table: table.kind == "triples"):
        report("Checking", len(files) / len(tables))
        if mapped.kind == "interactions":
            files.append(events.prepare(loader, mapped, known, settings.rating_scale))
        elif mapped.kind == "links":
            files.append(triples.prepare_links(loader, mapped))
        elif mapped.kind == "triples":
            files.append(
                triples.prepare(loader, mapped, known, [f for f in files if f.mapped.kind == "links"])
            )
        else:
            files.append(catalogue.prepare(loader, mapped, known))
    return files


def _risks_of_doubling(files: list[Prepared]) -> Iterator[str]:
    for file in files:
        table, is_dated = file.mapped.table, {"timestamp", "order_id", "event_id"} & {*file.columns}
        if file.mapped.kind == "interactions" and table.skipped["bad"] and not is_dated:
            yield f"{table.name} has no times, so undo this import before you import a mended copy of it."


def _described(file: Prepared, with_sample: bool) -> FileSummary:
    table = file.mapped.table
    return FileSummary(
        name=table.name,
        kind=file.mapped.kind,
        format=table.format,
        rows=file.count,
        columns={table.header[column]: reading for column, reading in sorted(file.readings.items())},
        unused=[name for column, name in enumerate(table.header) if name and column not in file.readings],
        skipped=+table.skipped,
        sample=file.sample if with_sample else [],
    )
