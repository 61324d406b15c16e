"""Reading photos for showing: a run's own, and those that the user names."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

import pandas as pd

from vgse.arrays import Array
from vgse.atlas.part_photos import part_photo
from vgse.atlas.photos import Photo
from vgse.attributes.head import Head
from vgse.attributes.parts import PartModel
from vgse.data.images import ImageSource, open_image
from vgse.data.inputs import Images, list_pictures
from vgse.errors import InputError
from vgse.files import content_key
from vgse.parallel import core_count
from vgse.progress import track
from vgse.store.reader import StoredRun

T = TypeVar("T")

READ_SIZE, OBJECT_SIZE = 224, 320


def visit_photos(
    run: StoredRun,
    head: Head | PartModel,
    images: pd.DataFrame,
    look: Callable[[int, Photo], T],
    label: str = "Reading photos",
) -> dict[int, T]:
    """What `look` makes of each row of `images`, by the row's index. Photos that are changed or gone are left out.

    Under a head with parts, each photo is of the object, and its regions are the parts. Only a few photos are in
    memory at a time.
    """
    rows = list(images[["path", "split", "key"]].itertuples(name=None))
    readers = _readers(run, head, images["key"].tolist())

    def visit(position: int) -> Sequence[tuple[int, T]]:
        index, name, split, key = rows[position]
        path = run.image_path(name, split)
        with suppress(OSError, InputError):
            if content_key(path) == key:
                return [(index, look(index, readers[position](path)))]
        return []

    with ThreadPoolExecutor(min(core_count(), 4)) as pool:
        visits = track(pool.map(visit, range(len(rows))), label, len(rows))
        found = dict(pair for pairs in visits for pair in pairs)
    return found


def _readers(run: StoredRun, head: Head | PartModel, keys: list[str]) -> list[Callable[[Path], Photo]]:
    """For each stored image, what makes a photo of its file."""
    if not isinstance(head, PartModel):
        return [partial(_whole_photo, mask=mask) for mask in run.regions.read("mask", keys)]
    return [
        partial(part_photo, size=OBJECT_SIZE, box=box, box_mask=box_mask, winners=winners)
        for patches in run.patch_chunks(keys)
        for box, box_mask, winners in zip(patches.box, patches.box_mask, head.find(patches).winners, strict=True)
    ]


def _whole_photo(path: Path, mask: Array) -> Photo:
    return Photo(open_image(path, READ_SIZE), mask)


def each_picture(images: Images, look: Callable[[ImageSource], T], label: str) -> Iterator[tuple[str, T]]:
    """The name of each of the user's pictures, with what `look` makes of it, under a progress `label`.

    As in `predict`, a broken picture is an error, unless it merely lay in a folder beside good ones.
    """
    sources, broken = list_pictures(images), 0
    for path, source, in_folder in track(sources, label, len(sources)):
        try:
            yield path, look(source)
        except InputError:
            broken += 1
            if not in_folder or broken == len(sources):
                raise


def no_photos(run: StoredRun) -> InputError:
    return InputError(
        f"{run.index.root}: the run's images are changed or gone, so they cannot be shown. Put them back, or "
        f"use `vgse run DATA --out {run.path}` where they are now."
        + (f" Until then {run.path / 'report'} holds its old copies of them." if "report" in run.records else "")
    )
