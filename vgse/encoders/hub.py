"""Fetching a model's files from Hugging Face, or from its cache on this machine."""

from contextlib import suppress
from pathlib import Path

WEIGHTS = "model.safetensors"
# Never code or pickles. A sentence encoder keeps its later layers in numbered folders.
_WANTED = [WEIGHTS, f"[0-9]_*/{WEIGHTS}", "*.json", "*.model", "*.txt"]


class Unavailable(Exception):
    """The model's files cannot be had. The message is the cause, as a clause."""


def snapshot(repository: str, commit: str = "", *, download: bool = True) -> Path:
    """The cached folder of a repository at `commit`, or at its main branch, with any missing files fetched.

    The network is not used if the cache has the repository's list of files, and every wanted file on it.
    """
    import huggingface_hub

    def fetch(offline: bool) -> Path:
        options = {"revision": commit or None, "allow_patterns": _WANTED, "local_files_only": offline}
        return Path(huggingface_hub.snapshot_download(repository, **options))

    def listed() -> set[str]:
        with suppress(huggingface_hub.errors.CachedRepoTreeNotFoundError, ValueError):
            return {file.path for file in huggingface_hub.get_cached_repo_tree(repository, revision=commit or None)}
        return set()

    folder, cause = None, "it is not cached"
    with suppress(OSError, ValueError):
        folder = fetch(offline=True)
    if download and not (folder and listed()):  # Another program may have cached only the files that it needed.
        try:
            folder = fetch(offline=False)
        except Exception as error:  # The HTTP client's errors, such as a proxy's refusal, share no base with the hub's.
            cause = _download_failure(error)
    if (files := listed()) and WEIGHTS not in files:
        raise Unavailable(f"its repository has no {WEIGHTS}, the only form of weights that is loaded from there")
    if not (folder and (folder / WEIGHTS).is_file()):
        raise Unavailable(cause)
    return folder


def _download_failure(error: BaseException) -> str:
    """Why a download failed, from the last error in the chain that is not the hub's "not in the cache"."""
    from huggingface_hub import errors

    while isinstance(error, errors.LocalEntryNotFoundError) and error.__cause__:
        error = error.__cause__
    detail = str(error).strip().partition("\n")[0]
    return f"it is not wholly cached, and the download failed ({type(error).__name__}: {detail})"
