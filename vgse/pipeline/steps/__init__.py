"""One module a step. Each has `build(job)`, which writes its files into `job.folder` and returns a `Built`."""
