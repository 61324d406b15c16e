"""The run folder: its manifest and lock, consistent reading, and the switch from one state to the next.

A writer builds steps in `.draft/`, which readers ignore. To switch, it lists the files to move in `.draft/switch.json`
and then moves them. From the moment that list exists, readers look for its files in the draft first, and any later
writer finishes the moves. So readers get the old run or the new one, even after a kill halfway.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from vgse.data.layouts.listing import ImageRecord
from vgse.errors import InputError
from vgse.files import PARTIAL, read_json, remove, whole, write_json
from vgse.settings import Settings, changed
from vgse.store.index import Addition, Index
from vgse.store.migrations import FORMAT_VERSION, migrate_index, migrate_record, migrate_settings
from vgse.store.records import METRICS, RECORD, Record
from vgse.store.spec import RunSpec

MANIFEST, SETTINGS, INDEX = "manifest.json", "settings.json", "index.json"
SHARDS, DRAFT, SWITCH, LOCK = "shards", ".draft", "switch.json", ".lock"
KEY_LENGTH = 20


@dataclass(frozen=True)
class Snapshot:
    """A run at one moment. `records` has the steps whose files are all there, and `files` those files' bytes."""

    spec: RunSpec
    records: dict[str, Record]
    files: dict[str, bytes]


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path, self.draft = path.absolute(), path.absolute() / DRAFT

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
        return _write_manifest(self.path)

    @property
    def started(self) -> bool:
        return (self.draft / SWITCH).exists() or (self.path / INDEX).exists()

    def snapshot(self, suffixes: tuple[str, ...] = ()) -> Snapshot:
        """Read the run, without a lock. If a writer switches it meanwhile, it is read again.

        Of the steps' files, those with one of `suffixes` are read, and the others count as empty.
        """
        self.check()
        while True:
            texts = self._descriptions()
            spec = self._spec(texts)
            moving, records, files = _listed(texts[SWITCH]), {}, {}
            for step in (name.partition("/")[0] for name in texts if name.endswith(RECORD)):
                with suppress(OSError, ValueError, TypeError, KeyError):  # A damaged step counts as missing.
                    record = self._record(step, texts, spec)
                    for name in (f"{step}/{file}" for file in record.files):
                        files[name] = self._read(name, moving, -1 if name.endswith(suffixes) else 0)
                    records[step] = record
            if self._descriptions() == texts:
                return Snapshot(spec, records, files)

    def _descriptions(self) -> dict[str, bytes]:
        """The bytes of the files that describe the run. They are empty for a missing file."""
        texts = dict.fromkeys([SWITCH, SETTINGS, INDEX], b"")
        with suppress(FileNotFoundError):
            texts[SWITCH] = (self.draft / SWITCH).read_bytes()
        moving = _listed(texts[SWITCH])
        records = [f"{file.parent.name}/{RECORD}" for file in self.path.glob(f"[!.]*/{RECORD}")]
        for name in [SETTINGS, INDEX, *records, *(name for name in moving if name.endswith(RECORD))]:
            with suppress(FileNotFoundError):
                texts[name] = self._read(name, moving)
        return texts

    def _read(self, name: str, moving: Sequence[str], size: int = -1) -> bytes:
        if name in moving:
            with suppress(FileNotFoundError), (self.draft / name).open("rb") as file:
                return file.read(size)
        with (self.path / name).open("rb") as file:
            return file.read(size)

    def _spec(self, texts: Mapping[str, bytes]) -> RunSpec:
        def parsed(name: str) -> Any:
            try:
                return json.loads(texts[name])
            except ValueError:
                raise InputError(f"{self.path / name}: missing or damaged. Start with `vgse run DATA`.") from None

        settings = changed(Settings(), migrate_settings(parsed(SETTINGS)), f"{self.path / SETTINGS}: ", [])
        stored = migrate_index(parsed(INDEX))
        stored["images"] = [ImageRecord(*image) for image in stored["images"]]
        stored["added"] = [Addition(*addition) for addition in stored["added"]]
        return RunSpec(settings, Index(**stored))

    def _record(self, step: str, texts: Mapping[str, bytes], spec: RunSpec) -> Record:
        def stored(name: str) -> Any:
            return json.loads(texts[f"{name}/{RECORD}"])

        return migrate_record(step, stored, lambda: self.unstored(spec.region_shards, spec.index))

    def unstored(self, shards: str, index: Index) -> set[str]:
        """The content keys of the images that the folder `shards` lacks."""
        keys = {key for _, key in index.keyed_images if key}
        for file in (self.path / SHARDS / shards).glob("[!.]*/keys.npy"):
            # Read without NumPy, which `status` does not wait for: after the header's line come the keys, in UTF-32.
            text = file.read_bytes().partition(b" \n")[2].decode("utf-32-le")
            keys.difference_update(text[start : start + KEY_LENGTH] for start in range(0, len(text), KEY_LENGTH))
        return keys

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be the run's only writer, and tidy up after one that died. The system frees the lock with the process."""
        from filelock import FileLock, Timeout

        try:
            lock = FileLock(self.path / LOCK).acquire(blocking=False)
        except Timeout:
            raise InputError(f"{self.path}: another vgse process is writing to this run. Wait for it to end.") from None
        with lock:
            for place in ("", f"{DRAFT}/", f"{SHARDS}/*/"):
                for leftover in list(self.path.glob(f"{place}{PARTIAL}*")):
                    remove(leftover)
            self._finish_switch()
            yield

    @contextmanager
    def drafting(self, step: str) -> Iterator[Path]:
        """An empty folder, which becomes the step's draft if the block ends well."""
        remove(self.draft / step)
        with whole(self.draft / step) as partial:
            partial.mkdir()
            yield partial

    def drafted(self, step: str) -> Record | None:
        """The record of a step that an earlier try finished but never switched to."""
        try:
            record = Record(**read_json(self.draft / step / RECORD))
        except (OSError, ValueError, TypeError):
            return None
        is_whole = all((self.draft / step / name).exists() for name in record.files)
        return record if is_whole and record.format == FORMAT_VERSION else None

    def switch(self, spec: RunSpec, drafts: Mapping[str, Record], metrics: bytes | None) -> None:
        """Make `spec`, the drafted steps and `metrics.json` the run's own, all at once. Users' files are kept."""
        _write_manifest(self.draft)
        write_json(self.draft / SETTINGS, spec.settings.model_dump())
        write_json(self.draft / INDEX, {one.name: getattr(spec.index, one.name) for one in fields(Index)}, indent=None)
        move = [MANIFEST, SETTINGS, INDEX, *(f"{s}/{name}" for s in drafts for name in [*drafts[s].files, RECORD])]
        if metrics:
            (self.draft / METRICS).write_bytes(metrics)
            move.append(METRICS)
        old = {METRICS}
        for step in drafts:
            with suppress(OSError, ValueError, KeyError, TypeError):
                old |= {f"{step}/{Path(name).name}" for name in read_json(self.path / step / RECORD)["files"]}
        write_json(self.draft / SWITCH, {"move": move, "remove": sorted(old.difference(move))})
        self._finish_switch()

    def _finish_switch(self) -> None:
        if not (self.draft / SWITCH).exists():
            return
        switch = read_json(self.draft / SWITCH)
        # Only names inside the run are touched, even if the list came with a run from someone else.
        move, obsolete = ([name for name in switch[key] if _is_inside(name)] for key in ("move", "remove"))
        for name in obsolete:
            (self.path / name).unlink(missing_ok=True)
        for name in (name for name in move if (self.draft / name).exists()):
            (self.path / name).parent.mkdir(exist_ok=True)
            (self.draft / name).replace(self.path / name)
        (self.draft / SWITCH).unlink()
        for folder in [*self.draft.iterdir(), self.draft]:
            with suppress(OSError):  # A folder that is not empty holds a step for a later try.
                folder.rmdir()


def write_record(folder: Path, record: Record) -> None:
    write_json(folder / RECORD, asdict(record))


def _write_manifest(folder: Path) -> None:
    write_json(folder / MANIFEST, {"kind": "vgse-run", "format_version": FORMAT_VERSION})


def _listed(switch: bytes) -> list[str]:
    return json.loads(switch)["move"] if switch else []


def _is_inside(name: str) -> bool:
    return not Path(name).is_absolute() and ".." not in Path(name).parts
