"""Store what each encoder makes of the images that its shards lack."""

from pathlib import Path

from vgse.pipeline.filling import feature_columns, fill_shards, region_columns
from vgse.pipeline.given_objects import outlined
from vgse.pipeline.job import Built, Job


def build(job: Job) -> Built:
    spec = job.run.spec
    targets = {spec.region_shards: region_columns, spec.feature_shards: feature_columns}
    errors = fill_shards(job, "Extracting", lambda files: outlined(spec, files, job.encoders.features), targets)
    if shards := spec.image_text_shards:
        embedding = {shards: lambda picture: {"image": picture.image}}
        errors |= fill_shards(job, "Embedding", job.encoders.embeddings, embedding, skip=errors)
    names = [Path(encoder.name).name for encoder in (spec.backbone, spec.image_text) if encoder]
    gives = {"features": spec.feature_shards, "image_features": " ".join(spec.encoder_shards)}
    return Built({"backbone": " and ".join(names)}, gives, sorted(errors))
