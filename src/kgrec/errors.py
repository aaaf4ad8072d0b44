"""Failures that a user can act on. Each message is one sentence that names the cause."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from .wording import shortened


class KgrecError(Exception):
    """Shown as it is: on standard error by the CLI, and as `detail` by the API."""


class InvalidInput(KgrecError):
    """A file, request or setting is wrong."""


class TooLarge(InvalidInput):
    """Input is past a stated size limit."""


class NotFound(KgrecError):
    """The named thing does not exist."""


class Conflict(KgrecError):
    """The request is well formed, but the service's present state rules it out."""


class Unavailable(KgrecError):
    """Something kgrec depends on is failing; the same request may work later."""


def first_problem(error: ValidationError, known: Collection[str] = ()) -> str:
    """`field: cause` for the first thing that failed validation. An unknown field gets the `known` ones."""
    problem = error.errors(include_url=False)[0]
    hint = f"; use {', '.join(known)}" if known and problem["type"] == "extra_forbidden" else ""
    return described(problem["loc"], problem) + hint


def described(path: Sequence[str | int], problem: Mapping[str, Any]) -> str:
    field = shortened(".".join(map(str, path)), 300)
    return f"{field}: {cause_of(problem)}" if field else cause_of(problem)


def cause_of(problem: Mapping[str, Any]) -> str:
    """Of one of pydantic's errors."""
    return problem["msg"].removeprefix("Value error, ")
