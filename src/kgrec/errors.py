"""Failures that a user can act on. Each message is one sentence that names the cause."""

from pydantic import ValidationError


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


def first_problem(error: ValidationError) -> str:
    """`field: cause` for the first thing that failed validation."""
    problem = error.errors(include_url=False)[0]
    field = ".".join(map(str, problem["loc"]))
    cause = problem["msg"].removeprefix("Value error, ")
    return f"{field}: {cause}" if field else cause
