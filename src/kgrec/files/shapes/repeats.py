"""Finds the rows of a log that are stored already under another identity.

An identity is a digest of a row's fields, so it changes when a file gains or loses a column. Such a row is
paired with its stored event here and takes that event's identity, by which the store then knows it.

One row proves nothing: `ana,tea` and `ana,tea,2024-03-01` may be two purchases. So rows whose columns differ
are paired only if the file repeats nearly all that an earlier import stored for the same period.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from kgrec.files.workspace import Workspace, literal
from kgrec.store.database import Database
from kgrec.store.events import FIELDS
from kgrec.store.imports import fills
from kgrec.store.imports.known import imported_events

from . import identity

IDS, OPTIONAL = FIELDS[:2], FIELDS[2:]
TYPES = {name: "DOUBLE" if name in ("rating", "value", "timestamp") else "VARCHAR" for name in FIELDS}
# The optional fields that an event has, such as "rating timestamp".
SHAPE = "concat_ws(' ', " + ", ".join(f"IF({name} IS NULL, NULL, '{name}')" for name in OPTIONAL) + ")"
NEARLY_ALL = 0.9


@dataclass
class Log:
    """A file's good rows, typed."""

    table: str
    fields: list[str]  # those that some row has
    identity: str  # SQL for each row's
    has_other_measure: bool  # an earlier copy may have taken `value` from another column

    @property
    def rows(self) -> str:
        """Return a subquery with `row`, `identity` and every field."""
        cells = (name if name in self.fields else f"NULL::{TYPES[name]} AS {name}" for name in FIELDS)
        return f"(SELECT rowid AS row, {self.identity} AS identity, {', '.join(cells)} FROM {self.table})"


class StoredEvents:
    """Holds what imports stored for the period of some logs, and the identities of deleted events."""

    def __init__(self, workspace: Workspace, database: Database) -> None:
        self._workspace, self._database = workspace, database
        self._table, self._logs = "", list[Log]()

    def recognise(self, logs: list[Log]) -> None:
        """Give each row that repeats a stored event, or a row of an earlier log, that one's identity."""
        workspace, self._logs = self._workspace, logs
        times = [time for log in logs for time in _period(workspace, log.rows) if time is not None]
        period = (min(times), max(times)) if times else None
        stored = imported_events(self._database, period, identity.BY_POSITION)
        types = {"id": "BIGINT", "identity": "VARCHAR", "source": "BIGINT"} | TYPES
        spooled = workspace.spooled(workspace.spool((n, key.hex(), *rest) for n, key, *rest in stored), types)
        self._table = workspace.create(
            f"SELECT * REPLACE (unhex(identity) AS identity), {SHAPE} AS shape FROM {spooled}"
        )
        added = 0
        for position, log in enumerate(logs):
            # Logs with the same fields need no pairing, since their identities agree.
            while added < position and logs[added].fields != log.fields:
                self._add_log(logs[added], source=-1 - added)
                added += 1
            _Pairing(workspace, self._table, log).run()

    def _add_log(self, log: Log, source: int) -> None:
        rows = f"SELECT * EXCLUDE (row), {source} AS source, {SHAPE} AS shape FROM {log.rows}"
        new = f"FROM ({rows}) ANTI JOIN {self._table} USING (identity)"
        self._workspace.run(f"INSERT INTO {self._table} BY NAME {new}")

    def fill(self, import_id: int | None) -> int:
        """Give stored events the fields that only the logs have, and return how many events gain one.

        A dry run has no `import_id`, and only counts.
        """
        workspace = self._workspace
        if not self._logs or not workspace.any(self._table, "id IS NOT NULL"):
            return 0
        filled, queries = fills.filled_runs(self._database), {}
        for name in fills.FILLABLE:
            given = " UNION ALL ".join(
                f"SELECT identity, item_id, {name} AS given FROM {log.rows} WHERE given IS NOT NULL"
                for log in self._logs
                if name in log.fields
            )
            # What another import filled is claimed too, so that it stays if that import is undone.
            runs = workspace.load(filled[name], {"low": "BIGINT", "high": "BIGINT"})
            wanted = f"FROM {self._table} WHERE {name} IS NULL AND id IS NOT NULL AND item_id IS NOT NULL"
            wanted += f" UNION ALL FROM {self._table} SEMI JOIN {runs} ON id BETWEEN low AND high"
            if given and workspace.any(f"({wanted})"):
                queries[name] = workspace.create(
                    f"SELECT id, min(given) FILTER ({name} IS NULL) AS given "
                    f"FROM ({wanted}) JOIN ({given}) USING (identity, item_id) GROUP BY id ORDER BY id"
                )
        if import_id is not None:
            for name, table in queries.items():
                for batch in workspace.batches(f"FROM {table}", fills.BATCH_ROWS):
                    fills.fill(self._database, import_id, name, batch)
        gaining = " UNION ".join(
            f"SELECT id FROM {table} WHERE given IS NOT NULL" for table in queries.values()
        )
        return workspace.count(f"({gaining})") if gaining else 0


