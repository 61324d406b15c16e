"""Matplotlib figures: the map of patches, attribute sheets, class relations, and one prediction's explanation.

They are made without pyplot, so they are safe in threads and need no display.
"""

import io
import textwrap
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pandas as pd
from matplotlib import colormaps, patheffects
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from vgse.arrays import Array
from vgse.atlas.photos import Photo

MOST_LABELS = 40
REGION_COLOURS = ("#ffd23f", "#3fd9ff", "#ff8ad8")


class Plot(Figure):
    """A figure that a notebook shows."""

    def __init__(self, width: float, height: float) -> None:
        super().__init__((width, height), layout="constrained")

    def write_png(self, target: Path | BinaryIO) -> None:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
            self.savefig(target, format="png")

    def _repr_png_(self) -> bytes:
        self.write_png(encoded := io.BytesIO())
        return encoded.getvalue()


def _literal(text: str, width: int = 30, lines: int = 1) -> str:
    """Text of bounded size, which Matplotlib will not read as mathematics."""
    return "\n".join(textwrap.wrap(text, width, max_lines=lines, placeholder="…")).replace("$", r"\$")


def patch_map(places: Array, groups: Array, names: Sequence[str]) -> Plot:
    """A dot for each patch, coloured by its group. The largest groups are named where they are densest."""
    plot = Plot(9, 7)
    axes = plot.subplots()
    axes.scatter(places[:, 0], places[:, 1], s=9, c=colormaps["tab20"](groups % 20), linewidths=0)
    axes.set_axis_off()
    taken = np.empty((0, 2))
    for group in pd.Series(groups).value_counts().index[:MOST_LABELS]:
        own = places[groups == group][:200]
        place = own[(np.linalg.norm(own[:, None] - own, axis=2) < 0.03).sum(axis=1).argmax()]
        if not (np.abs(taken - place) < (0.18, 0.025)).all(axis=1).any():
            taken = np.vstack([taken, place])
            halo = [patheffects.withStroke(linewidth=3, foreground="white")]
            axes.text(place[0], place[1], _literal(names[group]), size=8, ha="center", path_effects=halo)
    return plot


def attribute_sheet(close_ups: Mapping[str, Sequence[Image.Image]]) -> Plot:
    """A strip of patches under each title, in two columns."""
    rows = -(-len(close_ups) // 2)
    plot = Plot(10, 1.2 * rows)
    cells = plot.subplots(rows, 2, squeeze=False).ravel()
    for axes in cells:
        axes.set_axis_off()
    for axes, (title, patches) in zip(cells, close_ups.items(), strict=False):
        axes.set_title(_literal(title, 50), loc="left", size=10)
        if patches:
            axes.imshow(np.hstack([np.asarray(patch) for patch in patches]))
    return plot


def relation_grid(weights: pd.DataFrame) -> Plot:
    """Unseen classes by seen classes, as a heat map."""
    plot = Plot(4 + 0.22 * weights.shape[1], 2.4 + 0.24 * weights.shape[0])
    axes, limit = plot.subplots(), float(weights.abs().to_numpy().max())
    plot.colorbar(axes.imshow(weights, cmap="BrBG", vmin=-limit, vmax=limit, aspect="auto"), label="weight")
    axes.set_xticks(range(weights.shape[1]), map(_literal, weights.columns), rotation=90, size=8)
    axes.set_yticks(range(weights.shape[0]), map(_literal, weights.index), size=8)
    axes.set(xlabel="seen class", ylabel="unseen class")
    return plot


def explanation(photo: Photo, title: str, captions: Mapping[int, Sequence[str]]) -> Plot:
    """The photo with only the regions in `captions` lit, and each of them close up beside its lines of text."""
    plot = Plot(9, 4.8)
    plot.suptitle(_literal(title, 80), size=14, weight="bold")
    grid = plot.add_gridspec(len(REGION_COLOURS), 3, width_ratios=(3.4, 1, 2))
    whole = plot.add_subplot(grid[:, 0])
    whole.imshow(photo.picture, extent=(0, 1, 1, 0))
    shade = np.isin(photo.mask, list(captions), invert=True)[..., None] * (0, 0, 0, 0.5)
    whole.imshow(shade, extent=(0, 1, 1, 0), interpolation="bilinear")
    whole.set(aspect=photo.picture.height / photo.picture.width, xlim=(0, 1), ylim=(1, 0))
    whole.set_axis_off()
    for row, ((region, lines), colour) in enumerate(zip(captions.items(), REGION_COLOURS, strict=False)):
        whole.fill(*photo.outline(region).T, fill=False, edgecolor=colour, linewidth=2)
        _framed(plot.add_subplot(grid[row, 1]), photo.close_up(region, 160), colour)
        words = plot.add_subplot(grid[row, 2])
        words.text(0, 0.58, _literal(lines[0], 26, 2), size=12, weight="bold", va="bottom")
        words.text(0, 0.52, "\n".join(_literal(line, 40) for line in lines[1:]), size=9, color="#555", va="top")
        words.set_axis_off()
    return plot


def _framed(axes: Axes, picture: Image.Image, colour: str) -> None:
    axes.imshow(picture)
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set(color=colour, linewidth=3)
