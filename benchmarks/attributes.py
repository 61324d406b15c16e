"""The quality of a finished run's attributes, beside k-means on the same features.

    python benchmarks/attributes.py RUN [odd-patch] [faithfulness]

`faithfulness` is for runs without parts. docs/atlas.md gives each method.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import vgse
from vgse.atlas.explanations import explain_one
from vgse.atlas.occlusion import blurred, named_regions
from vgse.store.encoders import RunEncoders
from vgse.store.reader import StoredRun, open_run

EXPLAINED = 50


def odd_patch(run: StoredRun) -> pd.DataFrame:
    return vgse.load(run.path).odd_patch_test().round(1)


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


MEASURES = {"odd-patch": odd_patch, "faithfulness": faithfulness}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run", type=Path)
    parser.add_argument("measures", nargs="*", help="default: all that the run allows")
    arguments = parser.parse_args()
    if unknown := set(arguments.measures) - set(MEASURES):
        parser.error(f"unknown measure: {unknown.pop()}")
    run = open_run(arguments.run)
    allowed = {"odd-patch": True, "faithfulness": bool(run.names) and not run.spec.has_parts}
    for name in arguments.measures or filter(allowed.__getitem__, MEASURES):
        print(f"{name}\n{MEASURES[name](run).to_string()}\n", flush=True)
