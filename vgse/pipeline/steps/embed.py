"""Write every image's attributes, and every class's embedding."""

import numpy as np
import pandas as pd

from vgse.arrays import Array, seen_mask
from vgse.atlas.renames import read_renames
from vgse.data.tables.sheets import write_csv
from vgse.embeddings.descriptions import Descriptions
from vgse.embeddings.profiles import Relation
from vgse.embeddings.relations import Choice, ClassTable, class_table
from vgse.files import bytes_key, fingerprint
from vgse.pipeline.descriptions import matched_descriptions
from vgse.pipeline.job import Built, Job
from vgse.store import tensors
from vgse.store.reader import StoredRun
from vgse.store.types import attribute_columns

SHOWN_PER_CLASS = 10


def build(job: Job) -> Built:
    run, folder = job.run, job.folder
    images = run.all_images[run.all_images["skipped"] != "broken"]
    profiles = run.profiles(images["key"].tolist())
    found = read_renames(run) if run.spec.has_parts else None
    renames = {number: name for number, name in (found or {}).items() if name}
    table = pd.DataFrame(profiles.round(6), columns=_headings(run, renames))
    table.insert(0, "path", images["path"].to_numpy())
    write_csv(table, folder / "image_attributes.csv")
    gives = {"renames": fingerprint(list(renames.items()))}
    if not run.names:
        return Built({}, gives)

    is_example = (images["split"] == "example").to_numpy()
    example_labels = images["label"].to_numpy()[is_example]
    descriptions = matched_descriptions(run, seen_mask(example_labels, len(run.names)))
    classes = _class_table(run, profiles[is_example], example_labels, descriptions)
    tensors.save(folder / "classes", classes)
    write_csv(_mixes(run, classes.mix), folder / "relations.csv")
    knowledge, relations = (run.record(step).gives["all"] for step in ("knowledge", "relations"))
    summary, origins = {"dimensions": classes.embeddings.shape[1]}, [knowledge, relations]
    if descriptions and descriptions.is_said.any():
        tensors.save(folder / "descriptions", descriptions)
        summary["described"] = int(descriptions.is_said.any(axis=1).sum())
        origins.append(bytes_key(descriptions.shares.tobytes()))
    return Built(summary, gives | {"classes": fingerprint(origins), "seen": relations})


def _headings(run: StoredRun, renames: dict[int, str]) -> list[str]:
    """Each attribute's id, and in a run with parts its name, which is the user's own if there is one."""
    ids = attribute_columns(run.head.count)
    if not run.spec.has_parts:
        return ids
    names = run.model_names.attributes
    return [f"{ids[number]} {renames.get(number, name)}" for number, name in enumerate(names)]


def _class_table(
    run: StoredRun, example_profiles: Array, example_labels: Array, descriptions: Descriptions | None
) -> ClassTable:
    chosen, measured = run.summary("relations"), run.relations.measured
    choice = Choice(Relation(**chosen["relation"]), chosen["anchor_weight"])
    options, knowledge, seen = run.settings.embed, run.knowledge, run.seen
    return class_table(measured, choice, knowledge, seen, example_profiles, example_labels, options, descriptions)


def _mixes(run: StoredRun, mix: Array) -> pd.DataFrame:
    donors = np.array(run.names)[run.seen]
    rows = [
        (run.names[label], donors[donor], round(float(mix[label, donor]), 4))
        for label in np.flatnonzero(~run.seen)
        for donor in np.argsort(-mix[label])[:SHOWN_PER_CLASS]
        if mix[label, donor] > 1e-4
    ]
    return pd.DataFrame(rows, columns=["class", "seen_class", "weight"])
