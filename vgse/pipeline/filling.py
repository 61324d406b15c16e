"""Decoding the images that a run's shards lack, and storing the results."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import islice

import numpy as np

from vgse.arrays import Array
from vgse.encoders.extraction import Indexed, Picture, Result
from vgse.errors import InputError
from vgse.parallel import one_blas_thread
from vgse.pipeline.job import Job
from vgse.progress import track
from vgse.shards import Shards
from vgse.store.folder import SHARDS

SHARD_SIZE = 256
MISSING = "the file is missing, or cannot be read"

Columns = Callable[[Picture], dict[str, Array]]


def region_columns(picture: Picture) -> dict[str, Array]:
    return {"mask": picture.mask, "signature": picture.signature}


def feature_columns(picture: Picture) -> dict[str, Array]:
    return {"image": picture.image, "regions": picture.regions, **picture.details}


@one_blas_thread()
def fill_shards(
    job: Job,
    label: str,
    decode: Callable[[Sequence[Indexed]], Iterator[Result]],
    targets: Mapping[str, Columns],
    skip: Collection[str] = (),
) -> dict[str, str]:
    """Decode each image that a target lacks, once. Gives the cause for each content key that could not be decoded.

    `targets` maps each folder of shards to the columns that it takes. The keys in `skip` are left out.
    """
    run = job.run
    files = {key: Indexed(run.image_path(image.path, image.split), key) for image, key in run.index.keyed_images}
    stores = {run.shards(name): columns for name, columns in targets.items()}
    for store in stores if job.reuse else ():
        store.adopt(Shards(job.reuse / SHARDS / store.folder.name), files)  # type: ignore[operator]
    missing = [file for key, file in files.items() if key and key not in skip and any(key not in s for s in stores)]

    # Broken files are tried again each time, but a run whose images are gone must not fail for want of them.
    broken = {key for record in run.records.values() for key in record.unreadable}
    errors = {file.key: MISSING for file in missing if file.key in broken and not file.path.exists()}
    if not (missing := [file for file in missing if file.key not in errors]):
        return errors
    keyed = zip((file.key for file in missing), track(decode(missing), label, len(missing)), strict=True)
    while batch := dict(islice(keyed, SHARD_SIZE)):
        errors |= {key: str(result) for key, result in batch.items() if isinstance(result, InputError)}
        for store, columns in stores.items():
            if new := {
                key: columns(one) for key, one in batch.items() if isinstance(one, Picture) and key not in store
            }:
                rows = list(new.values())
                store.add(list(new), **{name: np.stack([row[name] for row in rows]) for name in rows[0]})
    return errors
