"""A stored run, as the Python API shows it."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from vgse.arrays import Array, softmax
from vgse.data.inputs import Images
from vgse.data.names import name_key
from vgse.data.tables.lists import read_names
from vgse.errors import InputError, suggestion
from vgse.parallel import one_blas_thread
from vgse.regions.masks import in_whole_picture
from vgse.settings import Settings, resolve
from vgse.store.encoders import RunEncoders
from vgse.store.reader import open_run
from vgse.store.types import attribute_columns

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Regions:
    """A picture's regions. `mask` is a small map of region numbers, which stretches over the whole picture.

    `assignments` is (regions, attributes), and each row sums to 1, or to 0 for a region that is not on the object.
    """

    path: str
    mask: Array
    assignments: Array


class Run:
    """A run as it was when it was opened, whatever another process does to it later.

    Images are paths, folders, bytes, PIL images or uint8 RGB arrays: one, or several.
    """

    def __init__(self, path: Path, module: Any = None, device: str = "auto") -> None:
        self.path, self._module, self._device = (
            path.absolute(),
            module,
            resolve(Settings(), [], {"device": device}).device,
        )
        self._open()

    def _open(self) -> None:
        self._run = open_run(self.path)
        self._encoders = RunEncoders(self._run.spec, self._device, self._module)

    def __repr__(self) -> str:
        seen = self._run.seen
        return f"<vgse.Run {self.path}: {seen.sum()} seen and {(~seen).sum()} unseen classes>"

    @property
    def settings(self) -> dict[str, Any]:
        return self._run.settings.model_dump()

    @property
    def metrics(self) -> dict[str, Any]:
        """The contents of `metrics.json`."""
        return self._run.metrics

    @property
    def seen(self) -> pd.Series:
        """Whether each class is seen."""
        return self._by_class(self._run.seen[:, None], ["seen"])["seen"]

    @property
    def class_embeddings(self) -> pd.DataFrame:
        """Classes by dimensions, with unit rows."""
        embeddings = self._run.classes.embeddings
        return self._by_class(embeddings, [f"e{number}" for number in range(embeddings.shape[1])])

    @property
    def profiles(self) -> pd.DataFrame:
        """Classes by attributes: a seen class's mean assignment, and an unseen class's predicted one."""
        profiles = self._run.classes.profiles
        return self._by_class(profiles, attribute_columns(profiles.shape[1]))

    @property
    def relations(self) -> pd.DataFrame:
        """Unseen classes by seen classes: the mix that each unseen class was built from. Rows sum to 1."""
        run = self._run
        return self._by_class(run.classes.mix, np.array(run.names)[run.seen].tolist())[~self.seen]

    def _by_class(self, rows: Array, columns: list[str]) -> pd.DataFrame:
        names = pd.Index(self._run.names, name="class")
        return pd.DataFrame(rows, names, columns).iloc[self._run.class_order]

    @one_blas_thread()
    def predict(self, images: Images, top: int = 5, classes: PathLike | Iterable[str] | None = None) -> pd.DataFrame:
        """Rows of path, rank, class, probability, seen and accepted, best first for each picture.

        `classes`, as names or a file of them, limits the candidates. `accepted` is false for a picture that is unlike
        all of the run's classes.
        """
        if top < 1:
            raise InputError(f"top={top}: must be at least 1.")
        run, candidates = self._run, self._candidates(classes)
        scorer, gate, rows = run.scorer, run.gate, []
        for path, picture in self._encoders.look_at(images):
            features = run.classifier_row(picture)[None]
            chances, accepted = softmax(scorer.logits(features)[0, candidates]), bool(gate.accepts(features)[0])
            for rank, best in enumerate(np.argsort(-chances, kind="stable")[:top], start=1):
                label = candidates[best]
                rows.append((path, rank, run.names[label], float(chances[best]), bool(run.seen[label]), accepted))
        return pd.DataFrame(rows, columns=["path", "rank", "class", "probability", "seen", "accepted"])

    def _candidates(self, classes: PathLike | Iterable[str] | None) -> Array:
        names = self._run.names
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

    @one_blas_thread()
    def regions(self, images: Images) -> list[Regions]:
        """Each picture's regions, and their assignments to the attributes."""
        head, found = self._run.head, []
        for path, picture in self._encoders.look_at(images, classify=False):
            mask, assignments = picture.mask, head.assign(picture.patches)[0]
            if picture.details:
                mask = in_whole_picture(picture.details["box_mask"], picture.details["box"])
                assignments = np.pad(assignments, [(0, max(0, int(mask.max()) + 1 - len(assignments))), (0, 0)])
            found.append(Regions(path, mask, assignments))
        return found

    @one_blas_thread()
    def attributes(self, images: Images) -> pd.DataFrame:
        """Images by attributes: how strongly each picture has each, from 0 to 1."""
        head, pictures = self._run.head, self._encoders.look_at(images, classify=False)
        paths, rows = zip(*((path, head.profile(picture.patches)[0]) for path, picture in pictures), strict=True)
        return pd.DataFrame(np.array(rows), pd.Index(paths, name="path"), attribute_columns(head.count))

    def evaluate(self, data: PathLike, class_column: str = "") -> dict[str, Any]:
        """The metrics on another labelled set. The run is not changed."""
        from vgse.api.other_set import evaluate_on

        return evaluate_on(self._run, self._encoders, Path(data), class_column)

    def export(self, to: PathLike, format: str | None = None) -> str:
        """Write the class embeddings as npz, csv, word2vec, safetensors or xlsa17, and say what was written."""
        from vgse.atlas.renames import read_renames
        from vgse.atlas.tables import attribute_names, labelled
        from vgse.exports.from_run import export_run

        run = self._run
        own = run.model_names.attributes if run.spec.has_parts else [label.text for label in attribute_names(run)]
        labels = labelled(dict(enumerate(own)), read_renames(run) or {}, len(own))
        return export_run(run, Path(to), format, [label.text for label in labels])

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
        """Draw the attributes behind each picture's prediction into the folder `to`.

        Gives a row for each attribute, with its `support` for the class. With `train.model=attributes`, a picture's
        rows add up to the class's logit.
        """
        from vgse.atlas.explanations import write_explanations

        return write_explanations(self._run, self._encoders, images, Path(to), self._candidates(classes))

    @property
    def attribute_table(self) -> pd.DataFrame:
        """Each attribute's name and quality, in the order of the atlas."""
        from vgse.atlas.tables import ATTRIBUTES, report_table

        return report_table(self._run, ATTRIBUTES).sort_values("rank")

    def odd_patch_test(self) -> pd.DataFrame:
        """How often another model finds an intruder among an attribute's patches, and sharing, beside k-means."""
        from vgse.atlas.odd_patch import compare_with_kmeans
        from vgse.pipeline.steps.report import kmeans_parts

        device = self._encoders.device
        return compare_with_kmeans(self._run, kmeans_parts(self._run, device), device)

    def plot_patches(self, colour: str = "attribute") -> "Figure":
        """The t-SNE map of patches, coloured by "attribute", "part" or "class"."""
        from vgse.atlas.run_plots import plot_patches

        return plot_patches(self._run, colour)

    def plot_attributes(self, top: int = 12) -> "Figure":
        """Typical pictures of the best attributes, with their places outlined."""
        from vgse.atlas.run_plots import plot_attributes

        return plot_attributes(self._run, top)

    def plot_parts(self, images: Images | None = None) -> "Figure":
        """Pictures with their parts coloured in: up to 48 of `images`, or else eight of the run's own."""
        from vgse.atlas.run_plots import plot_parts

        return plot_parts(self._run, self._encoders, images)

    def plot_relations(self) -> "Figure":
        """`relations` as a heat map: up to 50 unseen classes, by the 50 seen classes that weigh most."""
        from vgse.atlas.run_plots import plot_relations

        return plot_relations(self._run, self.relations)
