"""Putting an export in place without ever destroying a file that we did not write.

CSV and word2vec files have no room for a mark, and a loaded run is read-only. So the digest of each exported file is
noted in the user's cache. A file with no note is someone else's, or was edited. If the cache is deleted, earlier
exports are refused like any other file.
"""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from vgse.errors import InputError
from vgse.files import PARTIAL, cache_folder, content_key


@contextmanager
def staged(path: Path, folder: bool) -> Iterator[Path]:
    """A temporary file name, or an empty folder, whose content moves to `path` when the block ends without error."""
    if path.exists() and not (path.is_dir() if folder else path.is_file()):
        raise InputError(f"{path}: this format is written to a {'folder' if folder else 'file'}, and that is not one.")
    final = path.resolve()
    try:
        final.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=PARTIAL, dir=final if final.is_dir() else final.parent) as scratch:
            draft = Path(scratch) / ("export" if folder else path.name)
            if folder:
                draft.mkdir()
            yield draft
            _move(draft, final)
    except OSError as error:
        raise InputError(f"{path}: cannot write the export ({error.strerror or error}).") from error


def _move(draft: Path, final: Path) -> None:
    moves = {file: final / file.name for file in sorted(draft.iterdir())} if draft.is_dir() else {draft: final}
    notes = {new: _note(new) for new in moves}
    for new, old in moves.items():
        if old.exists() and not (old.is_file() and ((note := _note(old)) == notes[new] or os.access(note, os.F_OK))):
            raise InputError(f"{old}: exists, and is not an unchanged vgse export. Remove it, or choose another path.")
    for note in notes.values():
        with suppress(OSError):  # A read-only home must not stop an export.
            note.parent.mkdir(parents=True, exist_ok=True)
            note.touch()
    for new, old in (moves if final.exists() else {draft: final}).items():
        new.replace(old)


def _note(file: Path) -> Path:
    return cache_folder() / "exports" / content_key(file)
