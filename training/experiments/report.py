"""An experiment's table as Markdown, and its figure."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .summary import Panel, Summary


def markdown(title: str, method: str, summary: Summary) -> str:
    """Return the table, padded so that it also reads well in a terminal."""
    headings = ["", *next(iter(summary.table.values()))]
    rows = [headings, *([label, *cells.values()] for label, cells in summary.table.items())]
    first, *widths = (max(3, *map(len, column)) for column in zip(*rows, strict=True))
    rows.insert(1, ["-" * first, *("-" * (width - 1) + ":" for width in widths)])
    lines = [
        f"| {' | '.join([label.ljust(first), *map(str.rjust, cells, widths, strict=False)])} |"
        for label, *cells in rows
    ]
    return "\n".join([f"## {title}", "", method, summary.legend, "", *lines])


def save_figure(title: str, summary: Summary, path: Path) -> None:
    figure = Figure((2 + 4.5 * len(summary.panels), 4), layout="constrained")
    figure.suptitle(title)
    for number, panel in enumerate(summary.panels, 1):
        _draw(figure.add_subplot(1, len(summary.panels), number), panel)
    figure.savefig(path, dpi=120)


def _draw(axes: Axes, panel: Panel) -> None:
    for name, points in panel.series.items():
        places, values = list(points), [point.value for point in points.values()]
        style = ("o" if isinstance(places[0], str) else ".") + "-" * panel.joined
        [line] = axes.plot(places, values, style, label=name)
        for place, point in points.items():
            if point.low is not None and point.high is not None:
                axes.plot(
                    [place, place], [point.low, point.high], color=line.get_color(), alpha=0.4, linewidth=3
                )
    if panel.along:
        axes.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    else:
        axes.tick_params(axis="x", labelrotation=30)
    axes.set(xlabel=panel.along, ylabel=panel.quantity)
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
