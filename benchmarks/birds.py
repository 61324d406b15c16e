"""A birds100 run's attributes against what people marked, and on birds that are small and off centre.

    python benchmarks/birds.py RUN [people] [uncropped]

docs/atlas.md gives each method. Whatever is fitted here is fitted on the run's seen classes, and scored on its unseen
ones. People's labels are read only here.
"""

import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from common import BIRDS
from PIL import Image, ImageFilter

import vgse
from vgse.arrays import class_means, unit_rows
from vgse.regions.masks import in_whole_picture, resized
from vgse.store.reader import StoredRun, open_run

PICTURES_A_CLASS, MARKED_A_CLASS, PASTED = 30, 12, 150
GROUPS = {
    "head": "head face beak bill eye crown cap crest forehead cheek chin throat nape neck",
    "underparts": "breast chest belly flank underpart",
    "upperparts": "back wing shoulder upperpart",
    "tail": "tail",
    "legs": "leg foot feet claw",
}
GROUP_OF = {word: group for group, words in GROUPS.items() for word in words.split()}
IN_SURVEY = {"beak": "bill", "chest": "breast", "head": "crown", "cap": "crown", "tail": "upper_tail"}


def words_of(name: str) -> list[str]:
    return [word.removesuffix("s") for word in re.findall("[a-z]+", name.lower())]


def marked_points(run: StoredRun, images: pd.DataFrame) -> pd.DataFrame:
    """People's marks on `images`, each with the likeliest attribute there, or -1."""
    marks = pd.read_csv(BIRDS / "parts.csv").merge(images[["path", "key", "label"]])
    for key, own in marks.groupby("key"):
        patches = run.patches([key])
        rows = run.head.assign(patches)[0]
        mask = in_whole_picture(patches.box_mask[0], patches.box[0])
        down, across = (
            (own[axis] * side).astype(int).clip(0, side - 1) for axis, side in zip("yx", mask.shape, strict=True)
        )
        marks.loc[own.index, "attribute"] = np.r_[np.where(rows.any(axis=1), rows.argmax(axis=1), -1), -1][
            mask[down, across]
        ]
    return marks.astype({"attribute": int})


def part_figures(marks: pd.DataFrame, seen: np.ndarray, names: list[str]) -> dict[str, float]:
    taught, tested = marks[seen[marks["label"]]], marks[~seen[marks["label"]]]
    meaning = pd.crosstab(taught["attribute"], taught["part"], normalize="columns").idxmax(axis=1).loc[0:]
    said = [{GROUP_OF[word] for word in words_of(name) if word in GROUP_OF} for name in [*names, ""]]
    groups = tested["part"].map(GROUP_OF)
    is_found = tested["attribute"].map(meaning) == tested["part"]
    is_named = pd.Series(
        [said[a] == {group} for a, group in zip(tested["attribute"], groups, strict=True)], tested.index
    )
    return {
        "part": 100 * is_found.groupby(tested["part"]).mean().mean(),
        "part, by name": 100 * is_named.groupby(groups).mean().mean(),
    }


def agreement(profiles: np.ndarray, table: pd.DataFrame, seen: np.ndarray, names: list[str]) -> dict[str, float]:
    table = table.loc[:, np.minimum(table[seen].std(ddof=0), table[~seen].std(ddof=0)) >= 10]

    def correlations(classes: np.ndarray) -> np.ndarray:
        ours, theirs = (unit_rows((rows - rows.mean(axis=0)).T) for rows in (profiles[classes], table[classes].values))
        return ours @ theirs.T

    tested, namesakes = correlations(~seen), []
    for row, name in enumerate(names):
        said = [IN_SURVEY.get(word, word) for word in words_of(name)]
        places = table.columns.get_indexer([f"has_{part}_color::{colour}" for part in said for colour in said])
        namesakes += tested[row, places[places >= 0][:1]].tolist()
    best = tested[correlations(seen).argmax(axis=0), np.arange(table.shape[1])]
    return {"agreement": best.mean(), "agreement, by name": np.mean(namesakes or [0]), "namesakes": len(namesakes)}


