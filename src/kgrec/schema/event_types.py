"""What each type of event means, under the names that shops and analytics tools give it."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from pydantic import BaseModel, Field

DAY = 86_400


class EventType(BaseModel, frozen=True, extra="forbid"):
    """One entry of KGREC_EVENT_TYPES. A field that is left out keeps its built-in value."""

    weight: float | None = Field(default=None, ge=-10, le=10, description="A plain event weighs 1.")
    hide_days: float | None = Field(default=None, ge=0, description='"inf" hides an item for good.')


class Meaning(NamedTuple):
    weight: float  # 0 says nothing about taste, and less counts against similar items
    hides_for: float  # seconds
    undoes: str | None = None  # the kind of earlier event on the same item that it cancels


# The first name of each row is the kind. The others come from GA4, Segment, Snowplow, Shopify,
# Amazon Personalize, and common use.
_KINDS: list[tuple[Meaning, str]] = [
    (
        Meaning(0.0, 0),
        """impression impressions item_impression product_impression ad_impression view_item_list
        view_promotion view_search_results view_cart product_list_viewed product_list_filtered
        promotion_viewed products_searched cart_viewed list_view promo_view collection_viewed
        search_submitted search shown displayed served page_ping scroll session_start user_engagement""",
    ),
    (
        Meaning(0.3, DAY),
        """view views viewed click clicks clicked view_item select_item select_content select_promotion
        product_viewed product_clicked promotion_clicked product_view product_click list_click promo_click
        item_view item_viewed detail_view detail page_view page_viewed view_content share product_shared
        cart_shared wishlist_product_viewed""",
    ),
    (
        Meaning(0.7, 7 * DAY),
        """cart add_to_cart added_to_cart cart_add add_to_basket basket product_added product_added_to_cart
        wishlist_product_added_to_cart checkout begin_checkout add_payment_info add_shipping_info
        checkout_started checkout_step checkout_step_viewed checkout_step_completed payment_info_entered
        payment_info_submitted checkout_address_info_submitted checkout_contact_info_submitted
        checkout_shipping_info_submitted transaction_error""",
    ),
    (
        Meaning(0.7, 7 * DAY),
        "wishlist add_to_wishlist added_to_wishlist product_added_to_wishlist bookmark bookmarked save saved",
    ),
    (
        Meaning(1.0, math.inf),
        """purchase purchases purchased buy bought order ordered sale paid transaction transaction_item
        in_app_purchase ecommerce_purchase order_completed completed_order order_placed placed_order
        ordered_product order_updated checkout_completed product_purchased payment""",
    ),
    (
        Meaning(1.0, math.inf),
        "like likes liked thumbs_up thumb_up upvote love loved favorite favourite favorited favourited",
    ),
    (
        Meaning(1.0, math.inf),
        """use watch watched play played listen listened read download downloaded install subscribe
        rate rated rating review reviewed product_reviewed""",
    ),
    (
        Meaning(-1.0, math.inf),
        "dislike dislikes disliked thumbs_down thumb_down downvote not_interested hate",
    ),
    (
        Meaning(0.0, 0, "cart"),
        """remove_from_cart removed_from_cart cart_remove remove_from_basket product_removed
        product_removed_from_cart""",
    ),
    (
        Meaning(0.0, 0, "wishlist"),
        "remove_from_wishlist removed_from_wishlist product_removed_from_wishlist unbookmark unsave",
    ),
    (Meaning(0.0, 0, "like"), "unlike unliked unfavorite unfavourite"),
    (Meaning(0.0, 0, "purchase"), "cancel cancelled canceled cancellation order_cancelled order_canceled"),
    # Whoever sent an item back does not want to be offered it again.
    (
        Meaning(0.0, math.inf, "purchase"),
        "return returns returned refund refunds refunded order_refunded product_returned product_refunded",
    ),
]


def normal(name: str) -> str:
    """Return the one spelling of `Add To Cart`, `add-to-cart` and `addToCart`."""
    return re.sub(r"[\W_]+", "", name.casefold()) or name.strip()


MEANINGS = {names.split()[0]: meaning for meaning, names in _KINDS}
KIND_OF = {normal(name): names.split()[0] for _, names in _KINDS for name in names.split()}
KIND_OF[""] = "purchase"  # an event with no type


def kind_of(name: str | None) -> str:
    """Return the kind that a type stands for. An unknown type counts as a view."""
    return KIND_OF.get(normal(name or ""), "view")


def unknown_types(names: Iterable[str | None], configured: Mapping[str, EventType]) -> list[str]:
    """Return the names that are neither built in nor configured."""
    known = KIND_OF.keys() | map(normal, configured)
    return [name for name in names if name and normal(name) not in known]


def unknown_types_note(names: list[str]) -> str:
    listed = ", ".join(repr(name[:40]) for name in names[:10]) + ", ..." * (len(names) > 10)
    return f"Unknown event types count as views: {listed}. Give them a meaning with KGREC_EVENT_TYPES."
