"""What is rising against its own usual level.

score = ln((users this week + shrink) / (users expected + shrink))

The expectation is the item's users in the four weeks before, scaled to a week. If the whole log grew, it
grows alike, so that a busy week makes no trend. A log of under five weeks has shorter periods.
"""

from collections.abc import Callable

import numpy as np

from kgrec.data.catalogue import Catalogue
from kgrec.data.choices import HOUR, NO_CHOICES, Choices, NewChoices
from kgrec.kernels.arrays import Floats
from kgrec.rules.scored import NOTHING, Scored, best

WEEK, USUAL_PERIODS = 168, 4  # hours; and how many periods make the usual level
TREND_SECONDS = (USUAL_PERIODS + 1) * WEEK * HOUR
SHRINK = 5
FEWEST_USERS = 2
LEAST_SURPRISE = 1.0  # in standard deviations of a Poisson count


class Trends:
    def __init__(self, catalogue: Catalogue, trained: Choices, new: Callable[[], NewChoices] | None) -> None:
        self._catalogue, self._trained, self._new = catalogue, trained, new
        self._last: tuple[int, Choices, Scored] | None = None

    def rising(self, at: float) -> Scored:
        """Return every item that is rising at the end of this moment's hour, the steepest first."""
        hour, new = int(at // HOUR), self._new().in_rows_of(self._catalogue) if self._new else NO_CHOICES
        if not (self._last and self._last[0] == hour and self._last[1] is new):
            self._last = (
                hour,
                new,
                self._rising(hour, [own for own in (self._trained, new) if len(own.hours)]),
            )
        return self._last[2]

    def _rising(self, hour: int, sources: list[Choices]) -> Scored:
        if not sources:
            return NOTHING

        def users(after: int, until: int) -> Floats:
            spans = (source.between(after, until) for source in sources)
            return np.sum([np.bincount(own.items, own.users, len(self._catalogue)) for own in spans], axis=0)

        age = hour + 1 - min(source.hours.item(0) for source in sources)
        period = min(max(age // (USUAL_PERIODS + 1), 1), WEEK)
        lately, usual = users(hour - period, hour), users(hour - period * (USUAL_PERIODS + 1), hour - period)
        expected = usual * max(float(lately.sum() / (usual.sum() or 1)), 1 / USUAL_PERIODS)
        rows = np.flatnonzero((lately >= FEWEST_USERS) & (lately > expected + LEAST_SURPRISE * expected**0.5))
        scores = np.log((lately[rows] + SHRINK) / (expected[rows] + SHRINK))
        return best(Scored(rows, scores), len(rows), self._catalogue.id_order)
