"""The quality of a finished run's attributes, beside k-means on the same features.

    python benchmarks/attributes.py RUN [odd-patch] [planted] [faithfulness]

`planted` is for a run of `vgse demo`. docs/atlas.md gives each method.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import vgse
from vgse.atlas.explanations import explain_one
from vgse.atlas.occlusion import blurred, named_regions
from vgse.atlas.odd_patch import samples_beside_kmeans
from vgse.attributes.quality import planted_matches
from vgse.store.encoders import RunEncoders
from vgse.store.reader import StoredRun, open_run

EXPLAINED = 50


def odd_patch(run: StoredRun) -> pd.DataFrame:
    return vgse.load(run.path).odd_patch_test().round(1)


def planted(run: StoredRun) -> pd.DataFrame:
    """How many discovered attributes match each planted one, and how many of those have its word in their name."""
    truth = pd.read_csv(run.path / "demo" / "attributes.csv", index_col=0).loc[run.names]
    names, table = vgse.load(run.path).attribute_table["name"], {}
    for method, sample in samples_beside_kmeans(run).items():
        counts = sample.class_counts()
        matches = planted_matches(counts, truth.to_numpy(bool)[: counts.shape[1]])
        table[method] = matches.sum(axis=0)
        if method == "attributes":
            named = [[word in names[f"a{number}"] for word in truth.columns] for number in range(sample.count)]
            table["rightly named"] = (matches & named).sum(axis=0)
    found = pd.DataFrame(table, truth.columns)
    found.loc["planted attributes with any, %"] = (100 * (found > 0).mean()).round().astype(int)
    return found


def faithfulness(run: StoredRun) -> pd.DataFrame:
    """Regions are named by covering them in grey, and judged here by blurring them together."""
    encoders = RunEncoders(run.spec, "auto")
    rng, test, rows = np.random.default_rng(0), run.images("test"), []
    for path in test["path"].iloc[rng.permutation(len(test))[:EXPLAINED]]:
        found = explain_one(run, encoders, run.image_path(path, "test"), np.arange(len(run.names)))
        if named := named_regions(found.support):
            others = np.setdiff1d(np.arange(len(found.support)), named)
            places = np.indices(found.occlusion.mask.shape) - len(found.occlusion.mask) / 2
            distances = [np.hypot(*places)[found.occlusion.mask == region].mean() for region in others]
            rivals = [rng.permutation(others)[: len(named)], others[np.argsort(distances)[: len(named)]]]
            rows.append(found.occlusion.falls(found.choice, [named, *rivals], blurred))
    falls = pd.DataFrame(rows, columns=["named", "others at random", "the most central others"])
    wins = 100 * falls.lt(falls["named"], axis=0).mean()
    return pd.DataFrame({"mean fall in log-odds": falls.mean(), f"named fall further, % of {len(falls)}": wins}).round(
        1
    )


MEASURES = {"odd-patch": odd_patch, "planted": planted, "faithfulness": faithfulness}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run", type=Path)
    parser.add_argument("measures", nargs="*", help="default: all that the run allows")
    arguments = parser.parse_args()
    if unknown := set(arguments.measures) - set(MEASURES):
        parser.error(f"unknown measure: {unknown.pop()}")
    run = open_run(arguments.run)
    allowed = {"odd-patch": True, "planted": (run.path / "demo").is_dir(), "faithfulness": bool(run.names)}
    for name in arguments.measures or filter(allowed.__getitem__, MEASURES):
        print(f"{name}\n{MEASURES[name](run).to_string()}\n", flush=True)
