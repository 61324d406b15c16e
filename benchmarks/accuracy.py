"""Accuracy on the given class split and on random ones, and what each part of the method adds.

python benchmarks/accuracy.py [ROW...] [--splits N]

Features are extracted once for each data set and backbone, and finished runs are not repeated.
"""

import argparse
import functools
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from common import BIRDS, CALTECH, FLOWERS, SENTENCES, WORDS, WORK

import vgse
from vgse.encoders.text import encode_texts
from vgse.evaluation.metrics import zero_shot_metrics
from vgse.store.reader import open_run

PROFILES_ONLY = {"embed.relation": "smo", "embed.anchors": False}
RESNET = {"config": "resnet"}
ROWS = {
    "birds": ("birds", {}),
    "birds-table": ("birds", {"knowledge": BIRDS / "attributes.csv"}),
    "birds-descriptions": ("birds-hidden", {"knowledge": WORK / "hidden-descriptions.csv"}),
    "flowers-sentences": ("flowers", {"knowledge": SENTENCES}),
    "sentences": ("flowers", RESNET | {"knowledge": SENTENCES}),
    "flower-names": ("flowers", RESNET),
    "descriptions": ("flowers", RESNET | {"knowledge": FLOWERS / "descriptions.csv"}),
    "caltech-names": ("caltech", RESNET),
    "word-vectors": ("caltech-less-gerenuk", RESNET | {"knowledge": WORDS}),
    "siglip": ("flowers", {"config": "siglip"}),
}
HEAD_ABLATIONS = [{"cluster.method": "kmeans"}]
HEAD_ABLATIONS += [{f"cluster.{loss}_weight": 0} for loss in ("neighbour", "entropy", "class", "semantic", "sharing")]
TERMS = ("visual", "semantic", "visual_tc", "semantic_tc", "relation", "cross_modal")
MODEL_ABLATIONS = [{f"train.{term}_weight": 0} for term in TERMS]
MODEL_ABLATIONS += [{"train.model": "sdgzsl"}, {f"train.{term}_weight": 0 for term in TERMS}]
CLOSED_FORM = {"train.model": "prototype"}


def linked(folder: Path, paths: list[Path]) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    for path in paths:
        if not (folder / path.name).is_symlink():
            (folder / path.name).symlink_to(path.resolve())
    return folder


def data_set(name: str, split: int | None) -> tuple[Path, list[str]]:
    """The images and the unseen classes: the given ones, or as many drawn at random."""
    home = {"birds": BIRDS, "flowers": FLOWERS, "caltech": CALTECH}[name.partition("-")[0]]
    images, unseen = home / "images", (home / "unseen.txt").read_text().split()
    if name == "caltech-less-gerenuk":
        images = linked(WORK / "images" / name, [path for path in images.iterdir() if path.name != "gerenuk"])
        unseen.remove("gerenuk")
    if split is not None:
        classes = sorted(path.name for path in images.iterdir())
        unseen = np.random.default_rng(split).choice(classes, len(unseen), replace=False).tolist()
    return with_hidden_names(images, unseen, split) if name == "birds-hidden" else (images, unseen)


def with_hidden_names(images: Path, unseen: list[str], split: int | None) -> tuple[Path, list[str]]:
    """The birds with their unseen classes called class_00 and so on. Only those get a description."""
    hidden, folder = (
        {name: f"class_{number:02}" for number, name in enumerate(unseen)},
        WORK / "images" / f"hid-{split}",
    )
    for path in images.iterdir():
        linked(folder / hidden.get(path.name, path.name), list(path.iterdir()))
    descriptions = pd.read_csv(BIRDS / "descriptions.csv", index_col=0).loc[unseen].rename(hidden)
    descriptions.to_csv(ROWS["birds-descriptions"][1]["knowledge"])
    return folder, list(hidden.values())


def run_row(row: str, split: int | None = None, name: str | None = None, **changes) -> vgse.Run:
    data, options = ROWS[row]
    images, unseen = data_set(data, split)
    features = WORK / f"features-{data.partition('-')[0]}-{options.get('config', 'default')}"
    if not features.exists():
        vgse.run(data_set(data.partition("-")[0], None)[0], features, until="extract", config=options.get("config", ()))
    out = WORK / (name or f"{row}-{'given' if split is None else split}")
    return vgse.run(images, out, unseen=unseen, reuse=features, until="evaluate", progress=False, **options | changes)


def figures(metrics: dict) -> dict[str, float]:
    return {"T1": metrics["zsl_top1"], "H": metrics["harmonic"]}


def siglip_alone(loaded: vgse.Run) -> dict[str, dict[str, float]]:
    """The image-text score with nothing learned: with the usual prompt, and with the run's own."""
    run = open_run(loaded.path)
    plain = encode_texts(
        (run.spec.image_text or run.spec.backbone).name,
        [f"a photo of a {name.replace('_', ' ')}." for name in run.names],
    )
    test = run.images("test")
    images, labels = run.image_features(test["key"].tolist())[:, : plain.shape[1]], test["label"].to_numpy()
    texts = {"plain SigLIP": plain, "SigLIP, our prompts": run.knowledge.anchors[0]}
    return {name: figures(zero_shot_metrics(images @ text.T, labels, run.seen)) for name, text in texts.items()}


