"""Tells the lines of an order that are no products, such as postage, fees and discounts, by their names."""

import re

_FEES = """postage shipping carriage delivery freight handling packing fee fees charge charges surcharge
    commission discount discounts coupon rebate adjust adjustment adjustments correction rounding debt tax
    taxes vat duty duties tip gratuity refund versand versandkosten porto rabatt livraison frais remise envío
    descuento verzendkosten korting spedizione sconto"""
_QUALIFIERS = """and p of for de on next same day standard express priority economy flat rate free local
    ground air international domestic overseas extra additional cost costs insurance protection bank card
    credit payment processing transaction service booking order sales manual price stock bad promo
    promotional loyalty staff volume cash cod uk us eu first second class return restocking import customs
    code off"""
FEES, QUALIFIERS = {*_FEES.split()}, {*_QUALIFIERS.split()}
WHOLE_NAMES = {"manual", "samples", "misc", "miscellaneous", "custom amount", "p p"}
# After any one word, as in `Amazon fee`, these are no products. The second lot may be: `Vintage postage`.
ALWAYS = {"fee", "fees", "surcharge"}
UNDER_A_WORD_ID = {"postage", "shipping", "charges", "commission", "discount", "adjustment"}


def is_fee(item_id: str, title: str | None) -> bool:
    """Every word must belong to a fee's name, so `Postage Stamp Album` and `Baby Carriage` are products."""
    if title is None and not item_id.replace(" ", "").replace("_", "").isalpha():
        return False
    words = re.findall(r"[^\W\d_]+", re.sub(r"\(.*?\)", "", title or item_id).casefold())
    others = [word for word in words if word not in FEES and word not in QUALIFIERS]
    if " ".join(words) in WHOLE_NAMES or (not others and FEES & {*words}):
        return True
    last_words = ALWAYS | UNDER_A_WORD_ID if item_id.isalpha() else ALWAYS
    return len(others) == 1 and words[-1] in last_words
