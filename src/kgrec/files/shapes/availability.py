"""Reads whether an item can be had. Any one column that says no makes it unavailable."""

from kgrec.files.bad_rows import Check
from kgrec.files.cells.column import Column
from kgrec.files.column_names import normal
from kgrec.files.workspace import literals

from .checking import RowChecker

TRUE = {"true", "t", "yes", "y", "1", "1.0", "wahr", "ja"}
FALSE = {"false", "f", "no", "n", "0", "0.0", "falsch", "nein"}
# An item on backorder or preorder can be bought, and only arrives later.
_YES = """instock available backorder onbackorder backordered preorder presale availablefororder lowstock
    limitedavailability onlineonly madetoorder unlimited active publish published enabled live visible"""
_NO = """outofstock unavailable notavailable soldout discontinued instoreonly draft archived unlisted inactive
    disabled unpublished hidden private pending trash deleted"""
YES, NO = {*_YES.split()}, {*_NO.split()}

# These count if nearly all their cells are such words. Otherwise they are attributes like any other.
WORDS = {"status", "productstatus", "poststatus", "stock", "inventory", "visibilityincatalog"}
_FLAGS = """availability stockstatus isinstock availableforsale published ispublished
    publishedononlinestore active isactive active01 enabled isenabled visible isvisible productvisible
    allowpurchases productonline"""
FLAGS = {*_FLAGS.split()}
NEGATED = {"discontinued", "isdiscontinued", "archived", "isarchived", "isdeleted", "outofstock", "soldout"}
OTHER_NO = {"published": "-1", "productonline": "2"}  # WooCommerce's draft, and Magento's disabled
_COUNTS = """stock stockquantity stockqty stocklevel currentstock currentstocklevel unitsinstock inventory
    inventoryquantity variantinventoryqty variantsinventoryquantity"""
COUNTS = {*_COUNTS.split()}
TRACKERS = {
    "variantinventorytracker",
    "inventorytracker",
    "inventorytracking",
    "trackinventory",
    "managestock",
}
TRACKERS |= {"variantsinventorymanagement"}
BACKORDERS = {
    "variantinventorypolicy",
    "variantsinventorypolicy",
    "continuesellingwhenoutofstock",
    "backorders",
}
UNTRACKED = FALSE | {"none", "variant"}  # the latter on a product whose variants have the counts


def add(checker: RowChecker) -> None:
    mapped, verdicts = checker.mapped, []
    columns = {normal(mapped.table.header[column]): checker.column(column) for column in mapped.others}
    if "available" in mapped.fields:
        stock = checker.column("available")
        verdicts.append(f"coalesce({_verdict(stock, TRUE, FALSE)}, try_cast({stock.cell} AS INTEGER) > 0)")
        is_unread = f"{verdicts[0]} IS NULL AND {stock.has_value}"
        checker.checks.append(Check(stock.index, is_unread, "is not true or false"))
    for name, column in columns.items():
        if name in WORDS | FLAGS | NEGATED:
            yes, no = (set(), set()) if name in WORDS else (TRUE, FALSE | {OTHER_NO.get(name, "0")})
            verdict = _verdict(column, no, yes) if name in NEGATED else _verdict(column, yes, no)
            known, filled = column.summarise(f"count({verdict})", f"count() FILTER ({column.has_value})")
            if known >= 0.8 * filled > 0:
                verdicts.append(verdict)
                checker.readings[column.index] = "available"
    says_stock = "available" in mapped.fields or columns.keys() & {"availability", "stockstatus", "isinstock"}
    if not says_stock and (counts := sorted(COUNTS & columns.keys())):
        verdicts.append(_by_count(columns[counts[0]], columns))
        checker.readings[columns[counts[0]].index] = "available"
    if verdicts:
        checker.values["available"] = f"least({', '.join(verdicts)})"


def _verdict(column: Column, yes: set[str], no: set[str]) -> str:
    """`In Stock`, `in_stock` and `https://schema.org/InStock` are one word."""
    word = f"regexp_replace(lower({column.cell}), '^.*schema.org/|[ _]|\\b-', '', 'g')"
    is_yes, is_no = f"{word} IN {literals(YES | yes)}", f"{word} IN {literals(NO | no)}"
    return f"(CASE WHEN {is_yes} THEN true WHEN {is_no} THEN false END)"


def _by_count(count: Column, columns: dict[str, Column]) -> str:
    """A count of 0 means nothing if the shop does not keep count, or sells on."""
    reasons = [f"try_cast({count.cell} AS DOUBLE) > 0"]
    for name in TRACKERS & columns.keys():
        reasons.append(f"lower(coalesce({columns[name].cell}, 'none')) IN {literals(UNTRACKED)}")
    for name in BACKORDERS & columns.keys():
        reasons.append(
            f"lower(coalesce({columns[name].cell}, '')) IN {literals(TRUE | {'continue', 'notify'})}"
        )
    return f"({' OR '.join(reasons)})"