def top1(rows: np.ndarray, labels: np.ndarray, table: np.ndarray, seen: np.ndarray) -> float:
    """Whitened class means, carried to the unseen classes by a kernel ridge on people's table."""
    is_taught = seen[labels]
    within = np.cov((rows - class_means(rows, labels, len(seen))[labels])[is_taught].T)
    factor = np.linalg.cholesky(within + within.trace() / len(within) * np.eye(len(within)))
    points = unit_rows(np.linalg.solve(factor, (rows - rows[is_taught].mean(axis=0)).T).T)
    means, table = class_means(points, labels, len(seen))[seen], unit_rows(table - table[seen].mean(axis=0))
    mix = np.linalg.solve(table[seen] @ table[seen].T + 0.3 * np.eye(seen.sum()), table[seen] @ table[~seen].T).T
    answers = np.flatnonzero(~seen)[
        (points[~is_taught] @ unit_rows(mix @ (means - means.mean(axis=0))).T).argmax(axis=1)
    ]
    return 100 * pd.Series(answers == labels[~is_taught]).groupby(labels[~is_taught]).mean().mean()


def people(path: Path) -> dict[str, float]:
    run, attributes = open_run(path), vgse.load(path).attribute_table
    names = attributes["name"][[f"a{number}" for number in range(len(attributes))]].tolist()
    table = pd.read_csv(BIRDS / "attributes.csv", index_col=0).loc[run.names]
    by_class = run.all_images.sort_values("path").groupby("label")
    images = by_class.head(PICTURES_A_CLASS)
    keys, labels = images["key"].tolist(), images["label"].to_numpy()
    rows, whole = np.sqrt(run.profiles(keys), dtype=float), run.features.read("image", keys).astype(float)
    random = whole @ np.random.default_rng(0).normal(size=(whole.shape[1], len(names)))
    return {
        **part_figures(marked_points(run, by_class.head(MARKED_A_CLASS)), run.seen, names),
        **agreement(class_means(rows, labels, len(run.names)), table, run.seen, names),
        "T1 from the attributes": top1(rows, labels, table.values, run.seen),
        "T1 from as many random directions": top1(random, labels, table.values, run.seen),
        "T1 from the whole feature": top1(whole, labels, table.values, run.seen),
        "stability": attributes["stability"].median(),
        "attributes": len(names),
        "with a word for both part and trait": sum("," not in name for name in names),
    }


def pasted(bird: Path, scenery: Path, rng: np.random.Generator) -> tuple[Image.Image, np.ndarray]:
    """The cropped bird, small and somewhere on an enlarged corner of another photo; and the map of its box."""
    side, canvas = rng.integers(130, 280), Image.open(scenery).convert("RGB").resize((640, 480), box=(0, 0, 90, 70))
    left, top = rng.integers(0, [640 - side, 480 - side])
    fade = Image.fromarray(np.pad(np.full((side - 12, side - 12), 255, np.uint8), 6)).filter(ImageFilter.BoxBlur(5))
    canvas.paste(Image.open(bird).convert("RGB").resize((side, side)), (left, top), fade)
    inside = np.zeros((480, 640), bool)
    inside[top : top + side, left : left + side] = True
    return canvas, inside


def uncropped(path: Path) -> dict[str, float]:
    run, rng = open_run(path), np.random.default_rng(0)
    birds = [run.image_path(name, "test") for name in rng.choice(run.images("test")["path"], PASTED, replace=False)]
    sceneries = rng.choice(sorted((BIRDS.parent / "photos").glob("*.jpg")), PASTED)
    pictures, boxes = zip(*map(pasted, birds, sceneries, [rng] * PASTED), strict=True)
    described = [resized(one.assignments.any(axis=1)[one.mask], 480, 640) for one in vgse.load(path).regions(pictures)]
    shares = [box[area].mean() for area, box in zip(described, boxes, strict=True)]
    return {"box's share of the picture": 100 * np.mean(boxes), "described area in the box": 100 * np.mean(shares)}


if __name__ == "__main__":
    for measure in sys.argv[2:] or ["people", "uncropped"]:
        print(pd.Series({"people": people, "uncropped": uncropped}[measure](Path(sys.argv[1]))).round(3).to_string())