def _period(workspace: Workspace, rows: str) -> tuple[float | None, ...]:
    return workspace.one(f"SELECT min(timestamp), max(timestamp) FROM {rows}")


def _in_period(period: Sequence[float | None]) -> str:
    """Return SQL for the events in a period, and for undated ones, which may belong to any."""
    within = "false" if period[0] is None else f"timestamp BETWEEN '{period[0]}' AND '{period[1]}'"
    return f"(timestamp IS NULL OR {within})"


class _Pairing:
    """Pairs the rows of one log with stored events. Each is in one pair at most."""

    def __init__(self, workspace: Workspace, stored: str, log: Log) -> None:
        self._workspace, self._log = workspace, log
        nearby = _in_period(_period(workspace, log.rows))
        self._stored = f"(FROM {stored} WHERE {nearby} OR {identity.IS_BY_POSITION})"
        self._rows = self._pairs = ""
        self._round = 0

    def run(self) -> None:
        workspace, log = self._workspace, self._log
        if not workspace.any(self._stored, f"item_id IS NOT NULL OR {identity.IS_BY_POSITION}"):
            return
        self._rows = workspace.create(f"FROM {log.rows}")
        self._pairs = workspace.create(
            f"SELECT row, identity, 0 AS round FROM {self._rows} SEMI JOIN {self._stored} USING (identity)"
        )
        self._pair_by_position(log.fields, "true")
        self._pair_by_content(FIELDS, "true")
        shapes = f"SELECT DISTINCT shape FROM {self._free_events('item_id IS NOT NULL')}"
        for (shape,) in workspace.all(f"{shapes} ORDER BY len(string_split(shape, ' ')) DESC, shape DESC"):
            self._pair_shape(shape)
        if workspace.any(self._pairs, "round > 0"):
            self._pair_leftovers()
            workspace.run(
                f"ALTER TABLE {log.table} ADD COLUMN known BLOB; "
                f"UPDATE {log.table} SET known = pair.identity FROM {self._pairs} pair "
                f"WHERE round > 0 AND row = {log.table}.rowid"
            )
            log.identity = f"coalesce(known, {log.identity})"
        workspace.run(f"DROP TABLE {self._rows}; DROP TABLE {self._pairs}")

    def _pair_shape(self, shape: str) -> None:
        """Pair the events that have just these fields, by the fields that they share with the log."""
        theirs, has_shape = [*IDS, *shape.split()], f"item_id IS NOT NULL AND shape = {literal(shape)}"
        shared = [name for name in theirs if name in self._log.fields]
        attempts = [] if theirs == self._log.fields else [shared]
        if self._log.has_other_measure and "value" in shared:
            attempts.append([name for name in shared if name != "value"])
        for fields in attempts:
            before = self._round
            self._pair_by_content(fields, has_shape)
            self._pair_by_identity([name for name in theirs if name in fields], has_shape)
            doubtful = self._doubtful_sources(has_shape, ("type" in theirs) != ("type" in self._log.fields))
            self._workspace.run(
                f"DELETE FROM {self._pairs} WHERE round > {before} "
                f"AND identity IN (SELECT identity FROM {self._stored} WHERE source IN {doubtful})"
            )

    def _doubtful_sources(self, has_shape: str, differs_in_type: bool) -> list[int]:
        """Return the imports of which the log does not seem to be a copy."""
        workspace = self._workspace
        counts = workspace.all(
            f"SELECT source, count(row), count() FROM {self._stored} "
            f"LEFT JOIN {self._pairs} USING (identity) WHERE {has_shape} GROUP BY source"
        )
        if differs_in_type:
            # A log of views may well hold every pair of a log of purchases, but it holds many more.
            period = _period(workspace, f"{self._stored} SEMI JOIN {self._pairs} USING (identity)")
            share = workspace.value(
                f"SELECT count(round) / count() FROM {self._rows} LEFT JOIN {self._pairs} USING (row) "
                f"WHERE {'true' if period[0] is None else _in_period(period)}"
            )
            if not share > 0.5:
                return [source for source, _, _ in counts]
        if sum(paired for _, paired, _ in counts) >= NEARLY_ALL * sum(total for _, _, total in counts):
            return []
        return [source for source, paired, total in counts if paired < NEARLY_ALL * total]

    def _pair_leftovers(self) -> None:
        """Deleted and merged events are known only by an identity, made from fields that the log once had."""
        copied = f"SELECT (source, shape) FROM {self._stored} SEMI JOIN {self._pairs} USING (identity)"
        optional = [name for name in self._log.fields if name not in (*IDS, "event_id")]
        for size in reversed(range(len(optional) + 1)):
            for names in combinations(optional, size):
                self._pair_by_identity([*IDS, *names], f"item_id IS NULL OR (source, shape) IN ({copied})")

    def _pair_by_content(self, fields: Sequence[str], which: str) -> None:
        def numbered(rows: str, order: str) -> str:
            key = f"concat_ws(chr(30), {identity.content(fields)}{', event_id' * ('event_id' in fields)})"
            number = f"row_number() OVER (PARTITION BY key ORDER BY {order})"
            return f"(SELECT *, {key} AS key, {number} AS n FROM {rows})"

        if self._has_free(which):
            events = self._free_events(f"item_id IS NOT NULL AND ({which})")
            self._add(
                f"SELECT row, event.identity FROM {numbered(self._free_rows(), 'row')} "
                f"JOIN {numbered(events, 'id, identity')} event USING (key, n)"
            )

    def _pair_by_identity(self, fields: Sequence[str], which: str) -> None:
        """Pair rows by the identities that they would have in a file of only these fields."""
        if "event_id" not in fields and self._has_free(which):
            alike = f"{self._rows} SEMI JOIN {self._free_rows()} USING (user_id, item_id)"
            repeat = f"row_number() OVER (PARTITION BY {', '.join(fields)} ORDER BY row) - 1"
            numbered = f"(SELECT *, {repeat} AS repeat FROM {alike})"
            self._add_known(f"SELECT row, {identity.of_content(fields)} AS identity FROM {numbered}", which)
            self._pair_by_position(fields, which)

    def _pair_by_position(self, fields: Sequence[str], which: str) -> None:
        which = f"({which}) AND {identity.IS_BY_POSITION}"
        if self._has_free(which):
            self._add_known(identity.by_position(self._rows, fields, self._free_events(which)), which)

    def _add_known(self, identities: str, which: str) -> None:
        self._add(
            f"SELECT row, min(identity) FROM ({identities}) SEMI JOIN {self._free_rows()} USING (row) "
            f"SEMI JOIN {self._free_events(which)} USING (identity) GROUP BY row"
        )

    def _add(self, pairs: str) -> None:
        self._round += 1
        self._workspace.run(f"INSERT INTO {self._pairs} SELECT *, {self._round} FROM ({pairs})")

    def _has_free(self, which: str) -> bool:
        return self._workspace.any(self._free_rows()) and self._workspace.any(self._free_events(which))

    def _free_rows(self) -> str:
        return f"(FROM {self._rows} ANTI JOIN {self._pairs} USING (row))"

    def _free_events(self, which: str) -> str:
        return f"(FROM {self._stored} ANTI JOIN {self._pairs} USING (identity) WHERE {which})"
