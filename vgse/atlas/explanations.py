"""The regions and attributes behind predictions, drawn into a folder."""

import itertools
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from vgse.arrays import Array, softmax
from vgse.atlas import part_plots, plots
from vgse.atlas.occlusion import Occlusion, named_regions
from vgse.atlas.part_explanations import PartExplanation, explain_parts
from vgse.atlas.part_plots import Row
from vgse.atlas.photos import Photo
from vgse.atlas.run_photos import each_picture
from vgse.atlas.tables import Label, attribute_names
from vgse.data.images import ImageSource, open_image
from vgse.data.inputs import Images
from vgse.data.tables.sheets import write_csv
from vgse.overwrite import staged
from vgse.store.encoders import RunEncoders
from vgse.store.reader import StoredRun

TABLE = "explanations.csv"
COLUMNS = ["path", "picture", "class", "probability", "region", "support", "attribute", "name"]
PART_COLUMNS = ["part", "strength"]
DRAWN_SIZE = 400
DRAWN_TERMS, FAINT = 12, 0.2
SUM_NOTE = (
    "The classifier reads only attributes. Each adds its weight times the square root of its strength in the picture, "
    "and these terms add up to the class's score exactly. Grey names are attributes that the picture barely has."
)
MATCH_NOTE = (
    "These attributes are strong in the picture and in the class, and rare in other classes. They describe the match. "
    "They are not the classifier's own sum: it reads the whole image feature."
)

Drawn = tuple[plots.Plot, list[dict[str, Any]]]  # A picture's drawing, and its rows of the table.


@dataclass(frozen=True)
class Explanation:
    """`choice` is the predicted class's place among the candidates. `support` and `attributes` are by region."""

    occlusion: Occlusion
    choice: int
    probability: float
    support: Array
    attributes: Array


def explain_one(run: StoredRun, encoders: RunEncoders, source: ImageSource, candidates: Array) -> Explanation:
    """The explanation of a picture in a run without parts."""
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
    """A picture for each image, and a table with a row for each attribute in it."""
    _ = run.scorer, encoders.backbone, encoders.image_text  # A fault of the run is not to be taken for a bad image.
    draw = partial(_by_parts if run.spec.has_parts else _by_regions, run, encoders, candidates, attribute_names(run))
    rows, taken = [], set[str]()
    with staged(to, folder=True) as draft:
        for path, (plot, own) in each_picture(images, draw, "Explaining"):
            plot.write_png(draft / (file := _free_name(path, taken)))
            rows += [row | {"path": path, "picture": file} for row in own]
        table = pd.DataFrame(rows, columns=COLUMNS + PART_COLUMNS * run.spec.has_parts)
        table = table.astype({"region": "Int64"}) if run.spec.has_parts else table
        write_csv(table.round(6), draft / TABLE)
    return table


def _title(run: StoredRun, label: int, probability: float) -> str:
    return f"{run.names[label]}: {probability:.0%}" + ("" if run.seen[label] else ", unseen")


def _by_regions(
    run: StoredRun, encoders: RunEncoders, candidates: Array, names: list[Label], source: ImageSource
) -> Drawn:
    found = explain_one(run, encoders, source, candidates)
    label, captions, rows = candidates[found.choice], {}, []
    for region in named_regions(found.support):
        attribute, support = int(found.attributes[region]), float(found.support[region])
        name, held = names[attribute], run.classes.profiles[label, attribute]
        captions[region] = [
            name.text,
            ", ".join(filter(None, [f"attribute a{attribute}", name.origin])),
            f"{held:.1%} of this class's patches",
            f"adds {support:.2f} to the log-odds",
        ]
        rows.append({"region": region, "support": support, "attribute": f"a{attribute}", "name": name.text})
    title = _title(run, label, found.probability) + ("" if rows else "; no one region decides")
    plot = plots.explanation(Photo(open_image(source, DRAWN_SIZE), found.occlusion.mask), title, captions)
    return plot, [row | {"class": run.names[label], "probability": found.probability} for row in rows]


def _by_parts(
    run: StoredRun, encoders: RunEncoders, candidates: Array, names: list[Label], source: ImageSource
) -> Drawn:
    found = explain_parts(run, source, next(encoders.look_at([source]))[1], candidates, names)
    rows: list[dict[str, Any]] = [
        vars(term)
        | {"attribute": f"a{term.attribute}", "name": names[term.attribute].text}
        | {"part": run.model_names.parts[term.part]}
        for term in found.terms
    ]
    if found.bias is None:
        lines, note = _match_lines(run, found, names), MATCH_NOTE
    else:
        lines, note = _sum_lines(run, found, names), SUM_NOTE
        rows.append({"support": found.bias, "attribute": "bias", "name": "bias"})
    title = _title(run, found.label, found.probability) + (
        "" if rows else "; it shows none of the class's own attributes"
    )
    plot = part_plots.annotated(found.photo, title, lines, note)
    return plot, [row | {"class": run.names[found.label], "probability": found.probability} for row in rows]


def _match_lines(run: StoredRun, found: PartExplanation, names: list[Label]) -> list[Row]:
    profiles = run.classes.profiles
    own, usual = profiles[found.label], profiles.mean(axis=0)
    where = "in this class" if run.seen[found.label] else "predicted for this class"
    return [
        Row(
            names[term.attribute].text,
            f"a{term.attribute}: {term.strength:.2f} here, {own[term.attribute]:.2f} {where}, "
            f"usually {usual[term.attribute]:.2f}",
            part=term.part,
        )
        for term in found.terms
    ]


def _sum_lines(run: StoredRun, found: PartExplanation, names: list[Label]) -> list[Row]:
    """The largest terms, then the rest as one, the bias, and the total."""
    assert run.attribute_weights is not None and found.bias is not None
    terms, weights = sorted(found.terms, key=lambda term: -abs(term.support)), run.attribute_weights[found.label]
    lines = [
        Row(
            names[term.attribute].text,
            f"a{term.attribute}: weight {weights[term.attribute]:.2f}, strength {term.strength:.2f}"
            + (", no outline" if term.region is None else ""),
            term.support,
            None if term.region is None else term.part,
            is_faint=term.strength < FAINT,
        )
        for term in terms[:DRAWN_TERMS]
    ]
    if rest := terms[DRAWN_TERMS:]:
        lines.append(Row(f"{len(rest)} more", f"each is in {TABLE}", sum(term.support for term in rest)))
    total = found.bias + sum(term.support for term in terms)
    bias = Row("bias", "the same for every picture", found.bias)
    return [*lines, bias, Row(f"= {total:.2f}", "the class's score, or logit")]


def _free_name(path: str, taken: set[str]) -> str:
    """A file name after the image's own. Images from two folders may share one, and some systems ignore case."""
    stem = Path(path).stem[:50]
    options = itertools.chain([f"{stem}.explained.png"], (f"{stem}-{n}.explained.png" for n in itertools.count(2)))
    name = next(option for option in options if option.casefold() not in taken)
    taken.add(name.casefold())
    return name
