"""A stored run, as the Python API shows it."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from vgse.arrays import Array, softmax
from vgse.data.names import name_key
from vgse.data.tables.lists import read_names
from vgse.errors import InputError, suggestion
from vgse.files import read_json
from vgse.pipeline import runner
from vgse.pipeline.contents import Contents
from vgse.pipeline.folder import METRICS
from vgse.pipeline.pictures import Images, look_at
from vgse.pipeline.results import attribute_columns

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Regions:
    """A picture's regions. `mask` is a small square map of region numbers, which stretches over the whole picture.

    `assignments` is (regions, attributes), and each row sums to 1.
    """

    path: str
    mask: Array
    assignments: Array


class Run:
    """Images are paths, folders, bytes, PIL images or uint8 RGB arrays: one, or several."""

    def __init__(self, path: Path, module: Any = None, device: str = "auto") -> None:
        self.path, self._module, self._device = path.absolute(), module, device
        self._open()

    def _open(self) -> None:
        """Read the learned parts now, so that a writer which comes later cannot mix its own in."""
        contents = Contents(runner.open_plan(self.path, self._device), self._module)
        with suppress(InputError):  # A run need not be finished; asking for a missing part says so.
            _ = contents.head, contents.knowledge, contents.classes, contents.scorer, contents.gate
        self._contents = contents

    def __repr__(self) -> str:
        seen = self._contents.seen
        return f"<vgse.Run {self.path}: {seen.sum()} seen and {(~seen).sum()} unseen classes>"

    @property
    def settings(self) -> dict[str, Any]:
        return self._contents.plan.folder.settings().model_dump()

    @property
    def metrics(self) -> dict[str, Any]:
        """The contents of `metrics.json`."""
        self._contents.require("evaluate")
        return read_json(self.path / "evaluate" / METRICS)

    @property
    def seen(self) -> pd.Series:
        """Whether each class is seen."""
        return self._by_class(self._contents.seen[:, None], ["seen"])["seen"]

    @property
    def class_embeddings(self) -> pd.DataFrame:
        """Classes by dimensions, with unit rows."""
        embeddings = self._contents.classes.embeddings
        return self._by_class(embeddings, [f"e{number}" for number in range(embeddings.shape[1])])

    @property
    def profiles(self) -> pd.DataFrame:
        """Classes by attributes: a seen class's mean assignment, and an unseen class's predicted one."""
        profiles = self._contents.classes.profiles
        return self._by_class(profiles, attribute_columns(profiles.shape[1]))

    @property
    def relations(self) -> pd.DataFrame:
        """Unseen classes by seen classes: the mix that each unseen class was built from. Rows sum to 1."""
        contents = self._contents
        return self._by_class(contents.classes.mix, np.array(contents.names)[contents.seen].tolist())[~self.seen]

    def _by_class(self, rows: Array, columns: list[str]) -> pd.DataFrame:
        names = pd.Index(self._contents.names, name="class")
        return pd.DataFrame(rows, names, columns).iloc[self._contents.class_order]

    def predict(self, images: Images, top: int = 5, classes: PathLike | Iterable[str] | None = None) -> pd.DataFrame:
        """Rows of path, rank, class, probability, seen and accepted, best first for each picture.

        `classes`, as names or a file of them, limits the candidates. `accepted` is false for a picture that is unlike
        all of the run's classes.
        """
        if top < 1:
            raise InputError(f"top={top}: must be at least 1.")
        contents, candidates = self._contents, self._candidates(classes)
        scorer, gate, rows = contents.scorer, contents.gate, []
        for path, picture in look_at(contents, images):
            features = picture.image[None].astype(np.float32)
            chances, accepted = softmax(scorer.logits(features)[0, candidates]), bool(gate.accepts(features)[0])
            for rank, best in enumerate(np.argsort(-chances, kind="stable")[:top], start=1):
                label = candidates[best]
                rows.append(
                    (path, rank, contents.names[label], float(chances[best]), bool(contents.seen[label]), accepted)
                )
        return pd.DataFrame(rows, columns=["path", "rank", "class", "probability", "seen", "accepted"])

    def _candidates(self, classes: PathLike | Iterable[str] | None) -> Array:
        names = self._contents.names
        if classes is None:
            return np.arange(len(names))
        is_file = isinstance(classes, str | os.PathLike)
        listed = (
            read_names(Path(classes), names)
            if isinstance(classes, str | os.PathLike)
            else [str(name) for name in classes]
        )
        where, labels = classes if is_file else "classes", {name_key(name): label for label, name in enumerate(names)}
        if unknown := [name for name in listed if name_key(name) not in labels]:
            raise InputError(f"{where}: the run has no class '{unknown[0]}'.{suggestion(unknown[0], names)}")
        if not listed:
            raise InputError(f"{where}: names no class.")
        return np.unique([labels[name_key(name)] for name in listed])

    def regions(self, images: Images) -> list[Regions]:
        """Each picture's regions, and their assignments to the attributes."""
        head = self._contents.head
        return [
            Regions(path, found.mask, head.assign(found.regions)) for path, found in look_at(self._contents, images)
        ]

    def attributes(self, images: Images) -> pd.DataFrame:
        """Images by attributes: each picture's mean assignment."""
        head = self._contents.head
        paths, rows = zip(
            *((path, head.assign(found.regions).mean(axis=0)) for path, found in look_at(self._contents, images)),
            strict=True,
        )
        return pd.DataFrame(np.array(rows), pd.Index(paths, name="path"), attribute_columns(len(head.centres)))

    def evaluate(self, data: PathLike) -> dict[str, Any]:
        """The metrics on another labelled set. The run is not changed."""
        from vgse.pipeline.elsewhere import evaluate_on

        return evaluate_on(self._contents, Path(data))

    def export(self, to: PathLike, format: str | None = None) -> str:
        """Write the class embeddings as npz, csv, word2vec, safetensors or xlsa17, and say what was written."""
        from vgse.pipeline.export import export_run

        return export_run(self._contents, Path(to), format)

    def add(self, name: str, description: str | None = None, examples: Images | None = None) -> None:
        """Add an unseen class to the run, from its name and any description or example pictures."""
        from vgse.pipeline.adding import add_class

        add_class(self.path, name, description, examples, self._module, self._device)
        self._open()

    def remove(self, name: str) -> None:
        """Take back a class that `add` added."""
        from vgse.pipeline.adding import remove_class

        remove_class(self.path, name, self._module, self._device)
        self._open()

    def explain(self, images: Images, to: PathLike, classes: PathLike | Iterable[str] | None = None) -> pd.DataFrame:
        """Draw the regions and attributes behind each picture's prediction into the folder `to`.

        Gives a row for each region drawn. Its `support` is its part in the class's log-odds, found by covering regions.
        """
        from vgse.pipeline.explaining import write_explanations

        return write_explanations(self._contents, images, Path(to), self._candidates(classes))

    @property
    def attribute_table(self) -> pd.DataFrame:
        """Each attribute's name and quality, in the order of the atlas."""
        from vgse.pipeline.findings import ATTRIBUTES, read_findings

        return read_findings(self._contents, ATTRIBUTES).sort_values("rank")

    def odd_patch_test(self) -> pd.DataFrame:
        """How often another model finds an intruder among an attribute's patches, and sharing, beside k-means."""
        from vgse.pipeline.judging import compare_with_kmeans

        return compare_with_kmeans(self._contents)

    def plot_patches(self, colour: str = "attribute") -> "Figure":
        """The t-SNE map of patches, coloured by "attribute" or by "class"."""
        from vgse.pipeline.plotting import plot_patches

        return plot_patches(self._contents, colour)

    def plot_attributes(self, top: int = 12) -> "Figure":
        """Typical patches of the atlas's first attributes."""
        from vgse.pipeline.plotting import plot_attributes

        return plot_attributes(self._contents, top)

    def plot_relations(self) -> "Figure":
        """`relations` as a heat map: up to 50 unseen classes, by the 50 seen classes that weigh most."""
        from vgse.pipeline.plotting import plot_relations

        return plot_relations(self._contents, self.relations)
