"""Lets a container's health check see that its worker's loop is turning and reaching the database."""

import socket
import time
from pathlib import Path

from kgrec.settings import Settings

SILENT_SECONDS = 600  # scrubbing a large bundle can keep the loop busy for minutes


def beat(settings: Settings) -> None:
    _path(settings).touch()


def is_beating(settings: Settings) -> bool:
    return _path(settings).exists() and time.time() - _path(settings).stat().st_mtime < SILENT_SECONDS


def _path(settings: Settings) -> Path:
    return settings.folder("heartbeats") / socket.gethostname()
