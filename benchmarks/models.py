"""The models' accuracy and time against their targets.

python benchmarks/models.py [awa] [extensions] [phog] [pubfig] [--flowers RUN]
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from common import DATA
from literal import literal_photo_seconds
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold

from vgse.api.comparison import compare
from vgse.data.layouts.relative import RelativeData, read_relative
from vgse.evaluation.ordering import pair_accuracy
from vgse.models.relative.kernel import KernelRelative
from vgse.models.relative.linear import Relative
from vgse.models.relative.shared import SharedRelative

LOWEST_TOP1 = {"eszsl": 36.5, "sje": 33, "ale": 33, "dap": 31, "iap": 31}
BASES = {
    "structured-dap": "dap",
    "ha-dap": "dap",
    "rp-iawp": "iap",
    "shared-relative": "relative",
    "rf-relative": "relative",
}


def show(table: pd.DataFrame) -> None:
    print(table.round(1).to_string(index=False))


def awa() -> None:
    """Every model on awa1 with bow.mat."""
    table = compare(DATA / "awa1", "bow.mat")
    table.insert(2, "must", [LOWEST_TOP1.get(name, 20) for name in table.model])
    show(table.drop(columns="settings"))
    seconds = table.seconds.sum()
    print(f"Best T1: {table.zsl_top1.max():.1f} (aim 43)")
    print(f"All models: {seconds:.0f} s, {seconds / literal_photo_seconds():.0f} literal photos (must 800, aim 250)")


def extensions() -> None:
    """Each extension against its base on awa1 with bow.mat: mean T1 over five seeds, and the paired gain."""
    names = list(dict.fromkeys([*BASES.values(), *BASES]))
    top1 = pd.DataFrame(
        compare(DATA / "awa1", "bow.mat", names, seed=seed).set_index("model").zsl_top1 for seed in range(5)
    )
    gains = pd.DataFrame({name: top1[name] - top1[base] for name, base in BASES.items()})
    rows = [
        (name, top1[name].mean(), base, top1[base].mean(), gains[name].mean(), gains[name].std())
        for name, base in BASES.items()
    ]
    show(pd.DataFrame(rows, columns=["extension", "T1", "base", "base T1", "gain", "gain std"]))


def phog() -> None:
    """ARM on awa1 with phog.mat, beside two other models. The published figure is 50.6."""
    show(compare(DATA / "awa1", "phog.mat", "arm-binary,arm-real,dap,eszsl"))


def pubfig() -> None:
    """Pair-ordering accuracy on pubfig's test images (must 78, aim 82). The training images choose the penalty."""
    data = read_relative(DATA / "pubfig" / "data.mat")
    train, test = np.flatnonzero(data.for_training), np.flatnonzero(~data.for_training)
    folds = list(StratifiedKFold(5, shuffle=True, random_state=0).split(train, data.labels[train]))
    for kind in (Relative, SharedRelative, KernelRelative):
        best = max(
            (kind(penalty=penalty) for penalty in kind.grid["penalty"]),
            key=lambda model: sum(_ordering(model, data, train[fit], train[check]) for fit, check in folds),
        )
        print(f"{kind.__name__}: {_ordering(best, data, train, test):.1f} with penalty {best.penalty}")


def _ordering(model: Relative, data: RelativeData, fit: np.ndarray, check: np.ndarray) -> float:
    fitted = clone(model).fit(data.features[fit], data.labels[fit], data.orderings)
    return pair_accuracy(fitted.ranks(data.features[check]), data.orderings[data.labels[check]])


def flowers(run: Path) -> None:
    """eszsl with its search on a flowers102 run's features and raw knowledge (must 20 s, aim 5 s)."""
    start = time.perf_counter()
    show(compare(run, models="eszsl", embeddings=["knowledge"]))
    print(f"With loading: {time.perf_counter() - start:.1f} s")


def main() -> None:
    parts = {part.__name__: part for part in (awa, extensions, phog, pubfig)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help="default: all four, unless --flowers is given")
    parser.add_argument("--flowers", type=Path, metavar="RUN", help="a flowers102 run with sentence_embeddings.csv")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"no part called {unknown.pop()}")
    for name in arguments.parts or ([] if arguments.flowers else parts):
        print(f"\n{parts[name].__doc__}")
        parts[name]()
    if arguments.flowers:
        print(f"\n{flowers.__doc__}")
        flowers(arguments.flowers)


if __name__ == "__main__":
    main()
