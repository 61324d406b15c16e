"""Write every image's attributes, and every class's embedding."""

from pathlib import Path

import numpy as np
import pandas as pd

from vgse.arrays import Array
from vgse.data.tables.sheets import write_csv
from vgse.embeddings.profiles import Relation
from vgse.embeddings.relations import Choice, ClassTable, Relations, class_table
from vgse.files import fingerprint
from vgse.pipeline import storage
from vgse.pipeline.contents import Built, Contents
from vgse.pipeline.results import attribute_columns

SHOWN_PER_CLASS = 10


def build(contents: Contents, folder: Path) -> Built:
    images = contents.all_images[contents.all_images["skipped"] != "broken"]
    profiles = np.concatenate([contents.head.profile(chunk) for chunk in contents.patch_chunks(images["key"].tolist())])
    table = pd.DataFrame(profiles.round(6), columns=attribute_columns(profiles.shape[1]))
    table.insert(0, "path", images["path"].to_numpy())
    write_csv(table, folder / "image_attributes.csv")
    if not contents.names:
        return {}, {}

    is_example = (images["split"] == "example").to_numpy()
    classes = _class_table(contents, profiles[is_example], images["label"].to_numpy()[is_example])
    storage.save(folder / "classes", classes)
    write_csv(_mixes(contents, classes.mix), folder / "relations.csv")
    needs = [
        record.gives["all"] for name in ("knowledge", "relations") if (record := contents.plan.folder.record(name))
    ]
    return {"classes": fingerprint(needs)}, {"dimensions": classes.embeddings.shape[1]}


def _class_table(contents: Contents, example_profiles: Array, example_labels: Array) -> ClassTable:
    chosen, measured = contents.require("relations"), contents.load("relations/relations", Relations).measured
    choice = Choice(Relation(**chosen["relation"]), chosen["hint_weight"])
    options, knowledge, seen = contents.settings.embed, contents.knowledge, contents.seen
    return class_table(measured, choice, knowledge, seen, example_profiles, example_labels, options)


def _mixes(contents: Contents, mix: Array) -> pd.DataFrame:
    donors = np.array(contents.names)[contents.seen]
    rows = [
        (contents.names[label], donors[donor], round(float(mix[label, donor]), 4))
        for label in np.flatnonzero(~contents.seen)
        for donor in np.argsort(-mix[label])[:SHOWN_PER_CLASS]
        if mix[label, donor] > 1e-4
    ]
    return pd.DataFrame(rows, columns=["class", "seen_class", "weight"])
