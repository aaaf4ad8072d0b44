"""Prepares triples, and the links that say which of their entities are items."""

from kgrec.files.columns import MappedTable
from kgrec.files.known_ids import KnownIds
from kgrec.files.reading.loader import Loader
from kgrec.schema import limits

from . import identity
from .checking import PreparedFile, RowChecker

NOT_AN_ITEM = "entity:"


def prepare_links(loader: Loader, mapped: MappedTable) -> PreparedFile:
    checker = RowChecker(loader, mapped)
    checker.add_id("item_id", required=True)
    checker.add_id("entity_id")
    typed = checker.good_rows("CASE WHEN entity_id IS NULL THEN 'with no entity' END")
    rows = f"SELECT item_id, regexp_replace(entity_id, '^<(.+)>$', '\\1') AS entity_id FROM {typed}"
    return checker.prepared(rows, ["item_id", "entity_id"], loader.workspace.count(typed))


def prepare(loader: Loader, mapped: MappedTable, known: KnownIds, links: list[PreparedFile]) -> PreparedFile:
    checker = RowChecker(loader, mapped)
    for name in ("head", "relation", "tail"):
        checker.add_id(name, required=True)
    typed = checker.good_rows()
    if links:
        linked = " UNION ".join(f"SELECT DISTINCT * FROM ({link.rows})" for link in links)
        typed = loader.workspace.create(_with_item_ids(typed, linked, known))
    deleted = known.ids("item", "deleted")
    checker.skip(typed, "of deleted items", f"head IN ({deleted}) OR tail IN ({deleted})")
    checker.skip(
        typed, "of deleted users", known.deleted.triples(typed, known.ids("item", "active", "listed"))
    )
    for end in ("head", "tail"):
        known.add("item", "entity", f"SELECT {end} FROM {typed}")
    digest = identity.of_text("concat_ws(chr(31), head, relation, tail)")
    rows = f"SELECT head, relation, tail, {digest} AS identity FROM {typed}"
    return checker.prepared(rows, ["head", "relation", "tail", "identity"], loader.workspace.count(typed))


def _with_item_ids(typed: str, links: str, known: KnownIds) -> str:
    """Spell linked entities as their items. Any other that happens to share an item's id is not that item."""
    items = f"SELECT item_id FROM links UNION {known.ids('item', 'active', 'listed', 'deleted')}"

    def spelled(end: str) -> str:
        renamed = f"left('{NOT_AN_ITEM}' || {end}, {limits.ID_LENGTH})"
        return f"coalesce({end}s.item_id, IF({end} IN ({items}), {renamed}, {end})) AS {end}"

    return (
        f"WITH links AS ({links}) SELECT {spelled('head')}, relation, {spelled('tail')} FROM {typed} "
        "LEFT JOIN links heads ON heads.entity_id = head LEFT JOIN links tails ON tails.entity_id = tail "
        "ORDER BY line, heads.item_id, tails.item_id"
    )
