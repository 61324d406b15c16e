"""One module a step. Each has `build(contents, folder)`, which writes its files and returns a `Built`."""