def unlabelled_pool(loaded: vgse.Run, uneven: bool) -> Path:
    """The test images. If `uneven`, every second unseen class keeps a tenth of its images, and three others none."""
    run = open_run(loaded.path)
    test, unseen, share = run.images("test"), np.flatnonzero(~run.seen), np.ones(len(run.seen))
    if uneven:
        share[unseen[::2]], share[unseen[1:6:2]] = 0.1, 0
    kept = test["path"][np.random.default_rng(0).random(len(test)) < share[test["label"]]]
    return linked(WORK / "pools" / f"{run.path.name}-{uneven}", [run.image_path(path, "test") for path in kept])


def outside_model(run: vgse.Run, embedding: str) -> dict[str, float]:
    return figures(vgse.compare(run.path, models="eszsl", embeddings=[embedding], anchors=False).iloc[0])


def measure(row: str, split: int | None) -> dict[str, dict[str, float]]:
    make = functools.partial(run_row, row, split)
    found = {"closed form": figures(make(set=CLOSED_FORM).metrics)}
    run = make()
    found["VSD-GZSL"] = figures(run.metrics) | {"calibration error": run.metrics["calibration_error"]}
    if row == "word-vectors":
        found |= {f"ESZSL on {kind}": outside_model(run, kind) for kind in ("discovered", "knowledge")}
    if row in ("birds", "siglip"):
        found |= siglip_alone(run)
    if row.startswith("birds"):
        metrics = make(set={"train.model": "attributes"}).metrics
        found |= {name: figures(own) | {"seen classes": own["seen_top1"]} for name, own in metrics["controls"].items()}
    if row == "siglip" or (row == "flower-names" and split is None):
        for uneven in (False, True) if split is None else (False,):
            found["unlabelled" + ", uneven" * uneven] = figures(make(unlabelled=unlabelled_pool(run, uneven)).metrics)
    return found


def targets(row: str, splits: int) -> None:
    given, others = measure(row, None), defaultdict(list)
    for split in range(splits):
        for name, values in measure(row, split).items():
            others[name].append(values)
    means = {name: pd.DataFrame(values).mean() for name, values in others.items()}
    table = pd.DataFrame(given).T.join(pd.DataFrame(means).T.add_prefix("random "))
    print(f"\n{row}\n{table.round(1).to_string(na_rep='')}", flush=True)


def profiles_alone() -> None:
    for kind in ("profile", "knowledge"):
        run = run_row("word-vectors", name="profiles-alone", set=PROFILES_ONLY | {"embed.embedding": kind})
        print(f"caltech101 less gerenuk, word vectors, SMO, no anchors, VSD-GZSL on {kind}: {figures(run.metrics)}")
    run = run_row("caltech-names", name="two-sources", knowledge=[WORDS, "text"])
    print(f"caltech101, word vectors and text: {figures(run.metrics)}", flush=True)


def declining() -> None:
    """How much of caltech101 a flower run declines. Its three classes of flowers are left out."""
    run, flowers = run_row("sentences"), ("lotus", "sunflower", "water_lilly")
    run_row("caltech-names")
    caltech = open_run(WORK / "caltech-names-given")
    others = caltech.all_images[~caltech.all_images["path"].str.startswith(flowers)]
    accepted = open_run(run.path).gate.accepts(caltech.image_features(others["key"].tolist()))
    print(f"Declined: {100 * (1 - accepted.mean()):.1f}% of non-flowers, {run.metrics['declined']:.1f}% of flowers")


def ablations() -> None:
    """On flowers with sentence embeddings. The head's and the relations' rows use the closed form."""
    relations = [{"embed.relation": method} for method in ("auto", "ridge", "smo", "wavg")]
    found = {}
    for change in [{}, *MODEL_ABLATIONS, *relations, *HEAD_ABLATIONS]:
        of_model = change in [{}, *MODEL_ABLATIONS]
        run = run_row("sentences", name="ablation", set=change if of_model else change | CLOSED_FORM)
        name = " ".join(f"{key}={value}" for key, value in change.items()) if len(change) < 2 else "plain CVAE"
        found[name or "defaults"] = figures(run.metrics) | {"validation T1": run.metrics["validation"]["zsl_top1"]}
        if not of_model:
            found[name]["ESZSL T1"] = outside_model(run, "discovered")["T1"]
    print(pd.DataFrame(found).T.round(1).to_string(na_rep=""), flush=True)


def int8() -> None:
    """The default int8 backbone against float32, on caltech101 from class names."""
    for precision in ("fast", "float32"):
        run = run_row(
            "caltech-names", name=None if precision == "fast" else precision, set={"extract.precision": precision}
        )
        print(f"{precision}: {figures(run.metrics)}, validation {figures(run.metrics['validation'])}", flush=True)


if __name__ == "__main__":
    studies = {"profiles-alone": profiles_alone, "declining": declining, "ablations": ablations, "int8": int8}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"Any of {', '.join([*ROWS, *studies])}. Default: all.")
    parser.add_argument("--splits", type=int, default=5, help="How many random class splits.")
    arguments = parser.parse_args()
    for row in arguments.rows or [*ROWS, *studies]:
        studies[row]() if row in studies else targets(row, arguments.splits)
