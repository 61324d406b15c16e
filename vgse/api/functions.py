"""Starting and opening runs from Python."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from vgse import progress as bars
from vgse.api.run import PathLike, Run
from vgse.pipeline import runner
from vgse.settings import parse_assignments


def run(
    data: PathLike,
    out: PathLike | None = None,
    *,
    unseen: PathLike | Iterable[str] | None = None,
    unlabelled: PathLike | None = None,
    reuse: PathLike | None = None,
    until: str = "report",
    knowledge: PathLike | Sequence[PathLike] | None = None,
    config: PathLike | Sequence[PathLike] = (),
    set: Mapping[str, Any] | str | Sequence[str] = (),
    seed: int | None = None,
    device: str | None = None,
    backbone: Any = None,
    class_column: str | None = None,
    split_column: str | None = None,
    group_column: str | None = None,
    objects: PathLike | None = None,
    discard: bool = False,
    progress: bool = True,
) -> Run:
    """Run the stages on `data`, as `vgse run` does, redoing only what is stale.

    Args:
        data: A folder of class folders, a flat folder, a CSV of `path,class`, or a benchmark.
        out: The run folder. Default: `artifacts/<name>`.
        unseen: The unseen classes' names, or a file that lists them.
        unlabelled: A folder of unlabelled images to learn from, which makes the run transductive.
        reuse: Another run, whose features are used where they match.
        until: The last stage to run.
        knowledge: One knowledge source or several.
        config: One recipe or several.
        set: Settings, as `{"cluster.attributes": 100}` or `["cluster.attributes=100"]`.
        seed: The seed of every stage but the split.
        device: "auto", "cpu", "cuda" or "cuda:N".
        backbone: A name or a weights file, or a torch module from RGB batches in [0, 1] to feature maps.
        class_column: The column of a table of paths that holds the classes, or "1" or "2" for a level of folders.
        split_column: The column that says train or test, or "none".
        group_column: The column whose values each stay on one side of the split, or "none".
        objects: A table of boxes or a folder of masks, or "none" where the whole picture counts. Default: "auto".
        discard: Allows a rerun to train on unseen classes, to drop added ones, or to replace patches with parts.
        progress: Whether to show what was understood of the data, and progress bars.
    """
    flags = dict(set) if isinstance(set, Mapping) else parse_assignments(_listed(set))
    module = None if isinstance(backbone, str | os.PathLike | None) else backbone
    if module is not None:
        from vgse.encoders.trunks import module_name

        backbone = module_name(module)
    named = {
        "knowledge": knowledge and _listed(knowledge),
        "seed": seed,
        "device": device,
        "extract.backbone": backbone,
        **runner.data_flags(class_column, split_column, group_column, objects),
    }
    options = runner.Options.of(_listed(config), flags, module, **named)
    with bars.showing(progress):
        path = runner.start(
            Path(data),
            Path(out) if out else None,
            options,
            unseen=Path(unseen) if isinstance(unseen, str | os.PathLike) else unseen,
            unlabelled=Path(unlabelled) if unlabelled else None,
            reuse=Path(reuse) if reuse else None,
            until=until,
            discard=discard,
        )
    return Run(path, module, device or "auto")


def demo(out: PathLike = runner.DEMO_RUN, **options: Any) -> Run:
    """Draw birds with planted attributes inside `out`, and run on it. Takes the options of `run`."""
    return run(**runner.prepare_demo(Path(out), _listed(options.pop("config", ()))) | options)


def load(path: PathLike, *, backbone: Any = None, device: str = "auto") -> Run:
    """Open a run for reading. It takes no lock, and is safe to use from several threads.

    A run that was made with your own torch module needs it again as `backbone`, to look at new images.
    """
    return Run(Path(path), backbone, device)


def _listed(value: PathLike | Sequence[PathLike]) -> list[str]:
    return [os.fspath(value)] if isinstance(value, str | os.PathLike) else [os.fspath(item) for item in value]
