"""Defines what makes an imported event the same event as one that is stored.

An identity is 16 bytes. Stored identities outlive releases, so none of this may ever change its result.
"""

from collections.abc import Sequence

from kgrec.files.workspace import Workspace
from kgrec.store.events import FIELDS

CONTENT = [name for name in FIELDS if name != "event_id"]
# Release 0.1.0 knew a row with no time or order by this prefix, a digest of its whole file, and its place.
BY_POSITION = (2**31).to_bytes(4)
IS_BY_POSITION = f"starts_with(hex(identity), '{BY_POSITION.hex()}')"


def of_text(text: str) -> str:
    """Return SQL for the digest that `store.events.identity_of` and `store.triples.identity_of` take."""
    return f"unhex(sha256({text})[:32])"


def of_events(workspace: Workspace, typed: str, present: list[str]) -> str:
    """Return SQL for the identity of each row of a table that has the `present` fields."""
    cases = []
    if "event_id" in present:
        cases.append("WHEN event_id IS NOT NULL THEN " + of_text("'id:' || event_id"))
    if "exported" in present:  # a row that was edited since the export is a new event
        is_unedited = f"exported[34:] = md5({content(present)})[:8]"
        cases.append(f"WHEN {is_unedited} AND regexp_full_match(exported, 'k[0-9a-f]{{40}}')")
        cases.append("THEN unhex(exported[2:33])")
    _number_repeats(workspace, typed, [name for name in CONTENT if name in present])
    return f"CASE {' '.join(cases)} ELSE {of_content(present)} END" if cases else of_content(present)


def of_content(present: Sequence[str]) -> str:
    """Return SQL for the identity that a row has by its fields and its `repeat`."""
    # Starting with the hour, order or user keeps neighbouring rows on the same pages of the store's index.
    starts = {
        "timestamp": f"floor(timestamp / 3600)::BIGINT & {2**32 - 1}",
        "order_id": "md5_number_lower(order_id) >> 32",
        "user_id": f"{2**31 + 1} + (md5_number_lower(user_id) >> 52)",  # too few bits to tell who it is
    }
    start = ", ".join(f"({start})::BIGINT" for name, start in starts.items() if name in present)
    return _packed(f"coalesce({start})", f"md5_number_lower({content(present)})", "repeat")


def by_position(rows: str, present: Sequence[str], stored: str) -> str:
    """Return a query for the (row, identity) that release 0.1.0 gave the rows, when their file was shorter.

    The file's digest is an XOR over its rows, so a running XOR gives the digest that it had at each length.
    """
    digest = f"bit_xor(md5_number_lower(row || ':' || {content(present)})) OVER (ORDER BY row)"
    is_stored = f"lpad(hex(digest), 16, '0') IN (SELECT hex(identity)[9:24] FROM {stored})"
    files = f"FROM (SELECT row AS last, {digest} AS digest FROM {rows}) WHERE {is_stored}"
    identity = _packed(str(int.from_bytes(BY_POSITION)), "digest", "row")
    return f"SELECT row, {identity} AS identity FROM {rows} JOIN ({files}) ON row <= last"


def for_export() -> str:
    """Return SQL for a cell that carries an event's identity, tied to the fields exported with it."""
    return f"CASE WHEN event_id IS NULL THEN 'k' || identity || md5({content(CONTENT)})[:8] END"


def content(present: Sequence[str]) -> str:
    """Return SQL that gives the same text for the same fields, whichever empty columns a file has."""
    spelled = (f"'{position}' || " + name for position, name in enumerate(CONTENT) if name in present)
    return f"concat_ws(chr(31), {', '.join(spelled)})"


def _packed(start: str, digest: str, count: str) -> str:
    """Return SQL that packs three numbers into 4, 8 and 4 bytes."""
    return f"((({start})::UHUGEINT << 96) | (({digest})::UHUGEINT << 32) | {count}::UHUGEINT)::BIT::BLOB"


def _number_repeats(workspace: Workspace, typed: str, names: list[str]) -> None:
    """Add `repeat`: how many earlier rows have the same fields. Only rows whose hashes collide are sorted."""
    fields = ", ".join(names)
    colliding = f"SELECT hash({fields}) FROM {typed} GROUP BY ALL HAVING count() > 1"
    workspace.run(f"ALTER TABLE {typed} ADD COLUMN repeat INTEGER DEFAULT 0")
    workspace.run(
        f"UPDATE {typed} SET repeat = earlier FROM ("
        f"  SELECT rowid AS row, row_number() OVER (PARTITION BY {fields} ORDER BY rowid) - 1 AS earlier"
        f"  FROM {typed} WHERE hash({fields}) IN ({colliding})"
        f") WHERE {typed}.rowid = row AND earlier > 0"
    )
