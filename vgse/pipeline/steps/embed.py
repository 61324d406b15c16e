"""Write every image's attributes, and every class's embedding."""

import numpy as np
import pandas as pd

from vgse.arrays import Array
from vgse.data.tables.sheets import write_csv
from vgse.embeddings.profiles import Relation
from vgse.embeddings.relations import Choice, ClassTable, class_table
from vgse.files import fingerprint
from vgse.pipeline.job import Built, Job
from vgse.store import tensors
from vgse.store.reader import StoredRun
from vgse.store.types import attribute_columns

SHOWN_PER_CLASS = 10


def build(job: Job) -> Built:
    run, folder = job.run, job.folder
    images = run.all_images[run.all_images["skipped"] != "broken"]
    profiles = run.profiles(images["key"].tolist())
    table = pd.DataFrame(profiles.round(6), columns=attribute_columns(profiles.shape[1]))
    table.insert(0, "path", images["path"].to_numpy())
    write_csv(table, folder / "image_attributes.csv")
    if not run.names:
        return Built()

    is_example = (images["split"] == "example").to_numpy()
    classes = _class_table(run, profiles[is_example], images["label"].to_numpy()[is_example])
    tensors.save(folder / "classes", classes)
    write_csv(_mixes(run, classes.mix), folder / "relations.csv")
    knowledge, relations = (run.record(step).gives["all"] for step in ("knowledge", "relations"))
    gives = {"classes": fingerprint([knowledge, relations]), "seen": relations}
    return Built({"dimensions": classes.embeddings.shape[1]}, gives)


def _class_table(run: StoredRun, example_profiles: Array, example_labels: Array) -> ClassTable:
    chosen, measured = run.summary("relations"), run.relations.measured
    choice = Choice(Relation(**chosen["relation"]), chosen["anchor_weight"])
    options, knowledge, seen = run.settings.embed, run.knowledge, run.seen
    return class_table(measured, choice, knowledge, seen, example_profiles, example_labels, options)


def _mixes(run: StoredRun, mix: Array) -> pd.DataFrame:
    donors = np.array(run.names)[run.seen]
    rows = [
        (run.names[label], donors[donor], round(float(mix[label, donor]), 4))
        for label in np.flatnonzero(~run.seen)
        for donor in np.argsort(-mix[label])[:SHOWN_PER_CLASS]
        if mix[label, donor] > 1e-4
    ]
    return pd.DataFrame(rows, columns=["class", "seen_class", "weight"])
