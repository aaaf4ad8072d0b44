"""What makes an imported event the same event as one that is stored.

An identity is 16 bytes. Stored identities outlive releases, so none of this may ever change its result.
"""

from kgrec.files.workspace import Workspace
from kgrec.store.events import FIELDS

CONTENT = [name for name in FIELDS if name != "event_id"]


def of_text(text: str) -> str:
    """SQL for the digest that `store.events.identity_of` and `store.triples.identity_of` take."""
    return f"unhex(sha256({text})[:32])"


def of_events(workspace: Workspace, typed: str, present: list[str]) -> str:
    """SQL for the identity of each row of a table that has the `present` fields."""
    content = _content(present)
    cases = []
    if "event_id" in present:
        cases.append("WHEN event_id IS NOT NULL THEN " + of_text("'id:' || event_id"))
    if "exported" in present:  # a row that was edited since the export is a new event
        cases.append(
            f"WHEN exported[34:] = md5({content})[:8] AND regexp_full_match(exported, 'k[0-9a-f]{{40}}')"
        )
        cases.append("THEN unhex(exported[2:33])")
    # Starting with the hour, or the order, keeps neighbouring rows on the same pages of the store's index.
    starts = {
        "timestamp": f"floor(timestamp / 3600)::BIGINT & {2**32 - 1}",
        "order_id": "md5_number_lower(order_id) >> 32",
    }
    starts = {name: start for name, start in starts.items() if name in present}
    if starts:
        _number_repeats(workspace, typed, [name for name in CONTENT if name in present])
    for name, start in starts.items():
        cases.append(
            f"WHEN {name} IS NOT NULL THEN {_packed(start, f'md5_number_lower({content})', 'repeat')}"
        )
    is_bare = " AND ".join(f"{name} IS NULL" for name in (*starts, "event_id") if name in present) or "true"
    whole_file = 0
    if workspace.any(typed, is_bare):
        whole_file = workspace.value(
            f"SELECT bit_xor(md5_number_lower(rowid || ':' || {content})) FROM {typed}"
        )
    by_position = _packed(str(2**31), str(whole_file), "rowid")
    return f"CASE {' '.join(cases)} ELSE {by_position} END" if cases else by_position


def for_export() -> str:
    """SQL for a cell that carries a stored event's identity, tied to the fields that are exported with it."""
    return f"CASE WHEN event_id IS NULL THEN 'k' || identity || md5({_content(CONTENT)})[:8] END"


def _content(present: list[str]) -> str:
    """The same text for the same fields, whichever empty columns a file has."""
    spelled = (f"'{position}' || " + name for position, name in enumerate(CONTENT) if name in present)
    return f"concat_ws(chr(31), {', '.join(spelled)})"


def _packed(start: str, digest: str, count: str) -> str:
    """4, 8 and 4 bytes."""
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
