"""The run folder: its manifest, its lock, and the record that each finished step leaves."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vgse.errors import InputError
from vgse.files import PARTIAL, read_json, remove, whole, write_json
from vgse.pipeline.index import Addition, Index, Row
from vgse.settings import Settings, changed

FORMAT_VERSION = 1
MANIFEST, SETTINGS, INDEX, METRICS = "manifest.json", "settings.json", "index.json", "metrics.json"
RECORD, LOCK = "step.json", ".lock"


@dataclass(frozen=True)
class Record:
    """What a step was made from, and what came of it.

    `inputs` is a fingerprint of its settings and files. `gives` has a fingerprint for each thing that later steps may
    depend on, and `needs` has those of the earlier steps that it used. `files` lists what it wrote.
    """

    inputs: str
    needs: dict[str, str]
    gives: dict[str, str]
    summary: dict[str, Any]
    files: list[str]


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def check(self) -> None:
        """Refuse anything but a run that this release can read."""
        try:
            manifest = read_json(self.path / MANIFEST)
            version = int(manifest["format_version"]) if manifest["kind"] == "vgse-run" else None
        except (OSError, ValueError, KeyError, TypeError):
            version = None
        if version is None:
            raise InputError(f"{self.path}: not a vgse run, as it has no {MANIFEST} of ours.")
        if version > FORMAT_VERSION:
            raise InputError(
                f"{self.path}: made by a newer release of vgse (format {version}; this one reads up to "
                f"{FORMAT_VERSION}). Upgrade vgse."
            )

    def create(self) -> None:
        """Make the folder a run, unless it is one already or holds someone else's files."""
        if (self.path / MANIFEST).exists():
            return self.check()
        if self.path.is_file() or any(not entry.name.startswith(".") for entry in self.path.glob("*")):
            raise InputError(f"{self.path}: already holds files that are not a vgse run. Choose another --out.")
        return write_json(self.path / MANIFEST, {"kind": "vgse-run", "format_version": FORMAT_VERSION})

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be the run's only writer. The system frees the lock if the process dies."""
        from filelock import FileLock, Timeout

        try:
            lock = FileLock(self.path / LOCK).acquire(blocking=False)
        except Timeout:
            raise InputError(f"{self.path}: another vgse process is writing to this run. Wait for it to end.") from None
        with lock:
            for leftover in [*self.path.glob(f"{PARTIAL}*"), *self.path.glob(f"shards/*/{PARTIAL}*")]:
                remove(leftover)
            yield

    @property
    def started(self) -> bool:
        return (self.path / INDEX).exists()

    def settings(self) -> Settings:
        return changed(Settings(), self._read(SETTINGS), f"{self.path / SETTINGS}: ", [])

    def index(self) -> Index:
        stored = self._read(INDEX)
        stored["rows"] = [Row(*row) for row in stored["rows"]]
        stored["added"] = [Addition(*addition) for addition in stored["added"]]
        return Index(**stored)

    def _read(self, name: str) -> Any:
        try:
            return read_json(self.path / name)
        except (FileNotFoundError, ValueError):
            raise InputError(f"{self.path / name}: missing or damaged. Start with `vgse run DATA`.") from None

    def save(self, settings: Settings, index: Index) -> None:
        write_json(self.path / SETTINGS, settings.model_dump())
        write_json(self.path / INDEX, vars(index), indent=None)

    def record(self, step: str) -> Record | None:
        """None unless the step is finished and all of its files are there."""
        try:
            record = Record(**read_json(self.path / step / RECORD))
        except (OSError, ValueError, TypeError):
            return None
        return record if all((self.path / step / name).exists() for name in record.files) else None

    @contextmanager
    def replacing(self, step: str) -> Iterator[Path]:
        """An empty folder whose files replace the step's if the block ends well. Other files in there are kept.

        The record goes first and comes back last, so a step is never taken for finished while it is being swapped.
        """
        target = self.path / step
        with whole(self.path / f"{PARTIAL}{step}") as partial:
            partial.mkdir()
            yield partial
        made, old = self.path / f"{PARTIAL}{step}", self.record(step)
        target.mkdir(exist_ok=True)
        for name in [RECORD, *(old.files if old else [])]:
            remove(target / Path(name).name)
        for file in sorted(made.iterdir(), key=lambda file: file.name == RECORD):
            file.replace(target / file.name)
        made.rmdir()
