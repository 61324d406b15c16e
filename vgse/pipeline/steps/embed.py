"""Write every image's attributes, and every class's embedding."""

from pathlib import Path

import numpy as np
import pandas as pd

from vgse.arrays import Array, class_means
from vgse.data.tables.sheets import write_csv
from vgse.embeddings.profiles import Relation, class_embeddings
from vgse.files import fingerprint
from vgse.knowledge.vectors import LEAST_WEIGHT
from vgse.pipeline import storage
from vgse.pipeline.contents import Built, ClassTable, Contents
from vgse.pipeline.results import attribute_columns
from vgse.pipeline.steps.relations import Relations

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
    options, knowledge, seen = contents.settings.embed, contents.knowledge, contents.seen
    chosen, measured = contents.require("relations"), contents.load("relations/relations", Relations).measured
    relation = Relation(**chosen["relation"])
    mix = relation.mix(knowledge, seen)
    raised = measured.predict(mix, seen, knowledge.hint(relation.sources), chosen["hint_weight"], options)

    examples = np.bincount(example_labels, minlength=len(seen))
    share = np.where(knowledge.covered.any(axis=1), examples / (examples + 1), examples > 0)[:, None]
    raised += share * (class_means(example_profiles, example_labels, len(seen)) ** options.power - raised)

    profiles = np.maximum(raised, 0) ** (1 / options.power)
    profiles /= profiles.sum(axis=1, keepdims=True)
    profiles[seen] = measured.profiles
    vectors = knowledge.joined(np.maximum(relation.sources, LEAST_WEIGHT))
    return ClassTable(class_embeddings(options.embedding, raised, vectors), profiles, mix, examples)


def _mixes(contents: Contents, mix: Array) -> pd.DataFrame:
    donors = np.array(contents.names)[contents.seen]
    rows = [
        (contents.names[label], donors[donor], round(float(mix[label, donor]), 4))
        for label in np.flatnonzero(~contents.seen)
        for donor in np.argsort(-mix[label])[:SHOWN_PER_CLASS]
        if mix[label, donor] > 1e-4
    ]
    return pd.DataFrame(rows, columns=["class", "seen_class", "weight"])
