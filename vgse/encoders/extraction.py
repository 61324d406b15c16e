"""From pictures to regions and features, with every core decoding beside the network."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from PIL import Image

from vgse.arrays import Array
from vgse.data.copies import signature
from vgse.data.images import ImageSource, open_image
from vgse.encoders.object_views import Subject, describe_objects
from vgse.encoders.runtime import Backbone
from vgse.errors import InputError
from vgse.files import content_key
from vgse.parallel import core_count
from vgse.regions.patches import Patches
from vgse.regions.watershed import region_boxes, segment

WORKING_SIZE = 224
MOST_THREADS = 4  # Past this, threads queue for the interpreter and processes are faster.
LEAST_FOR_PROCESSES = 500

T = TypeVar("T")
R = TypeVar("R")
_nothing = partial(np.empty, 0)


class Indexed(NamedTuple):
    """A file, with the content key that it had when the data set was indexed, and any `outline` as in `Subject`."""

    path: Path
    key: str
    outline: Array | None = None


@dataclass(frozen=True)
class Picture:
    """A picture on its way through: `pixels` is what the network will see, and gives way to `image` and `regions`.

    What a picture does not have yet, or any more, is an empty array. If its object is to be found, it has a `subject`
    at first, and then `details`: its row of the other arrays in `Patches`.
    """

    mask: Array
    signature: Array
    pixels: Array = field(default_factory=_nothing)
    image: Array = field(default_factory=_nothing)
    regions: Array = field(default_factory=_nothing)
    subject: Subject | None = None
    details: dict[str, Array] = field(default_factory=dict)

    @property
    def patches(self) -> Patches:
        """Of this one picture."""
        return Patches(self.regions[None], **{name: values[None] for name, values in self.details.items()})


@dataclass(frozen=True)
class Cutter:
    """Decodes and segments. With a `size` it also makes the network's input: the picture, then any region crops.

    `mode` is that of `extract.mode`. Without `finds_objects`, the whole picture counts as the object.
    """

    grid: int
    compactness: float
    mode: str = "pool"
    size: int = 0
    resample: int = Image.Resampling.BILINEAR
    finds_objects: bool = True

    @property
    def crops(self) -> bool:
        return self.mode == "crops"

    def segment(self, picture: Image.Image) -> Array:
        return segment(picture, self.grid, self.compactness)

    def cut(self, source: ImageSource, outline: Array | None = None) -> Picture:
        picture = open_image(source, WORKING_SIZE)
        square = picture.resize((WORKING_SIZE, WORKING_SIZE), Image.Resampling.BILINEAR)
        mask = self.segment(square)
        if not self.size:
            return Picture(mask, signature(square))
        if self.crops or self.size > WORKING_SIZE:
            picture = open_image(source, self.size * (self.grid if self.crops else 1))
        shape, boxes = (self.size, self.size), region_boxes(mask, picture.size) if self.crops else []
        is_same = (shape, self.resample, self.crops) == (square.size, Image.Resampling.BILINEAR, False)
        views = [square] if is_same else [picture.resize(shape, self.resample, box) for box in [None, *boxes]]
        pixels = np.stack([np.asarray(view) for view in views])
        if self.mode != "object":
            return Picture(mask, signature(square), pixels)
        outline = outline if self.finds_objects else np.ones((1, 1), np.int8)
        return Picture(mask, signature(square), subject=Subject(source, picture.size, pixels[0], mask, outline))


def describe(pictures: Sequence[Picture], cutter: Cutter, backbone: Backbone) -> list[Picture]:
    """The pictures with their features. A crop is pooled whole, as the one region of a blank mask."""
    if subjects := [picture.subject for picture in pictures if picture.subject]:
        return [
            replace(picture, subject=None, image=image, regions=details.pop("regions"), details=details)
            for picture, (image, details) in zip(
                pictures, describe_objects(subjects, backbone, cutter.segment), strict=True
            )
        ]
    pixels = np.stack([picture.pixels for picture in pictures])
    count, views = pixels.shape[:2]
    masks = np.zeros((count, views, *pictures[0].mask.shape), np.uint8)
    masks[:, 0] = [picture.mask for picture in pictures]
    images, regions = backbone(np.concatenate(pixels), np.concatenate(masks))
    if views > 1:
        images, regions = images[::views], regions[:, 0].reshape(count, views, -1)[:, 1:]
    rows = zip(pictures, images, regions, strict=True)
    return [replace(picture, pixels=_nothing(), image=image, regions=parts) for picture, image, parts in rows]


Result = Picture | InputError


def process(sources: Sequence[ImageSource | Indexed], cutter: Cutter, backbone: Backbone | None) -> list[Result]:
    """One batch of work. A picture that cannot be read gives its error, and the others go on."""
    results: list[Result] = []
    for source in sources:
        outline = None
        if isinstance(source, Indexed):
            if not source.path.is_file() or content_key(source.path) != source.key:
                raise InputError(f"{source.path}: changed or gone since it was indexed. Use `vgse run` on the data.")
            outline, source = source.outline, source.path
        try:
            results.append(cutter.cut(source, outline))
        except InputError as error:
            results.append(InputError(str(error)))
    return with_features(results, cutter, backbone) if backbone else results


def with_features(results: list[Result], cutter: Cutter, backbone: Backbone) -> list[Result]:
    """The results, with each picture among them described."""
    pictures = [result for result in results if isinstance(result, Picture)]
    done = iter(describe(pictures, cutter, backbone) if pictures else [])
    return [next(done) if isinstance(result, Picture) else result for result in results]


def extract(sources: Sequence[ImageSource | Indexed], cutter: Cutter, backbone: Backbone | None) -> Iterator[Result]:
    """A result for each source, in order. Without a backbone, pictures are only segmented.

    Each core has pictures of its own, so read many results under `one_blas_thread`.
    """
    on_main = backbone if backbone and not backbone.in_workers else None
    cores = core_count()
    size = max(1, min((64 if on_main else 8) // (cutter.grid**2 if cutter.crops else 1), len(sources) // cores))
    batches = (sources[start : start + size] for start in range(0, len(sources), size))
    work = partial(process, cutter=cutter, backbone=None if on_main else backbone)
    with _executor(cores, len(sources)) as executor:
        for results in _in_order(executor, work, batches, ahead=2 * cores):
            yield from with_features(results, cutter, on_main) if on_main else results


def _executor(cores: int, count: int) -> Executor:
    if cores <= MOST_THREADS or count < LEAST_FOR_PROCESSES:
        return ThreadPoolExecutor(cores)

    from joblib.externals.loky import ProcessPoolExecutor  # Unlike Python's own, it never runs the caller's script.

    return ProcessPoolExecutor(cores, env={"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"})


def _in_order(executor: Executor, work: Callable[[T], R], items: Iterable[T], ahead: int) -> Iterator[R]:
    """`executor.map`, but never more than `ahead` results in front of the reader, which bounds memory."""
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(executor.submit(work, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
