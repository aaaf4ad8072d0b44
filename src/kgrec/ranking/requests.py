"""What a model is asked: one request, and a batch of them in the form that kernels read."""

import hashlib
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np

from kgrec.data.feedback import Feedback
from kgrec.data.history import Events, Log
from kgrec.data.scale import Scale
from kgrec.kernels.arrays import Floats, Ints, Ragged

from .preferences import Preferences

NO_DIRECTION: Floats = np.empty(0, np.float32)


class Request(NamedTuple):
    """All that a model may read besides its bundle. Items are in the model's own rows."""

    events: Events
    attributes: Mapping[str, Any]
    user_id: str | None
    hidden: Ints  # items that may not be listed
    at: float = math.nan  # the moment that the list is for, in Unix seconds
    # The direction of the liked items that are newer than the model, as long as their weights add up to.
    new_items: Floats = NO_DIRECTION

    def digest(self) -> str:
        """Return a name for the cache. It covers every field, so a new one cannot be left out of it."""
        return hashlib.sha256(_ENCODER.encode(self)).hexdigest()[:32]


_ENCODER = msgspec.json.Encoder(enc_hook=np.ndarray.tobytes)


class Requests:
    """Requests that are scored together, so that Python's cost is paid once for all of them."""

    def __init__(self, each: Sequence[Request], feedback: Feedback, scale: Scale | None) -> None:
        self.each, self.feedback = each, feedback
        self.log = Log.of_histories([one.events for one in each])
        self.preferences = Preferences.of(self.log, feedback, scale)
        self.hidden = Ragged.of_arrays([one.hidden for one in each])
        self._computed: dict[object, Any] = {}

    def __len__(self) -> int:
        return len(self.each)

    def once[R](self, compute: Callable[["Requests"], R]) -> R:
        """Return `compute(self)`, which runs at most once, for work that several steps need."""
        if compute not in self._computed:
            self._computed[compute] = compute(self)
        result: R = self._computed[compute]
        return result
