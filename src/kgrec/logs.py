"""Logs: one JSON object on each line of standard error. They never hold keys, ids or query strings."""

import json
import logging
import sys
import time
from contextlib import suppress
from contextvars import ContextVar
from functools import lru_cache

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        trace = {"exception": self.formatException(record.exc_info)} if record.exc_info else {}
        return _line(record.levelname.lower(), record.getMessage(), getattr(record, "fields", {}) | trace)


def info_now(message: str, **fields: object) -> None:
    """For a line on every request, where the logging module would take a tenth of the time."""
    with suppress(OSError):  # a full disk must not fail the request
        sys.stderr.write(_line("info", message, fields) + "\n")


def _line(level: str, message: str, fields: dict[str, object]) -> str:
    second, fraction = divmod(time.time(), 1)
    line = {"time": f"{_spelt(second)}.{int(fraction * 1000):03}+00:00", "level": level, "message": message}
    if current := request_id.get():
        fields["request_id"] = current
    return json.dumps(line | fields)


@lru_cache(1)
def _spelt(second: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(second))


def configure() -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    logging.getLogger("kgrec").setLevel(logging.INFO)
