"""What is known of the regions of some pictures."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from vgse.arrays import Array

_nothing = partial(np.empty, 0)


@dataclass(frozen=True)
class Patches:
    """Arrays with a row for each picture. All but `regions` are empty unless `extract.mode` is `object`.

    Attributes:
        regions: Each region's feature, as (pictures, regions, channels). Only its direction counts.
        colours: The share of each of `COLOURS` among its pixels, in 255ths, as (pictures, regions, colours).
        objectness: A score from the network's attention, which is positive on the object.
        tones: Its mean colour in CIELAB, and the spread of its lightness.
        given: 1 where the user's mask says that it is on the object, -1 where a mask or box says not, and else 0.
        places: Its centre within `box`, as x and y from 0 to 1.
        box: The part of the picture that was described, as left, top, right and bottom from 0 to 1.
        box_mask: The map of region numbers, which stretches over that box.
    """

    regions: Array
    colours: Array = field(default_factory=_nothing)
    objectness: Array = field(default_factory=_nothing)
    tones: Array = field(default_factory=_nothing)
    given: Array = field(default_factory=_nothing)
    places: Array = field(default_factory=_nothing)
    box: Array = field(default_factory=_nothing)
    box_mask: Array = field(default_factory=_nothing)

    def __len__(self) -> int:
        return len(self.regions)

    def __getitem__(self, pictures: slice | Array) -> "Patches":
        return Patches(**{name: values[pictures] for name, values in vars(self).items() if values.size})
