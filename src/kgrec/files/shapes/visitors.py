"""Links anonymous ids to the users whom they turn out to be."""

from kgrec.files.deleted import DeletedRows
from kgrec.files.workspace import Workspace, literal
from kgrec.schema import limits
from kgrec.schema.records import CONTROL_CHARACTER
from kgrec.store.database import Database
from kgrec.store.imports import links

from .checking import RowChecker
from .repeats import Log


class Visitors:
    def __init__(self, workspace: Workspace, database: Database) -> None:
        self._workspace, self._database = workspace, database
        self._seen: list[str] = []  # tables of (source, target)
        self._owners = ""

    def note(self, checker: RowChecker) -> None:
        """Collect the links of a log, also from rows with no item, such as a login."""
        if "anonymous_id" in checker.values:
            pairs = (
                f"SELECT {checker.values['anonymous_id']} AS source, {checker.values['user_id']} AS target"
            )
            is_valid = (
                f"greatest(length(source), length(target)) <= {limits.ID_LENGTH} "
                f"AND NOT regexp_matches(source || target, {literal(CONTROL_CHARACTER.pattern)})"
            )
            rows = f"{pairs} FROM {checker.mapped.table.rows}"
            self._seen.append(
                self._workspace.create(
                    f"SELECT DISTINCT * FROM ({rows}) WHERE source <> target AND {is_valid}"
                )
            )

    def link(self, log: Log) -> None:
        """Give a visitor's rows to their user. A row keeps its identity, whenever the link comes to light."""
        self._workspace.run(
            f"ALTER TABLE {log.table} ADD COLUMN unlinked BLOB; "
            f"UPDATE {log.table} SET unlinked = {log.identity}, user_id = target FROM {self._all_owners()} "
            "WHERE user_id = anonymous_id AND anonymous_id = source"
        )
        log.identity = f"coalesce(unlinked, {log.identity})"

    def new_links(self, deleted: DeletedRows) -> str | None:
        """Return a query for the links to store, in which nobody is erased."""
        if not self._seen:
            return None
        new = f"SELECT source, target FROM {self._all_owners()} WHERE is_new"
        erased = deleted.users(f"SELECT unnest([source, target]) FROM ({new})")
        return f"{new} AND source NOT IN (FROM {erased}) AND target NOT IN (FROM {erased})"

    def _all_owners(self) -> str:
        """A device that two users shared belongs to neither, and a user is never another's visitor."""
        if not self._owners:
            stored = self._workspace.load(
                links.stored(self._database), {"source": "VARCHAR", "target": "VARCHAR"}
            )
            every = " UNION ALL ".join(
                [
                    f"SELECT *, false AS is_new FROM {stored}",
                    *(f"SELECT *, true FROM {t}" for t in self._seen),
                ]
            )
            self._owners = self._workspace.create(
                f"WITH every AS ({every}) SELECT source, min(target) AS target, bool_or(is_new) AS is_new "
                "FROM every WHERE source NOT IN (SELECT target FROM every) "
                "GROUP BY source HAVING min(target) = max(target)"
            )
        return self._owners
