"""Lists the usual names of each field's column."""

import re

# For each field, groups of names from the surest to the vaguest. The first group with a match decides.
_NAMES = {
    "user_id": [
        "userid customerid clientid memberid accountid shopperid buyerid reviewerid custid uid customerno "
        "customernumber customerkey",
        "user customer client member buyer reviewer username",
        "visitorid visitor anonymousid userpseudoid",
        "sessionid session",
    ],
    "item_id": [
        "itemid productid sku stockcode movieid filmid bookid articleid asin isbn trackid songid artistid "
        "videoid gameid animeid businessid recipeid contentid courseid itemcode productcode itemno "
        "itemnumber productsku lineitemsku iid",
        "item product movie film book article track song artist",
    ],
    "type": ["eventtype interactiontype actiontype behaviortype", "type event action eventname interaction"],
    "rating": ["rating", "stars score overall bookrating userrating starrating reviewscore"],
    "value": ["value eventvalue"],
    "quantity": ["quantity qty lineitemquantity", "units"],
    "timestamp": [
        "timestamp",
        "datetime eventtime eventtimestamp eventdate unixtime unixreviewtime ts date invoicedate orderdate "
        "purchasedate transactiondate reviewdate ratedat purchasedat orderedat occurredat tdat",
        "createdat created",
        "time",
    ],
    "clock": ["time ordertime invoicetime"],  # beside a column of dates
    "order_id": [
        "orderid orderno ordernumber invoiceno invoiceid invoicenumber basketid receiptid",
        "invoice order transactionid",
    ],
    "event_id": ["eventid interactionid"],
    "identity": ["kgrecidentity"],
    "title": [
        "title",
        "movietitle booktitle producttitle itemtitle productname itemname moviename displayname",
        "name",
    ],
    "available": ["available isavailable instock"],
    "group_id": ["groupid itemgroupid parentid parentsku"],
    "attributes": ["attributes"],
    "metadata": ["metadata"],
    "head": ["head headid headentity", "subject", "source h s"],
    "relation": ["relation relationid", "predicate relationship property rel r p"],
    "tail": ["tail tailid tailentity", "object", "target t o"],
    "entity_id": ["entityid entity entityuri", "uri iri dbpediauri freebaseid wikidataid"],
}
NAMES = {field: [set(group.split()) for group in groups] for field, groups in _NAMES.items()}

# Taken as an event's value when there is neither a value nor a quantity, in this order.
MEASURES = ("playcount", "plays", "weight", "count", "duration", "amount", "price", "unitprice")

ID_NAMES = {"id"}.union(*NAMES["user_id"], *NAMES["item_id"], *NAMES["head"][:2], {"source"})
ALL_NAMES = ID_NAMES.union(*(group for groups in NAMES.values() for group in groups))

# What makes a catalogue's column metadata, and not an attribute. The client reads frames by the same signs.
METADATA_NAME = re.compile(
    r".*(url|uri|image|thumbnail|description|summary|overview|synopsis|email|phone|address|imdbid|tmdbid)s?"
    r"|link|plot|notes?|comments?|body|bodyhtml|text|bio"
)
DATE_NAME = re.compile(
    r"date.*|.*(date|datum)|fecha.*|birthday|dob"
    r"|(released?|published|launched|created|updated|modified|added|expires|expiry)(at|on)?"
)
URL = r"(?is)(https?://|www\.).*|\S+\.(jpe?g|png|gif|webp|svg)"
PROSE_WORDS = 7  # in one value, on average

RECBOLE_TYPE = re.compile(r":(token|float)(_seq)?$")


def normal(name: str) -> str:
    """`Customer ID`, `customerId` and RecBole's `customer_id:token` are one name."""
    return "".join(filter(str.isalnum, RECBOLE_TYPE.sub("", name.strip()).casefold()))
