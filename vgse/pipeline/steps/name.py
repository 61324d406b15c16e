"""Name the parts, and their colours and looks."""

import logging
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from vgse.arrays import Array
from vgse.atlas.photos import Photo
from vgse.atlas.run_photos import no_photos, visit_photos
from vgse.attributes import naming
from vgse.attributes.appearance import Appearance
from vgse.attributes.names import compose_names
from vgse.data.tables.lists import read_names
from vgse.encoders.text import encode_texts
from vgse.errors import InputError
from vgse.files import fingerprint, write_json
from vgse.pipeline.job import Built, Job
from vgse.store.reader import NAMES
from vgse.store.records import PROVISIONAL
from vgse.training import seeded

log = logging.getLogger(__name__)

MEASURED_PICTURES = 1500
STUDIED_A_PART, MOST_STUDIED = 8, 200


def build(job: Job) -> Built:
    run, model, options = job.run, job.run.part_model, job.run.settings.report
    images = run.images("train")
    images = images.iloc[np.sort(np.random.default_rng(0).permutation(len(images))[:MEASURED_PICTURES])]
    patches = run.patches(images["key"].tolist())
    found = model.find(patches)
    shown = naming.shown_looks(found, model.looks.shares(found.features))
    appearance, (_, parts, looks) = Appearance.of(patches, found, shown), shown.shape

    words, is_final = ([""] * parts, [[""] * looks] * parts), True
    if options.names:
        own_words = read_names(Path(options.vocabulary)) if options.vocabulary else []
        namer = run.spec.namer
        encode = partial(encode_texts, namer.name, device=job.encoders.device, revision=namer.revision)
        try:
            words = naming.choose_words(_study(job, images, shown), appearance, encode, own_words)
        except InputError as error:
            again, is_final = f"`vgse report {run.path}` tries again.", False
            log.warning("The parts keep their numbers. %s. %s", str(error).rstrip("."), again)
    names = asdict(compose_names(model, *words, appearance.heights.tolist()))
    write_json(job.folder / NAMES, names)
    return Built({"parts": parts, PROVISIONAL: not is_final}, {"all": fingerprint(names)})


def _study(job: Job, images: pd.DataFrame, shown: Array) -> naming.Studied:
    """Show SigLIP the few of `images` that best cover the looks."""
    from vgse.encoders.area_embeddings import AreaEncoder

    run, parts = job.run, shown.shape[1]
    encoder = AreaEncoder(run.spec.namer, job.encoders.device)
    chosen = images.iloc[naming.pictures_to_study(shown, min(STUDIED_A_PART * parts, MOST_STUDIED))]

    def embed(row: int, photo: Photo) -> tuple[Array, Array]:
        return encoder.embed(photo.picture, photo.mask, parts)

    with seeded(0):  # For its one thread: each core has pictures of its own.
        embedded = visit_photos(run, run.part_model, chosen, embed, "Naming")
    if not embedded:
        raise no_photos(run)
    pictures, areas = map(np.stack, zip(*embedded.values(), strict=True))
    return naming.Studied(pictures, areas, shown[images.index.get_indexer(list(embedded))])
