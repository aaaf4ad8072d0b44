"""Lists the usual names of each field's column."""

import re
from functools import lru_cache

_ANONYMOUS = (
    "anonymousid userpseudoid domainuserid visitorid visitor fullvisitorid distinctid cookieid anonid "
    "idvisitor"
)
_ITEM_TITLES = "movietitle booktitle producttitle itemtitle productname itemname moviename"

# For each field, groups of names from the surest to the vaguest. The first group with a match decides.
_NAMES = {
    "user_id": [
        "userid customerid memberid accountid shopperid buyerid reviewerid custid uid customerno "
        "customernumber customerkey idcustomer membernumber householdkey householdid buyeruserid",
        "clientid",
        "user customer client member buyer reviewer username customeruser buyerusername",
        _ANONYMOUS,
        "sessionid session",
    ],
    "email": ["customeremail buyeremail useremail", "email emailaddress", "billingemail contactemail"],
    "anonymous_id": [*_ANONYMOUS.split(), "clientid"],
    "device_id": ["deviceid", "sessionid session usersession"],
    "item_id": [
        "itemid productid stockcode movieid filmid bookid articleid trackid songid artistid videoid gameid "
        "animeid businessid recipeid contentid courseid itemcode productcode itemno itemnumber iid "
        "idproduct productkey",
        "sku productsku itemsku lineitemsku variantsku sellersku skuid productcodesku productreference "
        "productvariantsku",
        "asin isbn",
        "listingid variantid offerid entryid",
        "item product movie film book article track song artist",
    ],
    "type": [
        "eventtype interactiontype actiontype behaviortype",
        "eventname",
        "event action interaction",
        "type",
    ],
    "rating": ["rating", "stars score overall bookrating userrating starrating reviewscore"],
    "value": ["value eventvalue"],
    "quantity": [
        "itemquantity itemqty lineitemquantity",
        "quantity qty",
        "productquantity productqty qtyordered quantityordered quantitypurchased netquantity orderqty "
        "netitemssold",
        "units",
    ],
    "timestamp": [
        "timestamp",
        "datetime eventtime eventtimestamp eventdate unixtime unixreviewtime ts date invoicedate orderdate "
        "purchasedate transactiondate reviewdate ratedat purchasedat orderedat occurredat tdat",
        "derivedtstamp orderpurchasetimestamp ordertimestamp orderdatetime ordercreatedat placedat saledate",
        "createdat created",
        "time",
        "datecreatedgmt",
        "datecreated createddate dateadd dateadded dateordered dateorder collectortstamp originaltimestamp",
        "processedat receivedat",
    ],
    "clock": ["time ordertime invoicetime"],  # beside a column of dates
    "order_id": [
        "orderid invoiceid basketid receiptid amazonorderid idorder salesorderid",
        "orderno ordernumber invoiceno invoicenumber ordername orderreference",
        "invoice order transactionid",
    ],
    "event_id": ["eventid interactionid", "messageid insertid"],
    "identity": ["kgrecidentity"],
    "title": ["title", f"{_ITEM_TITLES} displayname", "name", "prodname posttitle"],
    "item_title": [
        _ITEM_TITLES,
        "itemdescription productdescription",
        "description title item product",
        "name",
    ],  # in a log
    "available": ["available isavailable instock"],
    "group_id": ["groupid itemgroupid parentid parentsku", "parent handle urlhandle handleid"],
    "attributes": ["attributes"],
    "metadata": ["metadata"],
    "head": ["head headid headentity", "subject", "source h s"],
    "relation": ["relation relationid", "predicate relationship property rel r p"],
    "tail": ["tail tailid tailentity", "object", "target t o"],
    "entity_id": ["entityid entity entityuri", "uri iri dbpediauri freebaseid wikidataid"],
}
NAMES = {field: [set(group.split()) for group in groups] for field, groups in _NAMES.items()}
# How many of a field's groups can mean nothing else.
_SURE_GROUPS = {"user_id": 2, "item_id": 3, "order_id": 2, "type": 2, "item_title": 2}
SURE_NAMES = {field: set().union(*groups[: _SURE_GROUPS.get(field, 1)]) for field, groups in NAMES.items()}

# Taken as an event's value when there is neither a value nor a quantity, in this order.
MEASURES = ("playcount", "plays", "weight", "count", "duration", "amount", "price", "unitprice")

