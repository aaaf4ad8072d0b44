"""kgrec: self-hosted recommendations from a collaborative knowledge graph."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["ApiError", "AsyncClient", "Client", "Unavailable"]

if TYPE_CHECKING:
    from .client import ApiError, AsyncClient, Client, Unavailable
else:

    def __getattr__(name: str) -> object:
        """Loads the client on first use, so that the command line starts without httpx."""
        if name not in __all__:
            raise AttributeError(f"module 'kgrec' has no attribute {name!r}")
        return getattr(import_module(".client", __name__), name)
