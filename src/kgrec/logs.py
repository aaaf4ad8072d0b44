"""Logs: one JSON object on each line of standard error. They never hold keys, ids or query strings."""

import json
import logging
import sys
import time
from contextvars import ContextVar
from functools import lru_cache

import msgspec

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        trace = {"exception": self.formatException(record.exc_info)} if record.exc_info else {}
        fields = getattr(record, "fields", {}) | trace
        return json.dumps(_line(record.levelname.lower(), record.getMessage(), fields), separators=(",", ":"))


def info_line(message: str, **fields: object) -> str:
    """Return a line for the caller to write, where the logging module would be too slow."""
    return msgspec.json.encode(_line("info", message, fields)).decode() + "\n"


def _line(level: str, message: str, fields: dict[str, object]) -> dict[str, object]:
    second, fraction = divmod(time.time(), 1)
    if current := request_id.get():
        fields["request_id"] = current
    moment = f"{_spelt(second)}.{int(fraction * 1000):03}+00:00"
    return {"time": moment, "level": level, "message": message, **fields}


@lru_cache(1)
def _spelt(second: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(second))


def configure() -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    logging.getLogger("kgrec").setLevel(logging.INFO)
