"""Finding a pretrained model's files, and making sure that they hold the weights that a run was made with.

A revision is the content key of the weights, then `@` and the commit if they came from Hugging Face. The key decides
whether weights are the right ones, so a copy placed by hand serves too. The commit says where to fetch them again.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from vgse.encoders.hub import WEIGHTS, Unavailable, snapshot
from vgse.encoders.spec import BackboneSpec
from vgse.errors import InputError
from vgse.files import cache_folder, content_key, fingerprint, read_json, write_json


def model_revision(name: str) -> str:
    """The revision that a backbone's or text encoder's name stands for now. The model is fetched if need be.

    A user's module has the empty revision, as its name is a hash already. The answer is remembered until one of the
    files behind it changes, so asking again imports neither torch nor huggingface_hub.
    """
    spec = BackboneSpec(name)
    if spec.is_module or spec.is_file:
        return "" if spec.is_module else weights_key(Path(name))
    hub_caches = [os.environ.get(variable) for variable in ("HF_HOME", "HF_HUB_CACHE")]
    note = cache_folder() / "revisions" / f"{fingerprint(name, hub_caches)}.json"
    if note.is_file():
        known = read_json(note)
        if all(_stamp(Path(path)) == stamp for path, stamp in known["files"].items()):
            return known["revision"]

    repository = _repository(name)
    folder, local = model_folder(repository), _local_folders(repository)
    revision = weights_key(folder / WEIGHTS)
    files = [place / WEIGHTS for place in (folder, Path(name), *local)]
    if folder not in local:
        revision += f"@{folder.name}"
        files.append(folder.parents[1] / "refs" / "main")
    write_json(note, {"revision": revision, "files": {str(path): _stamp(path) for path in files}})
    return revision


def model_folder(name: str, revision: str = "", *, download: bool = True) -> Path:
    """The folder that holds a model's weights and configuration. An empty `revision` takes whichever is there.

    `name` is a folder, or a Hugging Face name. A copy placed by hand under the cache's `models/` comes first.
    """
    own, by_hand = _local_folders(name)
    if (own / WEIGHTS).is_file():
        check_revision(own / WEIGHTS, revision)
        return own
    if (by_hand / WEIGHTS).is_file() and _has_revision(by_hand / WEIGHTS, revision):
        return by_hand
    if own.is_absolute() or (own / "config.json").is_file():
        raise InputError(f"{name}: no {WEIGHTS} there. A model's folder needs its weights in that one file.")

    commit, causes = revision.partition("@")[2], []
    for wanted in dict.fromkeys([commit, ""]):  # A later commit serves if it left the weights alone.
        try:
            folder = snapshot(name, wanted, download=download)
        except Unavailable as error:
            causes.append(str(error))
        else:
            if _has_revision(folder / WEIGHTS, revision):
                return folder
            causes.append("Hugging Face has other weights under that name")
    what = f"the weights that this run was made with (revision {revision})" if revision else "this model"
    source = f"https://huggingface.co/{name}" + (f"/tree/{commit}" if commit else "")
    raise InputError(
        f"{name}: cannot get {what}: {causes[0]}. Check the name, or put {WEIGHTS} and the small files of {source} "
        f"in {by_hand}"
    )


def check_revision(weights: Path, revision: str) -> None:
    """Refuse a weights file that is not that of `revision`."""
    if not _has_revision(weights, revision):
        raise InputError(f"{weights}: not the weights that this run was made with. Put those back, or make a new run.")


def weights_key(weights: Path) -> str:
    """The content key of a weights file, which is read only once for as long as it stays unchanged."""
    if not weights.is_file():
        raise InputError(f"{weights}: no such weights file.")
    note = cache_folder() / "revisions" / f"{fingerprint(str(weights.resolve()), _stamp(weights))}.json"
    if not note.is_file():
        write_json(note, content_key(weights))
    return read_json(note)


def _has_revision(weights: Path, revision: str) -> bool:
    return not revision or weights_key(weights) == revision.partition("@")[0]


def _local_folders(name: str) -> tuple[Path, Path]:
    """The name as a folder, and the place for a copy made by hand."""
    return Path(name), cache_folder() / "models" / name


def _stamp(path: Path) -> list[int] | None:
    """Numbers that change when a file is written or replaced. None if there is no such file."""
    if not path.is_file():
        return None
    status = path.stat()
    return [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def _repository(name: str) -> str:
    """The Hugging Face name of one of timm's models. Any other name is returned as it is."""
    if BackboneSpec(name).is_image_text or (Path(name) / WEIGHTS).is_file():
        return name
    config = timm_config(name.removeprefix("timm/"))
    return config.hf_hub_id if config and config.hf_hub_id else name


def timm_config(name: str) -> Any:
    """timm's description of a model's pretrained weights, or None if it has no such model or tag."""
    import timm

    try:
        return timm.get_pretrained_cfg(name)
    except RuntimeError:
        return None


@contextmanager
def loading(folder: Path) -> Iterator[None]:
    """Around loading from `folder` with transformers: it prints nothing, and a failure is an `InputError`."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # Missing, cut and mismatched files each fail in their own way.
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"{folder}: cannot load this model: {cause}") from error


def load_transformer(folder: Path, **options: Any) -> Any:
    """The Hugging Face model in `folder`, in float32, without running any code that came with it.

    Float32 weights are memory-mapped, so a tower or a word that is never used takes no memory.
    """
    import transformers

    with loading(folder):
        model, report = transformers.AutoModel.from_pretrained(
            folder, use_safetensors=True, trust_remote_code=False, dtype="float32", output_loading_info=True, **options
        )
    if missing := sorted(report["missing_keys"]):  # They would be left random.
        raise InputError(f"{folder}: {WEIGHTS} lacks {len(missing)} of the model's weights, such as {missing[0]}.")
    return model.eval()
