"""Lists the conventions of systems whose exports use a common name in their own way.

Names are spelled as `column_names.recognised` gives them. Most systems need no entry here.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple


class Vendor(NamedTuple):
    signs: str  # the columns by which its export is known
    fields: Mapping[str, str] = {}  # the columns that may hold a field, best first
    translation: str = ""  # a column that is filled on rows which only translate another row
    children: str = ""  # a column in which a product lists its variants, as `sku=A,size=S|sku=B,size=L`
    variants_follow: bool = False  # rows with no title are variants of the product above them
    marks_digits: bool = False  # it writes `'0123`, so that a spreadsheet keeps the digits as text


VENDORS = {
    # Its `user_id` is the member of staff who took the order.
    "Shopify orders, from its API": Vendor(
        "name financialstatus customerid userid", {"order_id": "name", "user_id": "customerid"}
    ),
    "Shopify sales report": Vendor("day ordername", {"timestamp": "day"}),
    "Shopify customers": Vendor("customerid totalspent totalorders", marks_digits=True),
    "Shopify orders": Vendor("name itemsku financialstatus", {"order_id": "name"}),
    "Shopify products": Vendor(
        "handle variantsku", {"item_id": "variantsku", "group_id": "handle"}, marks_digits=True
    ),
    "Shopify products, newer template": Vendor(
        "urlhandle sku", {"item_id": "sku", "group_id": "urlhandle"}, marks_digits=True
    ),
    "Shopify products, with no variants": Vendor("handle title vendor", {"item_id": "handle"}),
    "WooCommerce products": Vendor("id type sku regularprice", {"item_id": "sku"}),
    "Magento products": Vendor(
        "sku storeviewcode", translation="storeviewcode", children="configurablevariations"
    ),
    "Magento order items": Vendor("itemid sku qtyordered", {"item_id": "sku"}),
    "BigCommerce products": Vendor("item id sku inventorytracking", {"item_id": "sku"}, variants_follow=True),
    "BigCommerce products, older template": Vendor("itemtype productcodesku", {"item_id": "productcodesku"}),
    "Squarespace products": Vendor("productidnoneditable sku", {"group_id": "productidnoneditable"}),
    # Its `event_id` counts one device's events.
    "Amplitude events": Vendor("amplitudeid eventtype", {"event_id": "insertid uuid"}),
}
NO_VENDOR = Vendor("")
VENDOR_NAMES = {name for v in VENDORS.values() for name in " ".join([v.signs, *v.fields.values()]).split()}

# A product's rows share one of these, and only the first has the product's own cells.
PRODUCT_KEYS = {"handle", "urlhandle", "handleid", "productidnoneditable"}
# What stands in the place of a missing id.
NOT_SET = "(not set)"
GUESTS = {"0", "0.0", "-1", "guest", "anonymous", "undefined", "null", NOT_SET}
# The option of a product that has none.
NO_OPTION = "Default Title"


def vendor_of(names: Collection[str]) -> Vendor:
    return next((v for v in VENDORS.values() if all(sign in names for sign in v.signs.split())), NO_VENDOR)
