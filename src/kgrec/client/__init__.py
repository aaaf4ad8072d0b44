"""Calls the HTTP API, with typed arguments and replies."""

from kgrec.errors import Unavailable

from .call import ApiError
from .clients import AsyncClient, Client

__all__ = ["ApiError", "AsyncClient", "Client", "Unavailable"]
