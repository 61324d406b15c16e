"""What a step's `build` takes, and what it gives back."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from vgse.store.encoders import RunEncoders
from vgse.store.reader import StoredRun


@dataclass(frozen=True)
class Job:
    """`run` reads only what the step declares. The step writes its files into the empty `folder`.

    `reuse` is another run to take shards from.
    """

    run: StoredRun
    encoders: RunEncoders
    folder: Path
    reuse: Path | None = None


@dataclass(frozen=True)
class Built:
    """The fields of the step's `Record` that only the step knows. `gives` has a fingerprint for each of its parts."""

    summary: dict[str, Any] = field(default_factory=dict)
    gives: dict[str, str] = field(default_factory=dict)
    unreadable: list[str] = field(default_factory=list)
