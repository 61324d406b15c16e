"""Matplotlib figures of parts: photos with their parts coloured in, and a prediction's attributes pointed out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib import patheffects
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import ConnectionPatch
from PIL import ImageEnhance
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from vgse.atlas.part_photos import NO_PART, part_colour
from vgse.atlas.photos import Photo
from vgse.atlas.plots import Plot, draw_outline, literal, outline_patch, show_photo

COLUMNS = 4
FOR, AGAINST, SOFT = "#176b63", "#b4500f", "#555555"
LEAST_ROWS = 6


class Row(NamedTuple):
    """A line of an explanation. One with a `part` points at it, and one with a `value` has a bar."""

    name: str
    detail: str
    value: float | None = None
    part: int | None = None
    is_faint: bool = False


def coloured_parts(photos: Sequence[tuple[str, Photo]], names: Sequence[str]) -> Plot:
    """Each photo under its title with the parts coloured in, and a legend of the parts' `names`."""
    rows, columns = -(-len(photos) // COLUMNS), min(len(photos), COLUMNS)
    present = sorted({int(part) for _, photo in photos for part in np.unique(photo.mask)} - {NO_PART})
    legend_columns = 2 * max(columns, 2) - 1
    plot = Plot(2.8 * max(columns, 2), 3 * rows + 0.24 * -(-len(present) // legend_columns) + 0.2)
    cells = plot.subplots(rows, columns, squeeze=False).ravel()
    for axes in cells:
        axes.set_axis_off()
    for axes, (title, photo) in zip(cells, photos, strict=False):
        show_photo(axes, ImageEnhance.Color(photo.picture).enhance(0.4))
        axes.set_title(literal(title), size=9)
        for part in filter(photo.has, present):
            axes.add_patch(outline_patch(photo, part, facecolor=part_colour(part) + "68", edgecolor="white", lw=0.6))
    dots = [
        Line2D([], [], marker="o", ls="", color=part_colour(part), label=literal(names[part], 20)) for part in present
    ]
    plot.legend(
        handles=dots, loc="outside lower center", ncols=legend_columns, frameon=False, fontsize=9, handletextpad=0
    )
    return plot


def annotated(photo: Photo, title: str, rows: Sequence[Row], note: str) -> Plot:
    """The photo beside the rows. Those with a part come first, from top to bottom, each with a line to its outline."""
    places = {row.part: photo.middle(row.part) for row in rows if row.part is not None}
    pointing, margin = [row for row in rows if row.part is not None], max(LEAST_ROWS - len(rows), 0) / 2 + 0.5
    ends = np.array([places[row.part] for row in rows if row.part is not None]).reshape(-1, 2)
    starts = np.c_[np.full(len(ends), 1.1), (np.arange(len(ends)) + margin) / (len(rows) - 1 + 2 * margin)]
    order = linear_sum_assignment(cdist(starts, ends))[1]  # The shortest lines do not cross.
    rows = [pointing[number] for number in order] + [row for row in rows if row.part is None]
    has_bars = any(row.value is not None for row in rows)
    plot = Plot(11 if has_bars else 9.6, max(5.8, 1.2 + 0.42 * len(rows)))
    plot.suptitle(literal(title, 80), size=15, weight="bold")
    plot.supxlabel(literal(note, 120, 3), size=9.5, color=SOFT)
    picture, words, bars = plot.subplots(1, 3, width_ratios=(5, 3.9, 1.9 if has_bars else 0.01))
    show_photo(picture, photo.picture)
    for part in places:
        draw_outline(picture, photo, part, 1.5)
    for axes in (words, bars):
        axes.set_ylim(len(rows) - 1 + margin, -margin)
        axes.set_axis_off()
    for height, row in enumerate(rows):
        words.text(
            0.1, height, literal(row.name, 34), size=12, weight="bold", va="bottom", alpha=0.4 if row.is_faint else 1
        )
        words.text(0.1, height + 0.06, literal(row.detail, 60), size=9, color=SOFT, va="top")
        if row.part is not None:
            _point_at(picture, tuple(places[row.part]), words, height)
    _draw_bars(bars, [row.value for row in rows])
    return plot


def _point_at(picture: Axes, place: tuple[float, float], words: Axes, height: float) -> None:
    halo = [patheffects.withStroke(linewidth=2.4, foreground="white")]
    line = ConnectionPatch(place, (0.08, height - 0.1), picture.transData, words.transData, lw=0.9, path_effects=halo)
    line.set(color="#222222", in_layout=False)
    words.add_artist(line)
    picture.plot(*place, "o", color="#222222", markeredgecolor="white", markersize=5)


def _draw_bars(axes: Axes, values: Sequence[float | None]) -> None:
    drawn = {height: value for height, value in enumerate(values) if value is not None}
    if drawn:
        lengths = np.array(list(drawn.values()))
        bars = axes.barh(list(drawn), lengths, 0.45, color=np.where(lengths < 0, AGAINST, FOR).tolist())
        axes.bar_label(bars, fmt="%+.2f", padding=3, size=10)
        axes.margins(x=0.35)
