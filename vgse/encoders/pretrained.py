"""Finding pretrained models: in the cache, or on Hugging Face."""

from pathlib import Path
from typing import Any

from vgse.errors import InputError
from vgse.files import cache_folder

WEIGHTS = "model.safetensors"


def model_folder(name: str, *, download: bool = True) -> Path:
    """The folder that holds a model's weights and configuration. Only safetensors are fetched, never code or pickles.

    `name` is a folder, or a Hugging Face name. A copy placed by hand under the cache's `models/` comes first.
    """
    by_hand = cache_folder() / "models" / name
    for folder in (Path(name), by_hand):
        if (folder / WEIGHTS).is_file():
            return folder

    from huggingface_hub import snapshot_download

    cause = f"it has no {WEIGHTS}"
    for offline in (True, False) if download else (True,):
        try:
            wanted = [WEIGHTS, "*.json", "*.model", "*.txt"]
            folder = Path(snapshot_download(name, allow_patterns=wanted, local_files_only=offline))
        except (OSError, ValueError) as error:
            cause = type(error).__name__
        else:
            if (folder / WEIGHTS).is_file():
                return folder
    raise InputError(
        f"{name}: this model is not cached, and could not be downloaded ({cause}). Check the name, or fetch {WEIGHTS} "
        f"and the small files beside it from https://huggingface.co/{name} and put them in {by_hand}"
    )


def load_transformer(folder: Path, **options: Any) -> Any:
    """The Hugging Face model in `folder`, in float32, without running any code that came with it."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        return transformers.AutoModel.from_pretrained(
            folder, use_safetensors=True, trust_remote_code=False, dtype="float32", **options
        ).eval()
    except (OSError, ValueError) as error:
        raise InputError(f"{folder}: cannot load this model: {str(error).splitlines()[0]}") from error
