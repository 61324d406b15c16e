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
from vgse.progress import track
from vgse.store.reader import StoredRun

T = TypeVar("T")

READ_SIZE = 224


def visit_photos(run: StoredRun, images: pd.DataFrame, look: Callable[[int, Photo], T]) -> dict[int, T]:
    """What `look` makes of each row of `images`, by the row's index. Photos that are changed or gone are left out.

    Only a few photos are in memory at a time.
    """
    rows = list(images[["path", "split", "key"]].itertuples(name=None))
    masks = run.regions.read("mask", images["key"])

    def visit(position: int) -> Sequence[tuple[int, T]]:
        index, name, split, key = rows[position]
        path = run.image_path(name, split)
        with suppress(OSError, InputError):
            if content_key(path) == key:
                return [(index, look(index, Photo(open_image(path, READ_SIZE), masks[position])))]
        return []

    with ThreadPoolExecutor(min(cpu_count(), 4)) as pool:
        visits = track(pool.map(visit, range(len(rows))), "Reading photos", len(rows))
        found = dict(pair for pairs in visits for pair in pairs)
    return found


def no_photos(run: StoredRun) -> InputError:
    return InputError(
        f"{run.index.root}: the run's images are changed or gone, so they cannot be shown. Put them back, or "
        f"use `vgse run DATA --out {run.path}` where they are now."
        + (f" Until then {run.path / 'report'} holds its old copies of them." if "report" in run.records else "")
    )
