"""Arrays stored by key in append-only shards."""

import os
import shutil
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from vgse.arrays import Array
from vgse.errors import InputError
from vgse.files import PARTIAL, fingerprint, whole


class Shards:
    """A folder of shards. Each is a folder with `keys.npy` and one `.npy` a column, and appears whole or not at all.

    `remedy` tells the user what to do about a key that is missing.
    """

    def __init__(self, folder: Path, remedy: str = "") -> None:
        self.folder, self._remedy = folder, remedy
        self._places: dict[str, tuple[Path, int]] = {}
        for keys in sorted(folder.glob("*/keys.npy")):
            if not keys.parent.name.startswith(PARTIAL):
                self._register(keys.parent, np.load(keys).tolist())

    def __contains__(self, key: str) -> bool:
        return key in self._places

    def add(self, keys: Sequence[str], **columns: Array) -> None:
        shard = self.folder / fingerprint(keys)
        if not shard.exists():
            with whole(shard) as partial:
                partial.mkdir()
                for name, values in {"keys": np.array(keys), **columns}.items():
                    np.save(partial / f"{name}.npy", values)
        self._register(shard, keys)

    def read(self, column: str, keys: Iterable[str]) -> Array:
        """A column's rows for one or more `keys`, in their order. Shards are memory-mapped one at a time."""
        by_shard: dict[Path, list[tuple[int, int]]] = defaultdict(list)
        for position, key in enumerate(keys):
            if key not in self:
                raise InputError(f"{self.folder}: shards are missing. {self._remedy}")
            shard, row = self._places[key]
            by_shard[shard].append((position, row))
        result = np.empty(0)
        for shard, pairs in by_shard.items():
            stored = np.load(shard / f"{column}.npy", mmap_mode="r")
            if not result.size:
                result = np.empty((sum(map(len, by_shard.values())), *stored.shape[1:]), stored.dtype)
            positions, rows = np.transpose(pairs)
            result[positions] = stored[rows]
        return result

    def adopt(self, other: "Shards", keys: Iterable[str]) -> None:
        """Take in the shards of `other` that hold any of `keys` that are missing here, as hard links where possible."""
        for shard in sorted({other._places[key][0] for key in keys if key in other and key not in self}):
            with whole(self.folder / shard.name) as partial:
                shutil.copytree(shard, partial, copy_function=_link_or_copy)
            self._register(self.folder / shard.name, np.load(shard / "keys.npy").tolist())

    def _register(self, shard: Path, keys: Sequence[str]) -> None:
        self._places.update((key, (shard, row)) for row, key in enumerate(keys))


def _link_or_copy(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)
