"""Writing files whole or not at all, naming content by its hash, and the cache that runs share."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

PARTIAL = ".vgse-partial-"


def cache_folder() -> Path:
    """Where converted networks and text vectors are kept: `VGSE_CACHE`, or `~/.cache/vgse`."""
    return Path(os.environ.get("VGSE_CACHE") or Path.home() / ".cache" / "vgse")


def fingerprint(*values: Any) -> str:
    """A short hash of JSON values."""
    return bytes_key(json.dumps(values, sort_keys=True).encode())


def bytes_key(content: bytes) -> str:
    """A short hash of `content`."""
    return hashlib.sha256(content).hexdigest()[:20]


def content_key(path: Path) -> str:
    """The `bytes_key` of a file, which is never held whole."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:20]


def shareable_path(path: str, parts: int = 1) -> str:
    """A path for a file that may leave the machine. An absolute one, or one with `..`, keeps only its last `parts`."""
    is_outside = Path(path).is_absolute() or ".." in Path(path).parts
    return "/".join(Path(path).parts[1:][-parts:]) if is_outside else path


def remove(path: Path) -> None:
    """Delete a file or a folder, if it is there."""
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def whole(target: Path) -> Iterator[Path]:
    """A spare name beside `target`, for a file or a folder that takes its place if the block ends well."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f"{PARTIAL}{uuid.uuid4().hex[:8]}-{target.name}")
    try:
        yield partial
        partial.replace(target)
    finally:
        remove(partial)


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def write_json(path: Path, value: Any, indent: int | None = 1) -> None:
    with whole(path) as partial:
        partial.write_text(json.dumps(value, indent=indent) + "\n")
