"""Runs an import: read, check, stage, publish. Nothing is written until every file has passed."""

import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from kgrec.errors import InvalidInput
from kgrec.schema.event_types import unknown_types, unknown_types_note
from kgrec.settings import Settings
from kgrec.store import changes
from kgrec.store.database import Database
from kgrec.store.imports import fills, undo
from kgrec.store.imports.draft import Draft
from kgrec.store.imports.turn import Report, Turn, take_turn
from kgrec.wording import counted, first_few, shown

from .bad_rows import BadRows
from .columns import ColumnFinder, MappedTable, UnknownColumns, map_columns
from .evidence import Evidence
from .known_ids import KnownIds
from .option_checks import check_names_exist, check_options_apply
from .options import ImportOptions
from .reading import formats
from .reading.loader import Loader
from .reading.sources import Sources
from .shapes import catalogue, joins, lines, properties, replacing, triples
from .shapes.checking import PreparedFile
from .shapes.events import Logs
from .storing import Storing
from .summary import FileSummary, Summary
from .workspace import Workspace, open_workspace

ROW_OF = {"events": "interaction", "triples": "triple", "items": "item", "users": "user"}


def import_paths(
    database: Database,
    settings: Settings,
    paths: Sequence[Path],
    options: ImportOptions,
    report: Report,
    shares_options: bool = False,
) -> Summary:
    """Import files, folders and archives: all of them or, on any exception (from `report` too), nothing.

    `shares_options` says that the options also serve other imports, so that some may have no effect here.
    """
    if not paths:
        raise InvalidInput("Name at least one file, folder or archive to import.")
    with take_turn(database, report) as turn:
        with _workspace(settings) as workspace:
            draft, summary = _stage(turn, workspace, settings, paths, options, report, shares_options)
        if draft:  # only now, so that the database has the workspace's memory for it
            draft.publish()
    return summary


def undo_import(database: Database, import_id: int, report: Report) -> str:
    """Take an import back, and say what changed."""
    with take_turn(database, report) as turn:
        report("Undoing", 0)
        done = undo.undo(turn, import_id) + Counter({("events", "restored"): fills.revert(database)})
    said = ", ".join(f"{counted(rows, ROW_OF[table])} {verb}" for (table, verb), rows in done.items())
    return f"Import {import_id} is undone: {said or 'nothing depended on it alone'}."


def _stage(
    turn: Turn,
    workspace: Workspace,
    settings: Settings,
    paths: Sequence[Path],
    options: ImportOptions,
    report: Report,
    shares_options: bool,
) -> tuple[Draft | None, Summary]:
    """Read, check and stage the files. A dry run has no draft."""
    database = turn.database
    read_at = changes.head(database).revision
    report("Reading", 0)
    sources = Sources(workspace, paths)
    bad_rows = BadRows(workspace, options.skip_bad_rows)
    loader = Loader(workspace, options, bad_rows)
    with bad_rows:
        tables, joined = _read_tables(loader, database, sources, report)
        if not shares_options:
            check_options_apply(options, tables)
        known = KnownIds(workspace, database, any(table.kind == "users" for table in tables))
        logs = Logs(loader, database, known, settings.rating_scale)
        files = _prepare_tables(loader, tables, known, logs, report)
    replaced, retired = replacing.rows(loader, database, files) if options.replace else (None, 0)
    more_items = [query for query in (logs.descriptions.rows(known), replaced) if query]
    draft = None if options.dry_run else Draft(turn, [path.name or str(path) for path in paths], read_at)
    storing = Storing(workspace, database, draft, report)
    outcomes = storing.store(files, more_items)
    storing.link(logs.visitors.new_links(known.deleted))
    if retired:
        outcomes["items"].retired, outcomes["items"].updated = retired, outcomes["items"].updated - retired
    summary = Summary(
        import_id=draft.id if draft else None,
        files=[*(file.summary(options.dry_run) for file in files), *joined],
        left_out=sources.left_out,
        outcomes=outcomes,
        coverage=known.coverage(),
        warnings=[*known.mismatches(), *_unknown_types(workspace, files, settings), *_fees(storing.fees)],
        bad_rows_file=None,
    )
    if updated := logs.stored.fill(summary.import_id):
        summary.outcomes["interactions"].updated += updated
        summary.outcomes["interactions"].unchanged -= updated
    if bad_rows.count:
        side_file = settings.folder("bad-rows") / (f"import-{draft.id}.csv" if draft else "dry-run.csv")
        bad_rows.save(side_file)
        summary.bad_rows_file = str(side_file)
    return draft, summary


