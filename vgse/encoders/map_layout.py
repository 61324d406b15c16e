"""Finding how a layer's output is laid out, by changing parts of the input and seeing which values move.

A shape does not tell: channels come first or last, and tokens come with extra ones at either end, or window by window.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import torch
from torch import Tensor

# (top, left, bottom, right) as shares of the picture. No flip, and no swap of rows with columns, leaves them alike.
_SPOTS = [(row / 4, column / 4, (row + 1) / 4, (column + 1) / 4) for row, column in enumerate((1, 3, 0, 2))]
_LEAST_MATCH, _SURE_MATCH = 0.3, 0.7  # Trained networks score 0.7 to 0.9 in their true layouts.
_NEARLY_AS_GOOD = 0.85  # A usual layout is kept unless another follows the spots clearly better.
_TINY = 1e-200

Box = tuple[float, float, float, float]
Layer = Callable[[Tensor], Tensor]  # From pictures (N, 3, size, size), with values from 0 to 1, to a layer's output.


@dataclass(frozen=True)
class MapLayout:
    """How to read an output as a map.

    `axes` puts the batch first and the channels last. Where one axis of tokens lies between, `tokens` lists those
    that make a square grid, row by row.
    """

    axes: tuple[int, ...]
    tokens: range | tuple[int, ...] = ()

    def read(self, output: Tensor) -> Tensor:
        """The output as (N, height, width, channels). A vector is a map of one cell."""
        output = output.permute(self.axes)
        if output.ndim == 2:
            return output[:, None, None]
        if not self.tokens:
            return output
        tokens, side = self.tokens, math.isqrt(len(self.tokens))
        chosen = output[:, tokens.start : tokens.stop] if isinstance(tokens, range) else output[:, list(tokens)]
        return chosen.unflatten(1, (side, side))


def spot_pictures(size: int) -> Tensor:
    """The pictures whose outputs `find_layout` takes: a plain one, then that one with a spot in each of four places."""
    return _marked(size, _SPOTS)


def find_layout(output: Tensor, layer: Layer, size: int) -> MapLayout | None:
    """The layout in which `output`, the layer's answer to `spot_pictures`, follows the spots.

    If none does, as after much global mixing, an output with rows and columns is read by its shape. Tokens give None.
    """
    layouts = list(possible_layouts(output))
    if not layouts or output[0].numel() == max(output.shape[1:]):  # A vector has no places.
        return next(iter(layouts), None)
    matches = [_match(layout.read(output)) for layout in layouts]
    if output.ndim == 3 and max(matches) < _SURE_MATCH:
        layouts.append(_sort_tokens(layouts[0], layer, size))
        matches.append(_match(layouts[-1].read(output)))
    least = max(_LEAST_MATCH, _NEARLY_AS_GOOD * max(matches))
    by_shape = layouts[0] if output.ndim == 4 else None
    return next((layout for layout, match in zip(layouts, matches, strict=True) if match >= least), by_shape)


def possible_layouts(output: Tensor) -> Iterator[MapLayout]:
    """Every layout that the shape of an answer to `spot_pictures` allows, the most usual first."""
    shape = output.shape
    orders = [axes for axes in itertools.permutations(range(len(shape))) if axes and shape[axes[0]] == len(_SPOTS) + 1]
    if len(shape) == 2:
        yield from map(MapLayout, orders)
    elif len(shape) == 4:
        orders.sort(key=lambda axes: (shape[axes[1]] != shape[axes[2]], axes != (0, 2, 3, 1)))
        yield from map(MapLayout, orders)
    elif len(shape) == 3:
        for axes in sorted(orders, key=lambda axes: shape[axes[2]] == 1):
            count = shape[axes[1]]
            largest = math.isqrt(count)
            for side in range(largest, min(math.isqrt(count // 2), largest - 1), -1):
                extra = count - side**2  # Class, register and other tokens that stand for no place.
                for start in dict.fromkeys([extra, 0, min(extra, 1)]):
                    yield MapLayout(axes, range(start, start + side**2))


def _marked(size: int, boxes: list[Box]) -> Tensor:
    """A picture of grey noise, and then a copy for each box, with that box painted."""
    noise = 0.3 + 0.4 * torch.rand(3, size, size, generator=torch.Generator().manual_seed(0))
    return torch.stack(
        [noise, *(noise.lerp(torch.tensor([1.0, 0, 1]).view(3, 1, 1), _fill(size, box)) for box in boxes)]
    )


def _fill(size: int, box: Box) -> Tensor:
    """A square of zeros, with ones inside the box."""
    top, left, bottom, right = (round(size * share) for share in box)
    mask = torch.zeros(size, size)
    mask[top:bottom, left:right] = 1
    return mask


def _changes(maps: Tensor) -> Tensor:
    """How far each cell moves from the first map, in each later one, as (N - 1, height, width)."""
    return (maps[1:] - maps[:1]).double().square().sum(dim=3)


def _match(maps: Tensor) -> float:
    """The correlation between where the spots are and where the maps change.

    Each cell's changes are taken against their sum, since a transformer has a few tokens that swing at anything.
    """
    changes = _changes(maps)
    spots = torch.stack([_fill(64, box) for box in _SPOTS]).double()
    pair = [changes, torch.nn.functional.adaptive_avg_pool2d(spots, (changes.shape[1], changes.shape[2]))]
    shares = [(values - values.mean(dim=0)) / (values.sum(dim=0) + values.mean() + _TINY) for values in pair]
    return float(torch.corrcoef(torch.stack(shares).flatten(1))[0, 1].nan_to_num())


def _sort_tokens(layout: MapLayout, layer: Layer, size: int) -> MapLayout:
    """`layout` with its tokens in the order of their places, which a stripe over each row and each column shows."""
    from scipy.optimize import linear_sum_assignment

    side = math.isqrt(len(layout.tokens))
    rows = [(line / side, 0.0, (line + 1) / side, 1.0) for line in range(side)]
    columns = [(left, top, right, bottom) for top, left, bottom, right in rows]
    pictures = _marked(size, [*rows, *columns])
    changes = _changes(torch.cat([layout.read(layer(batch)) for batch in pictures.split(8)])).view(2, side, -1)
    by_row, by_column = changes / (changes.sum(dim=1, keepdim=True) + _TINY)
    _, order = linear_sum_assignment((by_row[:, None] + by_column).flatten(0, 1).numpy(), maximize=True)
    return replace(layout, tokens=tuple(layout.tokens[index] for index in order))
