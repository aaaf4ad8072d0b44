"""An item or user as flat fields, and what one import did to them."""

from collections.abc import Mapping
from typing import Any, TypedDict

# "title", "available", "group_id", "attributes.NAME" and "metadata.NAME". None or absent means no value.
Fields = dict[str, Any]

DETAILS = ("attributes", "metadata")
BLANK: dict[str, Fields] = {"item": {"available": True}, "user": {}}


class Edit(TypedDict):
    created: bool
    supplied: list[str]
    changed: dict[str, list[Any]]  # each field's value before and after


def flat(row: Mapping[Any, Any]) -> Fields:
    fields = {name: row[name] for name in ("title", "available", "group_id") if row.get(name) is not None}
    return fields | {f"{part}.{name}": value for part in DETAILS for name, value in row[part].items()}


def nested(kind: str, fields: Fields) -> dict[str, Any]:
    row: dict[str, Any] = {"title": None, "attributes": {}, "metadata": {}}
    if kind == "item":
        row |= {"available": True, "group_id": None}
    for field, value in fields.items():
        part, dot, name = field.partition(".")
        if value is not None:
            (row[part] if dot else row)[name or part] = value
    return row


def merged(kind: str, stored: Fields | None, given: Fields) -> tuple[Fields, Edit]:
    """Return the stored fields with the given ones laid over them, and the edit that this makes."""
    before = BLANK[kind] if stored is None else stored
    # A column that was metadata may now be an attribute, or the reverse.
    names = {field.partition(".")[2] for field in given} - {""}
    given = {field: None for field in before if field.partition(".")[2] in names} | given
    changed = {
        field: [before.get(field), value] for field, value in given.items() if before.get(field) != value
    }
    return before | given, Edit(created=stored is None, supplied=list(given), changed=changed)


def reverted(kind: str, stored: Fields, edit: Edit, later: list[Edit]) -> Fields | None:
    """Return the fields without one edit, or None if nothing is left of the record.

    A field that a later import also supplied stays, and that import inherits the old value, for its own undo.
    """
    fields = dict(stored)
    for field, (before, after) in edit["changed"].items():
        if successor := next((other for other in later if field in other["supplied"]), None):
            inherited = successor["changed"].setdefault(field, [after, after])
            if inherited[0] == after:
                inherited[0] = before
        elif fields.get(field) == after:  # otherwise it was set through the API since
            fields[field] = before
    if edit["created"] and later:
        later[0]["created"] = True
    elif edit["created"] and nested(kind, fields) == nested(kind, {}):
        return None
    return fields
