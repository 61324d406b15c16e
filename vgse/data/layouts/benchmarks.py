"""CUB-200-2011, AwA2, SUN Attributes and Oxford Flowers 102, as their authors ship them."""

from pathlib import Path

from vgse.data.files import list_images
from vgse.data.layouts.listing import ImageRecord, Listing
from vgse.data.tables.lists import read_names
from vgse.data.tables.sheets import read_text
from vgse.errors import InputError

CUB_IMAGES = "images.txt"
_FLOWER_NAMES = Path(__file__).with_name("oxford_flowers.txt")


def list_benchmark(folder: Path) -> Listing | None:
    """The benchmark in `folder`, or in the folder that its archive unpacks to. None if it is not one."""
    for root in (folder, folder / "CUB_200_2011", folder / "Animals_with_Attributes2"):
        if (root / CUB_IMAGES).is_file() and (root / "image_class_labels.txt").is_file():
            return _cub(root)
        if (root / "JPEGImages").is_dir() and (root / "classes.txt").is_file():
            return _awa(root)
    if (folder / "imagelabels.mat").is_file():
        return _flowers(folder)
    for root in (folder / "images", folder):
        if (root / "a").is_dir() and (listing := _sun(root)):
            return listing
    return None


def read_numbered(path: Path) -> dict[str, str]:
    """CUB's lists: an id, a space and a value on each line."""
    pairs = (line.strip().partition(" ") for line in read_text(path).splitlines())
    return {number: value.strip() for number, _, value in pairs if number}


def _cub(root: Path) -> Listing:
    sources = [path for path in (root / CUB_IMAGES, root / "train_test_split.txt") if path.is_file()]
    files, flags = read_numbered(sources[0]), read_numbered(sources[1]) if sources[1:] else {}
    sides = {"1": "train", "0": "test"}
    images = [ImageRecord(path, path.partition("/")[0], sides.get(flags.get(i, ""), "")) for i, path in files.items()]
    return _found(Listing(root / "images", images, ["Layout: CUB-200-2011"], sources=sources))


def _awa(root: Path) -> Listing:
    folder, classes = root / "JPEGImages", root / "classes.txt"
    images = [ImageRecord(path, path.partition("/")[0]) for path in list_images(folder) if "/" in path]
    return _found(
        Listing(folder, images, ["Layout: Animals with Attributes 2"], order=read_names(classes), sources=[classes])
    )


def _sun(root: Path) -> Listing | None:
    """SUN files a class under its initial, and a kind of it one folder further down: `a/apse/indoor/x.jpg`."""
    paths = [path for path in list_images(root) if "/" in path]
    folders = [path.split("/")[:-1] for path in paths]
    if sum(len(parts) > 1 and parts[0] == parts[1][0] for parts in folders) <= 0.9 * len(paths):
        return None
    images = [ImageRecord(path, "_".join(parts[1:]) or parts[0]) for path, parts in zip(paths, folders, strict=True)]
    return Listing(root, sorted(images, key=lambda image: image.label), ["Layout: SUN Attributes"])


def _flowers(root: Path) -> Listing:
    import numpy as np

    from vgse.data.layouts.matlab import read_mat

    sources = [path for path in (root / "imagelabels.mat", root / "setid.mat") if path.is_file()]
    names = read_names(_FLOWER_NAMES)
    labels = np.ravel(read_mat(sources[0]).get("labels", 0))
    if not np.isin(labels, np.arange(len(names)) + 1).all():
        raise InputError(f"{sources[0]}: expected 'labels' from 1 to {len(names)}, as in Oxford Flowers.")
    sets = read_mat(sources[1]) if sources[1:] else {}
    sides = {"trnid": "train", "valid": "train", "tstid": "test"}
    side_of = {int(number): side for key, side in sides.items() for number in np.ravel(sets.get(key, []))}
    images = [
        ImageRecord(f"jpg/image_{number:05d}.jpg", names[int(label) - 1], side_of.get(number, ""))
        for number, label in enumerate(labels, 1)
    ]
    return _found(Listing(root, images, ["Layout: Oxford Flowers 102"], order=names, sources=sources))


def _found(listing: Listing) -> Listing:
    if not any((listing.root / image.path).is_file() for image in listing.images):
        example = listing.images[0].path if listing.images else ""
        raise InputError(f"{listing.root / example}: the benchmark's images are missing. Unpack them there.")
    return listing