ID_NAMES = {"id"}.union(*NAMES["user_id"], *NAMES["item_id"], *NAMES["head"][:2], {"source"})
ALL_NAMES = ID_NAMES.union(*(group for groups in NAMES.values() for group in groups))

# What a log's column can say about an item, besides its title.
ITEM_FACTS = {
    "price": re.compile(r"(item|product|variant|regular)?(unit)?price(each)?"),
    "brand": re.compile(r"(item|product)?(brand|vendor|manufacturer)(name)?"),
    "category": re.compile(
        r"(item|product)?(sub)?(category|categories|genres?)(code|id|name|\d)?|producttype|productdepartment"
    ),
}
ORDER_STATUS = re.compile(r"(order|financial|payment|item)?status|(order)?state|cancell?ed(at|on)")
# Columns that hold a list of an event's items, and objects that hold its fields.
ITEM_LIST = re.compile(
    r"(line|order|cart)?(item|product|line)s?|contents|cart|basket|orderdetails|(item|product|content)ids|skus"
)
_ENVELOPES = r"(?:event_?)?(?:properties|params)|ecommerce|data|payload|custom_?data"
OBJECT = re.compile(rf"{_ENVELOPES}|user|customer|item|product")
PERSONAL = re.compile(
    r"(customer|buyer|client|user|recipient|billing|shipping|shipto|billto|ship|delivery)"
    r"(first|last|full)?(name|email|phone|address\d?|street|city|zip|postcode|postalcode)"
)

# What makes a catalogue's column metadata, and not an attribute. The client reads frames by the same signs.
METADATA_NAME = re.compile(
    r".*(url|uri|image|thumbnail|description|summary|overview|synopsis|email|phone|address|imdbid|tmdbid)s?"
    r"|link|plot|notes?|comments?|body|bodyhtml|text|bio"
)
DATE_NAME = re.compile(
    r"date.*|.*(date|datum)|fecha.*|birthday|dob"
    r"|(released?|published|launched|created|updated|modified|added|expires|expiry)(at|on)?"
)
# Digits under such a name are no quantity. Barcodes are each item's own, so they tell the graph nothing.
CODE_NAME = re.compile(r".*(category|categoryid|brandid|mpn|sku)|(zip|post|postal)code|zip")
BARCODE_NAME = re.compile(r"(variant|product)?(gtin|ean|upc|upcean|barcodes?)\d*")
LIST_NAME = re.compile(r".*(tags|categories|genres|keywords|collections|labels)")
URL = r"(?is)(https?://|www\.).*|\S+\.(jpe?g|png|gif|webp|svg)"
PROSE_WORDS = 7  # in one value, on average

RECBOLE_TYPE = re.compile(r":(token|float)(_seq)?$")
_ENVELOPE = re.compile(rf"(?i)^(?:(?:{_ENVELOPES})\.)+")
_LINE = re.compile(
    r"(?i)(?P<line>(?:line[ _]?items?|order[ _]?(?:lines?|items?|details))[ _.:/]+|lines?[.:/] ?|ti_)"
    r"|(?:items|products|contents|cart|basket|skus|(?:item|product|content)_?ids)\.|product[ _]item[ _]"
    r"|(?P<one>item\.|product\.)|(?P<variant>variants\.)"
)


def normal(name: str) -> str:
    """`Customer ID`, `customerId` and RecBole's `customer_id:token` are one name."""
    return "".join(filter(str.isalnum, RECBOLE_TYPE.sub("", name.strip()).casefold()))


@lru_cache(maxsize=4096)
def recognised(name: str) -> str:
    """Return the name to look up. `properties.products.sku`, `Lineitem sku` and `ti_sku` are `itemsku`."""
    name = _ENVELOPE.sub("", name)
    if not (prefix := _LINE.match(name)) or not (rest := normal(name[prefix.end() :])):
        return normal(name)
    if prefix["variant"]:
        return f"variant{rest}"
    if rest in ("id", "no", "number") and not prefix["one"]:
        return "lineid" if prefix["line"] else "entryid"
    return rest if rest.startswith(("item", "product", "variant", "order")) else f"item{rest}"


def own_name(name: str) -> str:
    """Return a column's name without what only says where it is, as `price` for `Lineitem price`."""
    name = _ENVELOPE.sub("", name)
    return ((prefix := _LINE.match(name)) and name[prefix.end() :]) or name


def fact_of(name: str) -> str | None:
    """Say whether a column holds an item's price, brand or category."""
    return next((fact for fact, names in ITEM_FACTS.items() if names.fullmatch(recognised(name))), None)
