"""Makes each variant in a catalogue a whole item, with what only its product's row says."""

import re

from kgrec.files.column_names import normal, recognised
from kgrec.files.columns import MappedTable
from kgrec.files.vendors import NO_OPTION, PRODUCT_KEYS, vendor_of
from kgrec.files.workspace import Workspace, literal

PARENTS = {"parent", "parentid", "parentsku"}
# An empty cell here is the variant's own: it has no barcode, or is not on sale.
OWN = re.compile(
    r"variant.*|id|.*(price|sku|barcodes?|gtin|stock|quantity|qty|inventory|values?|cost.*|.*variations)"
)
OPTION = re.compile(r"(?:product)?(option|attribute)(\d+)(name|values?)|(option)(name|value)(\d+)")


def option_columns(mapped: MappedTable) -> dict[int, int]:
    """Return the column of the value for each column such as `Option1 Name`."""
    found: dict[tuple[str, str], int] = {}
    for column in mapped.others:
        if parts := OPTION.fullmatch(normal(mapped.table.header[column])):
            found[parts[2] or parts[6], (parts[3] or parts[5])[:4]] = column
    return {c: found[n, "valu"] for (n, part), c in found.items() if part == "name" and (n, "valu") in found}


def complete(workspace: Workspace, mapped: MappedTable) -> None:
    table, fields = mapped.table, mapped.fields
    names = list(map(recognised, table.header))
    vendor, item = vendor_of(names), f"c{fields['item_id']}"
    if vendor.translation:
        _skip(workspace, mapped, "translations", f"c{names.index(vendor.translation)} NOT NULL")
    if mapped.spare_id is not None:
        is_item = f"c{fields['title']} NOT NULL" if "title" in fields else "true"
        workspace.run(
            f"UPDATE {table.rows} SET {item} = c{mapped.spare_id} WHERE {item} IS NULL AND {is_item}"
        )
    group = names[fields["group_id"]] if "group_id" in fields else None
    if not group and vendor.children in names and vendor.children:
        skus = f"unnest(regexp_extract_all(c{names.index(vendor.children)}, '(?:^|\\|)sku=([^,|]+)', 1))"
        _add_parents(workspace, mapped, f"SELECT {skus} AS variant, {item} AS parent FROM {table.rows}")
    elif not group and vendor.variants_follow and (title := fields.get("title")) is not None:
        above = f"last(IF(c{title} IS NULL, NULL, {item}) IGNORE NULLS) OVER (ORDER BY line)"
        pairs = f"SELECT {item} AS variant, {above} AS parent FROM {table.rows} QUALIFY c{title} IS NULL"
        _add_parents(workspace, mapped, pairs)
    elif group in PRODUCT_KEYS and "title" in fields:
        _continue_products(workspace, mapped)
    elif group in PARENTS:
        _follow_parents(workspace, mapped)
    if vendor.signs and "title" in fields:
        _skip(workspace, mapped, "with no item", f"{item} IS NULL AND c{fields['title']} IS NULL")


def _skip(workspace: Workspace, mapped: MappedTable, reason: str, condition: str) -> None:
    mapped.table.skipped[reason] += workspace.one(f"DELETE FROM {mapped.table.rows} WHERE {condition}")[0]


def _continue_products(workspace: Workspace, mapped: MappedTable) -> None:
    """A product's first row has its title. Later rows are variants, or only hold another image."""
    table = mapped.table
    item, title, group = (f"c{mapped.fields[name]}" for name in ("item_id", "title", "group_id"))
    options = [f"nullif(c{column}, {literal(NO_OPTION)})" for column in option_columns(mapped).values()]
    _skip(workspace, mapped, "with no item", f"coalesce({', '.join([item, title, *options])}) IS NULL")
    above = (
        f"SELECT line AS place, last({group} IGNORE NULLS) OVER (ORDER BY line) AS above FROM {table.rows}"
    )
    workspace.run(
        f"UPDATE {table.rows} SET {group} = above FROM ({above}) "
        f"WHERE place = line AND {group} IS NULL AND {title} IS NULL"
    )
    firsts = f"FROM {table.rows} WHERE {title} NOT NULL"
    _inherit(workspace, mapped, firsts, f"product.{group}", f"{table.rows}.{title} IS NULL")
    # A variant with no SKU goes by the name that it has in an order: `Fern Mug - Large / Green`.
    name = f"concat_ws(' - ', {title}, nullif(concat_ws(' / ', {', '.join(options) or 'NULL'}), ''))"
    workspace.run(f"UPDATE {table.rows} SET {item} = nullif({name}, '') WHERE {item} IS NULL")


def _add_parents(workspace: Workspace, mapped: MappedTable, pairs: str) -> None:
    """Add a column of parents, from a query for each `variant` and its `parent`."""
    table, parents = mapped.table, f"(SELECT variant, min(parent) AS parent FROM ({pairs}) GROUP BY variant)"
    mapped.fields["group_id"] = len(table.header)
    rows = f"{table.rows} LEFT JOIN {parents} ON variant = c{mapped.fields['item_id']}"
    workspace.rebuild(table, [*table.columns, ("(parent)", "parent")], rows)
    _follow_parents(workspace, mapped)


def _follow_parents(workspace: Workspace, mapped: MappedTable) -> None:
    """A variant names its parent by either of its ids, as in `MUG-01` or `id:310`."""
    rows = mapped.table.rows
    item, group = f"c{mapped.fields['item_id']}", f"c{mapped.fields['group_id']}"
    is_no_item = f"{group} NOT IN (SELECT {item} FROM {rows} WHERE {item} NOT NULL)"
    workspace.run(f"UPDATE {rows} SET {group} = NULL WHERE {group} = '0' AND {is_no_item}")
    if mapped.spare_id is not None:
        workspace.run(
            f"UPDATE {rows} SET {group} = parent.id "
            f"FROM (SELECT {item} AS id, c{mapped.spare_id} AS spare FROM {rows}) parent "
            f"WHERE regexp_replace({group}, '^id:', '') = spare AND {is_no_item}"
        )
    _inherit(workspace, mapped, f"FROM {rows}", f"product.{item}", "true")
    workspace.run(
        f"UPDATE {rows} SET {group} = {item} WHERE {group} IS NULL AND {item} IN (SELECT {group} FROM {rows})"
    )


def _inherit(workspace: Workspace, mapped: MappedTable, products: str, key: str, is_variant: str) -> None:
    table, group = mapped.table, mapped.fields["group_id"]
    own = (group, mapped.fields["item_id"])
    shared = [
        f"c{c}" for c, name in enumerate(table.header) if c not in own and not OWN.fullmatch(normal(name))
    ]
    if shared:
        cells = ", ".join(f"{cell} = coalesce({table.rows}.{cell}, product.{cell})" for cell in shared)
        first = f"FROM ({products}) product QUALIFY row_number() OVER (PARTITION BY {key} ORDER BY line) = 1"
        workspace.run(
            f"UPDATE {table.rows} SET {cells} FROM ({first}) product "
            f"WHERE {table.rows}.c{group} = {key} AND {is_variant}"
        )
