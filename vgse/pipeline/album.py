"""A run's own photos, read again for showing."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

import pandas as pd
from joblib import cpu_count

from vgse.atlas.photos import Photo
from vgse.data.images import open_image
from vgse.errors import InputError
from vgse.files import content_key
from vgse.pipeline.contents import Contents
from vgse.progress import track

T = TypeVar("T")

READ_SIZE = 224


def visit_photos(contents: Contents, images: pd.DataFrame, look: Callable[[int, Photo], T]) -> dict[int, T]:
    """What `look` makes of each row of `images`, by the row's index. Photos that are changed or gone are left out.

    Only a few photos are in memory at a time.
    """
    rows = list(images[["path", "split", "key"]].itertuples(name=None))
    masks = contents.regions.read("mask", images["key"])

    def visit(position: int) -> Sequence[tuple[int, T]]:
        index, name, split, key = rows[position]
        path = contents.image_path(name, split)
        with suppress(OSError, InputError):
            if content_key(path) == key:
                return [(index, look(index, Photo(open_image(path, READ_SIZE), masks[position])))]
        return []

    with ThreadPoolExecutor(min(cpu_count(), 4)) as pool:
        visits = track(pool.map(visit, range(len(rows))), "Reading photos", len(rows))
        found = dict(pair for pairs in visits for pair in pairs)
    return found


def no_photos(contents: Contents) -> InputError:
    return InputError(
        f"{contents.plan.index.root}: the run's images are changed or gone, so they cannot be shown. Put them back, or "
        f"use `vgse run DATA --out {contents.path}` where they are now."
    )
