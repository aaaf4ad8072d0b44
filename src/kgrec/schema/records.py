"""Declares events, items, users and triples, with the rules that each field obeys."""

import json
import re
from itertools import islice
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, JsonValue, model_validator

from . import limits
from .times import unix_seconds

GUEST = "order:"  # and the order's id: the user of an order that has none
CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f]")
TOO_LARGE = f"is larger than the limit of {limits.DETAILS_BYTES // 1024} KB"
MOST_KEYS = 100  # more than any record has fields
ESCAPED_NUL = re.compile(r"(?<!\\)(?:\\\\)*\\u0000")


def checked_id(value: object) -> str:
    """Ids are text. A JSON integer means its digits."""
    if type(value) is str and value.isalnum() and len(value) <= limits.ID_LENGTH:
        return value  # the usual kind, which needs none of the slower checks
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise ValueError("must be text or a whole number")
    text = str(value)
    if not text.strip():
        raise ValueError("must not be empty")
    if len(text) > limits.ID_LENGTH:
        raise ValueError(f"is longer than the limit of {limits.ID_LENGTH} characters")
    if CONTROL_CHARACTER.search(text):
        raise ValueError("must not contain control characters")
    return text


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("must not contain the NUL character")
    return text


def _storable(details: object) -> object:
    """Run before the entries are validated, which would take long if they were very many."""
    if isinstance(details, dict) and len(details) > limits.DETAILS_BYTES:
        raise ValueError(TOO_LARGE)
    text = json.dumps(details, allow_nan=False, ensure_ascii=False, skipkeys=True, default=repr)
    if len(text.encode()) > limits.DETAILS_BYTES:
        raise ValueError(TOO_LARGE)
    if "\\u0000" in text and ESCAPED_NUL.search(text):
        raise ValueError("must not contain the NUL character")
    return details


def _flat(attributes: dict[str, Any]) -> dict[str, Any]:
    for name, value in attributes.items():
        if any(isinstance(part, list | dict) for part in (value if isinstance(value, list) else [value])):
            raise ValueError(f"{name!r} must be text, a number, true, false or a list of those")
    return attributes


Id = Annotated[str, BeforeValidator(checked_id, json_schema_input_type=str | int)]
Number = Annotated[float, Field(allow_inf_nan=False, ge=-limits.NUMBER, le=limits.NUMBER)]
Timestamp = Annotated[float, BeforeValidator(unix_seconds, json_schema_input_type=float | str)]
Title = Annotated[str, Field(max_length=limits.TITLE_LENGTH), AfterValidator(_without_nul)]
Metadata = Annotated[dict[Id, JsonValue], BeforeValidator(_storable)]
Attributes = Annotated[Metadata, AfterValidator(_flat)]


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _without_excess_keys(cls, given: Any) -> Any:
        """pydantic makes an error of every unknown key, where the first few are enough to refuse."""
        if type(given) is dict and len(given) > MOST_KEYS:
            return dict(islice(given.items(), MOST_KEYS)) | {
                n: given[n] for n in cls.model_fields if n in given
            }
        return given


class Action(Record):
    """Says what was done to an item, without saying by whom."""

    item_id: Id
    type: Id | None = Field(default=None, description="Such as view, cart, purchase, like or dislike.")
    rating: Number | None = None
    value: Number | None = Field(default=None, description="A quantity, price or duration.")
    timestamp: Timestamp | None = Field(default=None, description="Unix time or a date. Default: now.")
    order_id: Id | None = None


class Event(Action):
    user_id: Id
    event_id: Id | None = Field(default=None, description="Sending the same one again changes nothing.")


class UserFields(Record):
    title: Title | None = None
    attributes: Attributes = Field(default_factory=dict, description="Part of the knowledge graph.")
    metadata: Metadata = Field(default_factory=dict, description="Shown and filtered on, never trained on.")


class ItemFields(UserFields):
    available: bool = Field(default=True, description="An unavailable item is never recommended.")
    group_id: Id | None = Field(default=None, description="Shared by the variants of one product.")


class User(UserFields):
    user_id: Id


class Item(ItemFields):
    item_id: Id


class Triple(Record):
    """States a fact. A head or tail that equals an item's id is that item."""

    head: Id
    relation: Id
    tail: Id
