"""Adding a class to a finished run, and taking it back."""

import io
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from vgse.data.images import ImageSource, open_image
from vgse.data.inputs import Images, list_pictures
from vgse.data.names import name_key, near_miss
from vgse.data.unseen import MARKED_NEW
from vgse.errors import InputError, suggestion
from vgse.files import bytes_key, whole
from vgse.pipeline import runner
from vgse.pipeline.builder import build
from vgse.pipeline.plan import Plan
from vgse.store.index import EXAMPLES, Addition, Index
from vgse.store.reader import open_run


def add_class(
    run: Path, name: str, description: str | None, examples: Images | None, module: Any = None, device: str = "auto"
) -> str:
    """Add an unseen class, and give its name. Only the quick steps are redone: the slow ones read no unseen class.

    A name that was added before keeps its examples beside the new ones, and its description unless one is given.
    """
    with runner.writing(run, device) as plan:
        open_run(run).record("validation")
        index = plan.spec.index
        name = _checked_name(run, index, name.strip())
        added = {name_key(addition.name): addition for addition in index.added}
        before = added.get(name_key(name), Addition(name, "", []))
        sources = [] if examples is None else [source for _, source, _ in list_pictures(examples)]
        files = sorted({*before.examples, *(_keep(source, plan.folder.path / EXAMPLES) for source in sources)})
        added[name_key(name)] = Addition(
            name, before.description if description is None else description.strip(), files
        )
        _update(plan, list(added.values()), module)
    return name


def remove_class(run: Path, name: str, module: Any = None, device: str = "auto") -> None:
    with runner.writing(run, device) as plan:
        added = plan.spec.index.added
        if (others := [addition for addition in added if name_key(addition.name) != name_key(name)]) == added:
            raise InputError(f"{run}: no class '{name}' was added.{suggestion(name, (one.name for one in added))}")
        _update(plan, others, module)


def _checked_name(run: Path, index: Index, typed: str) -> str:
    """The name without any `(new)`. Without that mark, a name near one that the run has is refused as a slip."""
    if not (name := MARKED_NEW.sub("", typed)):
        raise InputError("The new class needs a name.")
    known = {name_key(other): other for other in [*(addition.name for addition in index.added), *index.classes]}
    if known.get(name_key(name)) in index.classes:
        raise InputError(f"{run}: already has the class '{known[name_key(name)]}', from its data set.")
    if name == typed and name_key(name) not in known and (meant := near_miss(name, known.values())):
        raise InputError(f"{run}: '{name}' is close to its class '{meant}'. If it is another, write '{name} (new)'.")
    return name


def _update(plan: Plan, added: list[Addition], module: Any) -> None:
    build(replace(plan, spec=replace(plan.spec, index=replace(plan.spec.index, added=added))), "evaluate", module)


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
