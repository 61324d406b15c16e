"""What a run was given: its images with their content keys, its classes, and the stamps of its other input files."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from vgse.data.layouts.listing import ImageRecord
from vgse.data.names import name_key
from vgse.data.tables.lists import class_list
from vgse.errors import InputError
from vgse.files import content_key
from vgse.progress import track
from vgse.settings import Segment

EXAMPLES = "examples"


class Addition(NamedTuple):
    """A class from `vgse add`. Its examples are kept in the run, as files named by their content keys."""

    name: str
    description: str
    examples: list[str]


@dataclass(frozen=True)
class Index:
    """`data`, `unseen` and `unlabelled` are as the user gave them, and the rest is what `scan` found there.

    `keys` and `stamps` have an entry for each of `images`. The key of a file that could not be read is empty.
    `files` has the stamp and content key of each file that the settings name. `revisions` pins each
    downloaded model, by its name, to the weights that the run first used.
    """

    data: str
    unseen: str | list[str] | None
    unlabelled: str | None
    root: str = ""
    classes: list[str] = field(default_factory=list)
    seen: list[bool] = field(default_factory=list)
    validation_classes: list[int] = field(default_factory=list)
    split_is_seeded: bool = False
    images: list[ImageRecord[int]] = field(default_factory=list)
    keys: list[str] = field(default_factory=list)
    stamps: list[str] = field(default_factory=list)
    added: list[Addition] = field(default_factory=list)
    files: dict[str, list[str]] = field(default_factory=dict)
    revisions: dict[str, str] = field(default_factory=dict)

    @cached_property
    def new_classes(self) -> list[Addition]:
        """The added classes, less any that the data set has gained since."""
        present = {name_key(name) for name in self.classes}
        return [addition for addition in self.added if name_key(addition.name) not in present]

    @cached_property
    def keyed_images(self) -> list[tuple[ImageRecord[int], str]]:
        """Each image with its content key: those of the data set, then the examples of added classes."""
        return [*zip(self.images, self.keys, strict=True)] + [
            (ImageRecord(f"{EXAMPLES}/{name}", label, "example"), Path(name).stem)
            for label, addition in enumerate(self.new_classes, start=len(self.classes))
            for name in addition.examples
        ]

    def changed_images(self) -> list[str]:
        """The paths of the images that were deleted or edited since they were indexed."""
        return [
            image.path
            for image, key, then in zip(self.images, self.keys, self.stamps, strict=True)
            if stamp(self.root, image.path) != then and _key(Path(self.root, image.path)) != key
        ]


def data_name(data: Path) -> str:
    """What to call a data set: by its own folder rather than by an `images` folder inside it."""
    data = data.resolve()
    named = data.parent if data.name.lower() in ("images", "jpegimages", "jpg", "data") else data
    return named.name if named.is_dir() else named.stem


def scan(index: Index, options: Segment) -> tuple[Index, list[str]]:
    """List the data again, reading only the files whose stamp has changed. Also gives what was understood, in words."""
    from vgse.data.dataset import index_dataset
    from vgse.data.files import list_images

    dataset = index_dataset(
        Path(index.data),
        unseen=Path(index.unseen) if isinstance(index.unseen, str) else index.unseen,
        splits=Path(options.splits) if options.splits else None,
        test_fraction=options.test_fraction,
        split_seed=options.split_seed,
        class_column=options.class_column,
        split_column=options.split_column,
        group_column=options.group_column,
    )
    images, root = list(dataset.images), str(dataset.root)
    if index.unlabelled:
        if not dataset.classes:
            raise InputError(f"{index.data}: has no class folders, so --unlabelled has no classes to learn about.")
        if not (extra := list_images(Path(index.unlabelled))):
            raise InputError(f"{index.unlabelled}: no images in this folder.")
        images += [ImageRecord(f"{index.unlabelled}/{path}", -1, "unlabelled") for path in extra]
    known = {(image.path, then): key for image, key, then in zip(index.images, index.keys, index.stamps, strict=True)}
    files = [(image.path, stamp(root, image.path)) for image in images]
    new = [file for file in files if not known.get(file)]
    known |= {(path, now): _key(Path(root, path)) for path, now in track(new, "Indexing", len(new))}
    scanned = replace(
        index,
        root=root,
        classes=dataset.classes,
        seen=dataset.seen,
        validation_classes=dataset.validation_classes,
        split_is_seeded=dataset.split_is_seeded,
        images=images,
        keys=[known[file] for file in files],
        stamps=[now for _, now in files],
    )
    return scanned, dataset.understood


def restamp(index: Index, names: Sequence[str]) -> Index:
    """Note the stamp and content key of each of `names` that is a file, or a folder with a model in it.

    A file that has gone keeps its last note, so that a run which was moved does not turn stale.
    """
    files = {}
    for name in filter(os.path.isabs, names):
        path = Path(name, "model.safetensors") if Path(name).is_dir() else Path(name)
        now, before = stamp(str(path)), index.files.get(name, ["", ""])
        if now and path.suffix.lower() in (".txt", ".mat") and (listed := class_list(path)):
            now += " " + stamp(str(listed))
        files[name] = before if now in ("", before[0]) else [now, _file_key(path)]
    return replace(index, files=files)


def _file_key(path: Path) -> str:
    """A file's content key. That of a class matrix takes in the list that may name its rows."""
    from vgse.data.layouts.class_matrices import is_class_matrix

    listed = class_list(path) if is_class_matrix(path) else None
    return _key(path) + (_key(listed) if listed else "")


def stamp(*parts: str) -> str:
    """A text that changes whenever the file does, and costs no read. Empty for a missing file."""
    try:
        status = os.stat(os.path.join(*parts))  # noqa: PTH116, PTH118 - several times faster than making a Path
    except OSError:
        return ""
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def _key(path: Path) -> str:
    try:
        return content_key(path)
    except OSError:
        return ""
