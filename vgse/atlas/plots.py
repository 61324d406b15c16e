"""Matplotlib figures: the map of patches, attribute sheets, class relations, and one prediction's explanation.

They are made without pyplot, so they are safe in threads and need no display.
"""

import io
import textwrap
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
from matplotlib import colormaps, patheffects
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path as Shape
from PIL import Image
from skimage.measure import subdivide_polygon

from vgse.arrays import Array
from vgse.atlas.photos import Photo
from vgse.regions.masks import WHOLE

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


def literal(text: str, width: int = 30, lines: int = 1) -> str:
    """Text of bounded size, which Matplotlib will not read as mathematics."""
    found = textwrap.wrap(text, width)
    return ("\n".join(found[:lines]) + "…" * (len(found) > lines)).replace("$", r"\$")


def show_photo(axes: Axes, picture: Image.Image, box: Sequence[float] = WHOLE) -> None:
    """Draw what lies in the `box` of a picture. The axes then count from 0 to 1 across and down the whole of it."""
    axes.imshow(picture, extent=(0, 1, 1, 0), interpolation="bicubic")
    axes.set(aspect=picture.height / picture.width, xlim=(box[0], box[2]), ylim=(box[3], box[1]))
    axes.set_axis_off()


def outline_patch(photo: Photo, region: int, **style: Any) -> PathPatch:
    """A region's smooth outline, for the axes of `show_photo`."""
    rings = [subdivide_polygon(np.vstack([ring, ring[:1]])) for ring in photo.outline(region)]
    return PathPatch(Shape.make_compound_path(*(Shape(ring, closed=True) for ring in rings)), **style)


def draw_outline(axes: Axes, photo: Photo, region: int, width: float) -> None:
    """A white outline with a dark edge, which shows on any colour."""
    edge = [patheffects.withStroke(linewidth=2 * width, foreground="#00000080")]
    axes.add_patch(outline_patch(photo, region, fill=False, edgecolor="white", linewidth=width, path_effects=edge))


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
            axes.text(place[0], place[1], literal(names[group]), size=8, ha="center", path_effects=halo)
    return plot


def attribute_sheet(strips: Mapping[str, Sequence[tuple[Photo, int]]], length: int) -> Plot:
    """Under each title, up to `length` regions outlined in their photos. The strips are in two columns."""
    rows = -(-len(strips) // 2)
    plot = Plot(11, 1.25 * rows)
    plot.set_layout_engine("none")
    grid = plot.add_gridspec(rows, 2, left=0.01, right=0.99, bottom=0, top=1 - 0.22 / rows, wspace=0.05, hspace=0.3)
    for cell, (title, patches) in enumerate(strips.items()):
        tiles = grid[cell].subgridspec(1, length, wspace=0.03).subplots(squeeze=False)[0]
        tiles[0].set_title(literal(title, 60), loc="left", size=10, pad=3)
        for axes in tiles:
            axes.set_axis_off()
        for axes, (photo, region) in zip(tiles, patches, strict=False):
            show_photo(axes, photo.picture, photo.surroundings(region).tolist())
            draw_outline(axes, photo, region, 0.9)
    return plot


def relation_grid(weights: pd.DataFrame) -> Plot:
    """Unseen classes by seen classes, as a heat map."""
    plot = Plot(4 + 0.22 * weights.shape[1], 2.4 + 0.24 * weights.shape[0])
    axes, limit = plot.subplots(), float(weights.abs().to_numpy().max())
    plot.colorbar(axes.imshow(weights, cmap="BrBG", vmin=-limit, vmax=limit, aspect="auto"), label="weight")
    axes.set_xticks(range(weights.shape[1]), map(literal, weights.columns), rotation=90, size=8)
    axes.set_yticks(range(weights.shape[0]), map(literal, weights.index), size=8)
    axes.set(xlabel="seen class", ylabel="unseen class")
    return plot


def explanation(photo: Photo, title: str, captions: Mapping[int, Sequence[str]]) -> Plot:
    """The photo with only the regions in `captions` lit, and each of them close up beside its lines of text."""
    plot = Plot(9, 4.8)
    plot.suptitle(literal(title, 80), size=14, weight="bold")
    grid = plot.add_gridspec(len(REGION_COLOURS), 3, width_ratios=(3.4, 1, 2))
    whole = plot.add_subplot(grid[:, 0])
    shade = np.isin(photo.mask, list(captions), invert=True)[..., None] * (0, 0, 0, 0.5)
    whole.imshow(shade, extent=(0, 1, 1, 0), interpolation="bilinear", zorder=0.5)
    show_photo(whole, photo.picture)
    for row, ((region, lines), colour) in enumerate(zip(captions.items(), REGION_COLOURS, strict=False)):
        whole.add_patch(outline_patch(photo, region, fill=False, edgecolor=colour, linewidth=2))
        _framed(plot.add_subplot(grid[row, 1]), photo.close_up(region, 160), colour)
        words = plot.add_subplot(grid[row, 2])
        words.text(0, 0.58, literal(lines[0], 26, 2), size=12, weight="bold", va="bottom")
        words.text(0, 0.52, "\n".join(literal(line, 40) for line in lines[1:]), size=9, color="#555", va="top")
        words.set_axis_off()
    return plot


def _framed(axes: Axes, picture: Image.Image, colour: str) -> None:
    axes.imshow(picture)
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set(color=colour, linewidth=3)
