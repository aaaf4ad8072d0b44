"""From files to rows that are ready to store, in two passes: what each table is, then what it holds."""

from kgrec.errors import InvalidInput
from kgrec.settings import Settings
from kgrec.store.imports.turn import Report

from .columns import Mapped, UnknownColumns, check_named_columns_exist, is_graph, map_columns
from .kinds import catalogue, events, triples
from .kinds.repeats import StoredEvents
from .kinds.typed import Prepared
from .known import KnownIds
from .reading import formats
from .reading.loader import Loader
from .reading.sources import Sources


def read_tables(loader: Loader, sources: Sources, report: Report) -> list[Mapped]:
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
    if not loader.bad_rows.count and not any(loader.workspace.any(m.table.rows) for m in mapped):
        raise InvalidInput(f"{mapped[0].table.name} has no rows.")
    return mapped


def prepare_tables(
    loader: Loader,
    tables: list[Mapped],
    known: KnownIds,
    stored: StoredEvents,
    settings: Settings,
    report: Report,
) -> list[Prepared]:
    logs = [mapped for mapped in tables if mapped.kind == "interactions"]
    prepared_logs = events.prepare(loader, logs, known, stored, settings.rating_scale)
    files: list[Prepared] = []
    # Triples come last, when the links and every item's id are known.
    for mapped in sorted(tables, key=lambda table: table.kind == "triples"):
        report("Checking", len(files) / len(tables))
        if mapped.kind == "interactions":
            files.append(next(prepared_logs))
        elif mapped.kind == "links":
            files.append(triples.prepare_links(loader, mapped))
        elif mapped.kind == "triples":
            files.append(
                triples.prepare(loader, mapped, known, [f for f in files if f.mapped.kind == "links"])
            )
        else:
            files.append(catalogue.prepare(loader, mapped, known))
    return files
