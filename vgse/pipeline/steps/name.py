"""Name the parts, and their colours and looks."""

from dataclasses import asdict

from vgse.attributes.names import compose_names
from vgse.files import fingerprint, write_json
from vgse.pipeline.job import Built, Job
from vgse.store.reader import NAMES


def build(job: Job) -> Built:
    model = job.run.part_model
    parts, looks = model.looks.centres.shape[:2]
    names = asdict(compose_names(model, [""] * parts, [[""] * looks] * parts, [0.0] * parts))
    write_json(job.folder / NAMES, names)
    return Built({"parts": parts}, {"all": fingerprint(names)})
