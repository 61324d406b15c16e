"""Adding a class to a finished run, and taking it back."""

import io
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from vgse.data.images import ImageSource, open_image
from vgse.data.names import name_key
from vgse.errors import InputError, suggestion
from vgse.files import bytes_key, whole
from vgse.pipeline import runner
from vgse.pipeline.contents import EXAMPLES, Contents
from vgse.pipeline.index import Addition
from vgse.pipeline.pictures import Images, expand
from vgse.pipeline.plan import Plan


def add_class(
    run: Path, name: str, description: str | None, examples: Images | None, module: Any = None, device: str = "auto"
) -> None:
    """Only the quick steps are redone: the slow ones never read unseen classes. Adding a name again replaces it."""
    with runner.writing(run, device) as plan:
        Contents(plan).require("validation")
        if not (name := name.strip()):
            raise InputError("The new class needs a name.")
        if taken := [other for other in plan.index.classes if name_key(other) == name_key(name)]:
            raise InputError(f"{run}: already has the class '{taken[0]}', from its data set.")
        sources = [] if examples is None else [source for _, source, _ in expand(examples)]
        files = sorted({_keep(source, plan.folder.path / EXAMPLES) for source in sources})
        _update(plan, [*_others(plan, name), Addition(name, (description or "").strip(), files)], module)


def remove_class(run: Path, name: str, module: Any = None, device: str = "auto") -> None:
    with runner.writing(run, device) as plan:
        if (others := _others(plan, name)) == plan.index.added:
            raise InputError(f"{run}: no class '{name}' was added.{suggestion(name, (one.name for one in others))}")
        _update(plan, others, module)


def _others(plan: Plan, name: str) -> list[Addition]:
    return [addition for addition in plan.index.added if name_key(addition.name) != name_key(name)]


def _update(plan: Plan, added: list[Addition], module: Any) -> None:
    runner.advance(replace(plan, index=replace(plan.index, added=added)), "evaluate", module)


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
