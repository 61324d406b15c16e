"""Name and measure the attributes, and write the atlas."""

import numpy as np

from vgse.atlas.renames import clustering_id
from vgse.atlas.report import write_report
from vgse.pipeline.job import Built, Job
from vgse.pipeline.steps.cluster import fit_head


def build(job: Job) -> Built:
    run, device = job.run, job.encoders.device
    # Stability is measured against heads from other seeds. The folds' cost nothing, but they take classes.
    other_heads = run.fold_heads or [fit_head(run, np.arange(len(run.training.keys)), turn, device) for turn in (1, 2)]
    write_report(run, other_heads, device, job.folder)
    return Built({"clustering": clustering_id(run)})
