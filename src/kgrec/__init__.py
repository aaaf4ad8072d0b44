"""kgrec: self-hosted recommendations from a collaborative knowledge graph."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["ApiError", "AsyncClient", "Client", "KgrecError", "Model", "Unavailable", "fit", "load"]

if TYPE_CHECKING:
    from .api import Model, fit, load
    from .client import ApiError, AsyncClient, Client
    from .errors import KgrecError, Unavailable
else:
    _MODULES = {
        **dict.fromkeys(("Model", "fit", "load"), ".api"),
        **dict.fromkeys(("ApiError", "AsyncClient", "Client"), ".client"),
        **dict.fromkeys(("KgrecError", "Unavailable"), ".errors"),
    }

    def __getattr__(name: str) -> object:
        """Load the library or the client on first use, so that each starts without the other's libraries."""
        if name not in _MODULES:
            raise AttributeError(f"module 'kgrec' has no attribute {name!r}")
        return getattr(import_module(_MODULES[name], __name__), name)