def _read_tables(
    loader: Loader, database: Database, sources: Sources, report: Report
) -> tuple[list[MappedTable], list[FileSummary]]:
    """Return the tables to store, and the summaries of those that went into them."""
    books, options = [], loader.options
    for done, source in enumerate(sources.files, 1):
        books.append(formats.read(loader, source))
        report("Reading", done / len(sources.files))
    tables = [table for book in books for table in book]
    names = {table: table.header + table.unread for table in tables}
    for table in tables:
        lines.spread(loader, table)
    check_names_exist(options, {table: names[table] + table.header + table.unread for table in tables})
    merged = properties.pivot(loader, tables)
    joined = joins.join(loader, tables := [table for table in tables if table not in merged])
    finders = [ColumnFinder(table, options) for table in tables if table not in joined]
    has_triples = any(finder.has("head", "relation", "tail") for finder in finders)
    evidence, found, unknown = Evidence(loader.workspace, database), {}, {}
    # A file with one possible id comes first, since it settles which of another's two ids is meant.
    for finder in sorted(finders, key=_doubt):
        try:
            found[finder.table] = map_columns(finder, evidence, has_triples)
        except UnknownColumns as error:  # a sheet of notes beside the data is no fault
            unknown[finder.table] = error
            sources.left_out.append(finder.table.name)
    for book in books:
        if all(table in unknown for table in book):
            raise unknown[book[0]]
    mapped = [found[table] for table in tables if table in found]
    if not has_triples and (links := next((m.table for m in mapped if m.kind == "links"), None)):
        raise InvalidInput(f"{links.name} links items to entities, so import it together with their triples.")
    if not loader.bad_rows.count and not any(loader.workspace.any(m.table.rows) for m in mapped):
        raise InvalidInput(f"{mapped[0].table.name} has no rows.")
    return mapped, list(joined.values())


def _doubt(finder: ColumnFinder) -> tuple[int, bool]:
    kind = "interactions" if finder.is_log() else "items" if finder.has("item_id") else "users"
    if max(len(finder.rivals(field, kind)) for field in ("item_id", "user_id")) < 2:
        return 0, False
    return (
        2 if kind != "interactions" and finder.named("id") and not finder.vendor.fields else 1
    ), finder.is_log()


def _prepare_tables(
    loader: Loader,
    tables: list[MappedTable],
    known: KnownIds,
    logs: Logs,
    report: Report,
) -> list[PreparedFile]:
    prepared_logs = logs.prepare([mapped for mapped in tables if mapped.kind == "interactions"])
    files: list[PreparedFile] = []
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


def _unknown_types(workspace: Workspace, files: list[PreparedFile], settings: Settings) -> Iterator[str]:
    if typed := " UNION ALL ".join(f"SELECT type FROM ({f.rows})" for f in files if "type" in f.columns):
        commonest_first = workspace.rows(
            f"SELECT type FROM ({typed}) GROUP BY type ORDER BY count() DESC, type"
        )
        if unknown := unknown_types((name for (name,) in commonest_first), settings.event_types):
            yield unknown_types_note(unknown)


def _fees(names: list[str]) -> Iterator[str]:
    if names:
        yield (
            "These look like postage, fees or adjustments, so they are unavailable and never recommended: "
            f"{first_few([shown(name, 40) for name in names], 20)}. To offer one, import a file with the "
            "columns item_id,available and the row ID,true."
        )
