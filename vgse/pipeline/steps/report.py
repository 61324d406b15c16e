"""Measure the attributes, and write the atlas."""

import copy
from typing import cast

import numpy as np

from vgse.atlas.renames import clustering_id
from vgse.atlas.report import write_report
from vgse.attributes.parts import PartModel
from vgse.pipeline.job import Built, Job
from vgse.pipeline.steps.cluster import fit_head
from vgse.store.reader import StoredRun


def build(job: Job) -> Built:
    run, device = job.run, job.encoders.device
    # Stability is measured against heads from other seeds. The folds' cost nothing, but they take classes.
    turns = (1,) if run.spec.has_parts else () if run.fold_heads else (1, 2)
    others = [fit_head(run, np.arange(len(run.training.keys)), turn, device) for turn in turns] or run.fold_heads
    write_report(run, others, device, job.folder)
    return Built({"clustering": clustering_id(run)})


def kmeans_parts(run: StoredRun, device: str) -> PartModel | None:
    """The parts and looks that `cluster.method=kmeans` finds in the run's features. None for a run without parts."""
    if not run.spec.has_parts:
        return None
    rival, options = copy.copy(run), run.settings.cluster.model_copy(update={"method": "kmeans"})
    rival.settings = run.settings.model_copy(update={"cluster": options})
    return cast(PartModel, fit_head(rival, np.arange(len(run.training.keys)), 0, device))
