"""What a run was given: its images with their content keys, its classes, and the stamps of its other input files."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from vgse.errors import InputError
from vgse.files import content_key
from vgse.progress import track
from vgse.settings import Settings

LEAST_SEEN_CLASSES = 3


class Row(NamedTuple):
    """`split` is train, test, unlabelled or example. `key` is empty for a file that could not be read."""

    path: str
    label: int
    split: str
    group: str
    key: str = ""
    stamp: str = ""


class Addition(NamedTuple):
    """A class from `vgse add`. Its examples are kept in the run, as files named by their content keys."""

    name: str
    description: str
    examples: list[str]


@dataclass(frozen=True)
class Index:
    data: str
    unseen: str | list[str] | None
    unlabelled: str | None
    root: str = ""
    classes: list[str] = field(default_factory=list)
    seen: list[bool] = field(default_factory=list)
    validation_classes: list[int] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    added: list[Addition] = field(default_factory=list)
    files: dict[str, list[str]] = field(default_factory=dict)


def stamp(path: str) -> str:
    """Changes whenever the file does, and costs no read. Empty for a missing file."""
    try:
        status = os.stat(path)  # noqa: PTH116 - several times faster than making a Path for each image
    except OSError:
        return ""
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def scan(index: Index, settings: Settings) -> Index:
    """List the data again. Only files whose stamp has changed are read."""
    from vgse.data.dataset import index_dataset
    from vgse.data.files import list_images

    options = settings.segment
    dataset = index_dataset(
        Path(index.data),
        unseen=Path(index.unseen) if isinstance(index.unseen, str) else index.unseen,
        splits=Path(options.splits) if options.splits else None,
        test_fraction=options.test_fraction,
        split_seed=options.split_seed,
    )
    items: list[tuple[str, int, str, str]] = list(dataset.images)
    if index.unlabelled:
        if not dataset.classes:
            raise InputError(f"{index.data}: has no class folders, so --unlabelled has no classes to learn about.")
        if not (extra := list_images(Path(index.unlabelled))):
            raise InputError(f"{index.unlabelled}: no images in this folder.")
        items += [(f"{index.unlabelled}/{path}", -1, "unlabelled", "") for path in extra]
    known = {(row.path, row.stamp): row.key for row in index.rows}
    root = str(dataset.root)
    stamps = [stamp(os.path.join(root, item[0])) for item in items]  # noqa: PTH118
    new = [(item[0], now) for item, now in zip(items, stamps, strict=True) if not known.get((item[0], now))]
    known |= {(path, now): _key(Path(root, path)) for path, now in track(new, "Indexing", len(new))}
    rows = [Row(*item, known[item[0], now], now) for item, now in zip(items, stamps, strict=True)]
    return replace(
        index,
        root=root,
        classes=dataset.classes,
        seen=dataset.seen,
        validation_classes=dataset.validation_classes,
        rows=rows,
    )


def _key(path: Path) -> str:
    try:
        return content_key(path)
    except OSError:
        return ""


def restamp(index: Index, names: Sequence[str]) -> Index:
    """Note the stamp and content key of each of `names` that is a file, or a folder with a model in it.

    A file that has gone keeps its last note, so that a run which was moved does not turn stale.
    """
    files = {}
    for name in filter(os.path.isabs, names):
        path = Path(name, "model.safetensors") if Path(name).is_dir() else Path(name)
        now, before = stamp(str(path)), index.files.get(name, ["", ""])
        files[name] = before if now in ("", before[0]) else [now, _key(path)]
    return replace(index, files=files)


def check_size(source: str, classes: Sequence[str], seen: Sequence[bool], patches: int, attributes: int) -> None:
    """Refuse a data set that is too small for the stages from `cluster` on."""
    if classes and sum(seen) < LEAST_SEEN_CLASSES:
        raise InputError(
            f"{source}: too few seen classes: {sum(seen)}. At least {LEAST_SEEN_CLASSES} are needed, so that "
            "validation can hold one out."
        )
    if patches < attributes:
        raise InputError(
            f"{source}: too few images: {patches} patches to learn from, for {attributes} attributes. Add images, "
            f"or use --set cluster.attributes={max(2, patches // 10)}."
        )
