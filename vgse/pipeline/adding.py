"""Adding a class to a finished run."""

import io
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from vgse.data.images import ImageSource, open_image
from vgse.data.names import name_key
from vgse.errors import InputError
from vgse.files import bytes_key, whole
from vgse.pipeline import runner
from vgse.pipeline.contents import EXAMPLES, Contents
from vgse.pipeline.folder import RunFolder
from vgse.pipeline.index import Addition
from vgse.pipeline.pictures import Images, expand
from vgse.pipeline.plan import Plan


def add_class(run: Path, name: str, description: str | None, examples: Images | None, module: Any = None) -> Plan:
    """Only the quick steps are redone: the slow ones never read unseen classes. Adding a name again replaces it."""
    folder = RunFolder(run.absolute())
    folder.check()
    with folder.locked():
        plan = runner.open_plan(run)
        Contents(plan).require("validation")
        if not (name := name.strip()):
            raise InputError("The new class needs a name.")
        if taken := [other for other in plan.index.classes if name_key(other) == name_key(name)]:
            raise InputError(f"{run}: already has the class '{taken[0]}', from its data set.")
        sources = [] if examples is None else [source for _, source, _ in expand(examples)]
        files = sorted({_keep(source, folder.path / EXAMPLES) for source in sources})
        others = [addition for addition in plan.index.added if name_key(addition.name) != name_key(name)]
        added = [*others, Addition(name, (description or "").strip(), files)]
        return runner.advance(replace(plan, index=replace(plan.index, added=added)), "evaluate", module)


def _keep(source: ImageSource, folder: Path) -> str:
    """Copy an example into the run, so that the class outlives the user's folder, and give its file name."""
    picture = open_image(source)
    if isinstance(source, str | os.PathLike):
        content, suffix = Path(source).read_bytes(), Path(source).suffix.lower()
    else:
        picture.save(encoded := io.BytesIO(), "PNG")
        content, suffix = encoded.getvalue(), ".png"
    name = bytes_key(content) + suffix
    with whole(folder / name) as partial:
        partial.write_bytes(content)
    return name
