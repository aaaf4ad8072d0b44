"""Estimates as dots with their intervals, in small panels."""

import io
import math
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kgrec.training.evaluation.comparison import OURS
from kgrec.training.evaluation.graph_study import WITH
from kgrec.training.evaluation.rating_errors import MODEL
from kgrec.training.evaluation.results import Figures

from .sections import Section

ACCENT, PLAIN, TEXT, LINE = "#4b3fdb", "#7c8196", "#181a24", "#e7e8ee"
STRESSED = {*OURS, MODEL, WITH}
MOST_ACROSS = 3
STYLE: dict[Any, Any] = {
    "figure.constrained_layout.hspace": 0.08,
    "figure.constrained_layout.wspace": 0.06,
    "font.size": 9.5,
    "svg.hashsalt": "kgrec",  # the same figures give the same file
    "text.color": TEXT,
    "text.parse_math": False,
    "xtick.labelcolor": PLAIN,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
}


def plot(section: Section) -> bytes:
    """Return the section's panels as SVG."""
    across = min(len(section.panels), MOST_ACROSS)
    down, labels = math.ceil(len(section.panels) / across), len(next(iter(section.panels.values())))
    with mpl.rc_context(STYLE):
        figure = Figure((10, down * (0.75 + 0.27 * labels)), layout="constrained")
        grid = figure.subplots(down, across, sharex=section.has_one_scale, sharey=True, squeeze=False)
        for axes, (title, figures) in zip(grid.flat, section.panels.items(), strict=False):
            _draw(axes, title, figures, section.is_change)
        for unused in grid.flat[len(section.panels) :]:
            unused.remove()
        figure.savefig(image := io.BytesIO(), format="svg", metadata={"Date": None, "Creator": None})
    return image.getvalue()


def _draw(axes: Axes, title: str, figures: Figures, is_change: bool) -> None:
    for place, (label, found) in enumerate(figures.items()):
        is_clear = found.is_positive or found.is_negative
        colour = ACCENT if (is_clear if is_change else label in STRESSED) else PLAIN
        if found.low is not None and found.high is not None:
            axes.plot([found.low, found.high], [place, place], color=colour, alpha=0.45, linewidth=3)
        axes.plot(found.value, place, "o", color=colour, markersize=6)
    if is_change:
        axes.axvline(0, color=TEXT, linewidth=0.8)
    axes.set_title(title, loc="left", fontsize="medium", fontweight="bold")
    axes.set_yticks(range(len(figures)), list(figures))
    axes.set_ylim(len(figures) - 0.5, -0.5)
    axes.locator_params(axis="x", nbins=5)
    axes.tick_params(labelbottom=True)
    axes.grid(color=LINE)
    axes.spines[:].set_visible(False)
