"""Gives every error one JSON shape, whose `detail` names the field and the cause."""

import logging
from collections.abc import Mapping

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse

from kgrec.errors import Conflict, KgrecError, NotFound, TooLarge, Unavailable, described
from kgrec.schema.replies import Problem

STATUSES = {TooLarge: 413, NotFound: 404, Conflict: 409, Unavailable: 503, KgrecError: 422}
EXPECTED = HTTPException, RequestValidationError, KgrecError, ClientDisconnect

log = logging.getLogger(__name__)


def reply_for(error: Exception) -> JSONResponse:
    match error:
        case HTTPException():
            return _reply(error.status_code, error.detail, error.headers)
        case RequestValidationError():
            place, *path = (problem := error.errors()[0])["loc"]
            return _reply(422, described(path or [place], problem))
        case KgrecError():
            status = next(status for kind, status in STATUSES.items() if isinstance(error, kind))
            if status != 503:
                return _reply(status, str(error))
            log.warning("%s", error)  # the cause may name hosts and files, which callers need not know
            return _reply(
                503, f"{str(error).partition(':')[0].rstrip('.')}; try again shortly.", {"Retry-After": "1"}
            )
        case ClientDisconnect():
            return _reply(400, "body: the connection closed before all of it arrived")
    log.error("A request failed.", exc_info=error)
    return _reply(
        500, "Something went wrong. The server's log has the cause, under this reply's X-Request-ID."
    )


def _reply(status: int, detail: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    return JSONResponse(Problem(detail=detail), status, headers)
