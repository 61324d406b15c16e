"""The regions and attributes behind predictions, drawn into a folder."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from vgse.arrays import Array, softmax
from vgse.atlas import plots
from vgse.atlas.occlusion import Occlusion, named_regions
from vgse.atlas.photos import Photo
from vgse.atlas.tables import attribute_names
from vgse.data.images import ImageSource, open_image
from vgse.data.inputs import Images, list_pictures
from vgse.data.tables.sheets import write_csv
from vgse.errors import InputError
from vgse.overwrite import staged
from vgse.progress import track
from vgse.store.encoders import RunEncoders
from vgse.store.reader import StoredRun

TABLE = "explanations.csv"
COLUMNS = ["path", "picture", "class", "probability", "region", "support", "attribute", "name"]
DRAWN_SIZE = 400


@dataclass(frozen=True)
class Explanation:
    """`choice` is the predicted class's place among the candidates. `support` and `attributes` are by region."""

    occlusion: Occlusion
    choice: int
    probability: float
    support: Array
    attributes: Array


def explain_one(run: StoredRun, encoders: RunEncoders, source: ImageSource, candidates: Array) -> Explanation:
    scorer, cut = run.scorer, encoders.cutter(encoders.backbone).cut(source)
    _, picture = next(encoders.look_at([source]))

    def logits(views: Array) -> Array:
        return scorer.logits(encoders.view_features(views, cut.mask))[:, candidates]

    chances = softmax(scorer.logits(picture.image[None].astype(np.float32))[0, candidates])
    occlusion, choice = Occlusion(cut.pixels[0], cut.mask, logits), int(chances.argmax())
    attributes = run.head.assign(picture.patches)[0].argmax(axis=1)
    return Explanation(occlusion, choice, float(chances[choice]), occlusion.support(choice), attributes)


def write_explanations(
    run: StoredRun, encoders: RunEncoders, images: Images, to: Path, candidates: Array
) -> pd.DataFrame:
    """A picture for each image, and a table with a row for each named region."""
    _ = run.scorer, encoders.backbone, encoders.image_text  # A fault of the run is not to be taken for a bad image.
    names, rows, taken = attribute_names(run), [], set[str]()
    with staged(to, folder=True) as draft:
        for path, source, found in _explanations(run, encoders, images, candidates):
            label, regions = candidates[found.choice], named_regions(found.support)
            file, captions = _free_name(path, taken), {}
            for region in regions:
                attribute, support = int(found.attributes[region]), float(found.support[region])
                name, held = names[attribute], run.classes.profiles[label, attribute]
                captions[region] = [
                    name.text,
                    ", ".join(filter(None, [f"attribute a{attribute}", name.origin])),
                    f"{held:.1%} of this class's patches",
                    f"adds {support:.2f} to the log-odds",
                ]
                rows.append(
                    (path, file, run.names[label], found.probability, region, support, f"a{attribute}", name.text)
                )
            title = f"{run.names[label]}: {found.probability:.0%}" + ("" if run.seen[label] else ", unseen")
            photo = Photo(open_image(source, DRAWN_SIZE), found.occlusion.mask)
            plots.explanation(photo, title if regions else f"{title}; no one region decides", captions).write_png(
                draft / file
            )
        table = pd.DataFrame(rows, columns=COLUMNS)
        write_csv(table.round(4), draft / TABLE)
    return table


def _explanations(
    run: StoredRun, encoders: RunEncoders, images: Images, candidates: Array
) -> Iterator[tuple[str, ImageSource, Explanation]]:
    """As in `predict`, a broken picture is an error, unless it merely lay in a folder beside good ones."""
    sources, errors = list_pictures(images), []
    for path, source, in_folder in track(sources, "Explaining", len(sources)):
        try:
            yield path, source, explain_one(run, encoders, source, candidates)
        except InputError as error:
            errors.append(error)
            if not in_folder or len(errors) == len(sources):
                raise


def _free_name(path: str, taken: set[str]) -> str:
    """A file name after the image's own. Images from two folders may share one, and some systems ignore case."""
    stem = Path(path).stem[:50]
    options = itertools.chain([f"{stem}.explained.png"], (f"{stem}-{n}.explained.png" for n in itertools.count(2)))
    name = next(option for option in options if option.casefold() not in taken)
    taken.add(name.casefold())
    return name
