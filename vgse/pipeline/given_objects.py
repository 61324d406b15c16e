"""The user's boxes or masks in a run: the key that features are stored under, and the outlines for extraction."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from vgse.data.files import list_images
from vgse.data.layouts.benchmarks import CUB_IMAGES
from vgse.errors import InputError
from vgse.files import bytes_key, fingerprint
from vgse.progress import track
from vgse.store.index import Index, stamp
from vgse.store.spec import RunSpec

if TYPE_CHECKING:
    from vgse.arrays import Array
    from vgse.encoders.extraction import Indexed, Result

OUTLINES_AT_ONCE = 1024


def objects_note(spec: RunSpec) -> dict[str, list[str]]:
    """The entry of `Index.files` for the boxes or masks, if there are any: their stamp and their key.

    The key is of which picture has which outline, so a renamed picture changes it, and a table saved anew does not.
    Outlines are read only when a stamp has changed. If their source has gone, the last note stands.
    """
    index, options = spec.index, spec.settings.extract
    if not options.gives_objects:
        return {}
    if not options.has_parts:
        raise InputError(f"{options.objects}: boxes and masks are only for parts. Give --set extract.mode=object too.")
    before = index.files.get(options.objects)
    if (source := Path(options.objects)).exists():
        files = list_images(source) if source.is_dir() else [source.name, CUB_IMAGES]
        folder = str(source if source.is_dir() else source.parent)
        now = fingerprint([(file, stamp(folder, file)) for file in files], _paths_by_key(index))
        if not before or before[0] != now:
            before = [now, _outlines_key(source, index)]
    if not before:
        raise InputError(f"{source}: no such table of boxes or folder of masks. extract.objects may be auto or none.")
    return {options.objects: before}


def outlined(
    spec: RunSpec, files: Sequence["Indexed"], decode: Callable[..., Iterator["Result"]]
) -> Iterator["Result"]:
    """`decode(files)`, with the user's outlines. They are made a batch at a time, which bounds memory."""
    options = spec.settings.extract
    if not options.gives_objects or _paths_by_key(spec.index).keys().isdisjoint(file.key for file in files):
        yield from decode(files)
        return
    outline = _outline_reader(Path(options.objects), spec.index)
    for start in range(0, len(files), OUTLINES_AT_ONCE):
        yield from decode(
            [file._replace(outline=outline(file.key)) for file in files[start : start + OUTLINES_AT_ONCE]]
        )


def _paths_by_key(index: Index) -> dict[str, str]:
    """The path that stands for each picture. Among identical files it is one that is not for testing, if any."""
    pairs = sorted(zip(index.images, index.keys, strict=True), key=lambda pair: pair[0].split == "test")
    return {key: image.path for image, key in reversed(pairs) if key}


def _outline_reader(source: Path, index: Index) -> Callable[[str], "Array | None"]:
    """A function from a picture's content key to its outline."""
    from vgse.data.outlines import Outlines

    outlines, paths = Outlines(source, Path(index.root), [image.path for image in index.images]), _paths_by_key(index)
    return lambda key: outlines.of(paths.get(key, ""))


def _outlines_key(source: Path, index: Index) -> str:
    outline, keys = _outline_reader(source, index), sorted(_paths_by_key(index))
    found = ((key, outline(key)) for key in track(keys, "Outlining", len(keys)))
    return fingerprint([(key, bytes_key(values.tobytes())) for key, values in found if values is not None])
