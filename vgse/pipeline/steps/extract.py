"""Store the regions and features that are still missing."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from vgse.encoders.distributed import extract_on_ray
from vgse.encoders.extraction import Indexed, Picture, Result, extract
from vgse.errors import InputError
from vgse.pipeline.contents import Built, Contents
from vgse.progress import track
from vgse.shards import Shards

SHARD_SIZE = 256


def build(contents: Contents, folder: Path) -> Built:
    table = contents.all_images[contents.all_images["skipped"] != "broken"]
    files = [Indexed(contents.image_path(row.path, row.split), row.key) for row in table.itertuples()]
    if errors := fill_shards(contents, files, with_features=True):
        raise InputError(next(iter(errors.values())))
    return {"features": contents.plan.features_name}, {"backbone": Path(contents.settings.extract.backbone).name}


def fill_shards(contents: Contents, files: Sequence[Indexed], with_features: bool) -> dict[str, str]:
    """Decode each file that the shards lack, once. Gives the cause for each key that could not be decoded."""
    stores = [contents.regions, contents.features] if with_features else [contents.regions]
    if contents.reuse:
        for store in stores:
            store.adopt(Shards(contents.reuse / "shards" / store.folder.name), (file.key for file in files))
    missing = list({file.key: file for file in files if any(file.key not in store for store in stores)}.values())
    if not missing:
        return {}

    results = track(
        _results(contents, missing, with_features), "Extracting" if with_features else "Segmenting", len(missing)
    )
    keyed = zip((file.key for file in missing), results, strict=True)
    errors: dict[str, str] = {}
    while batch := dict(islice(keyed, SHARD_SIZE)):
        errors |= {key: str(result) for key, result in batch.items() if isinstance(result, InputError)}
        for store, columns in zip(stores, [("mask", "signature"), ("image", "regions")], strict=False):
            if new := {
                key: result for key, result in batch.items() if isinstance(result, Picture) and key not in store
            }:
                store.add(list(new), **{name: np.stack([vars(one)[name] for one in new.values()]) for name in columns})
    return errors


def _results(contents: Contents, files: list[Indexed], with_features: bool) -> Iterator[Result]:
    backbone = contents.backbone if with_features else None
    if address := contents.settings.extract.ray:
        spec = contents.plan.backbone if with_features else None
        return extract_on_ray(files, contents.cutter(backbone), spec, address, contents.settings.device)
    return extract(files, contents.cutter(backbone), backbone)
