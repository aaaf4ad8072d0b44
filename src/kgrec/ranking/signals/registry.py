"""Every signal: its name, the class that serves it, and the function that fits it.

The function is named and not imported, because serving never loads the training code.
"""

from typing import NamedTuple

from . import ease, facts, kdgat, neighbours, popularity, recent, repeats, stage, transitions, trend
from .base import Signal


class Entry(NamedTuple):
    serve: type[Signal]
    fit: str


SIGNALS = {
    "kdgat": Entry(kdgat.Kdgat, "kgrec.training.signals.kdgat:fit"),
    "ease": Entry(ease.Ease, "kgrec.training.signals.ease:fit"),
    "neighbours": Entry(neighbours.Neighbours, "kgrec.training.signals.neighbours:fit"),
    "transitions": Entry(transitions.Transitions, "kgrec.training.signals.transitions:fit"),
    "repeats": Entry(repeats.Repeats, "kgrec.training.signals.repeats:fit"),
    "recent": Entry(recent.Recent, "kgrec.training.signals.recent:fit"),
    "facts": Entry(facts.SharedFacts, "kgrec.training.signals.facts:fit"),
    "popularity": Entry(popularity.Popularity, "kgrec.training.signals.popularity:fit"),
    "stage": Entry(stage.Stage, "kgrec.training.signals.stage:fit"),
    "trend": Entry(trend.Trend, "kgrec.training.signals.trend:fit"),
}
