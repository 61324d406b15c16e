"""Make a run of ten times flowers' images in 717 classes, finished as far as `extract`.

python benchmarks/large_set.py FLOWERS_RUN OUT GRID

The images are flowers' own, with trailing bytes. Their features are planted, as the originals' plus noise and a shift
for the class: extracting them would only repeat the extraction benchmark for a quarter of an hour.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from common import WORK

from vgse.data.copies import SIGNATURE_SIZE
from vgse.files import bytes_key
from vgse.pipeline import runner
from vgse.regions.watershed import MASK_SIZE
from vgse.settings import resolve
from vgse.shards import Shards
from vgse.store.folder import RunFolder
from vgse.store.reader import open_run
from vgse.store.spec import RunSpec


def plant(flowers: Path, out: Path, grid: int) -> None:
    small, rng, images = open_run(flowers), np.random.default_rng(0), WORK / "large-images"
    options = runner.Options([], {"segment.grid": grid, "knowledge": WORK / "large.csv"})
    folder, names = RunFolder(out), [f"class{number}" for number in range(717)]
    folder.create()
    large = RunSpec(resolve(small.settings, [], options.flags), small.index)
    masks_store, features_store = (
        Shards(out / "shards" / name) for name in (large.region_shards, large.feature_shards)
    )
    knowledge = small.knowledge.vectors[0][np.arange(717) % 102] + rng.normal(0, 0.01, (717, 1024))
    pd.DataFrame(knowledge, pd.Index(names, name="class")).to_csv(WORK / "large.csv")
    noise = np.random.default_rng(1)  # Apart from `rng`, so that every grid gets the same classes.
    cells = np.arange(MASK_SIZE) * grid // MASK_SIZE
    for copy in range(10):
        for start in range(0, len(small.all_images), 256):
            rows, keys, labels = small.all_images[start : start + 256], [], []
            for row in rows.itertuples():
                labels.append(rng.choice(np.arange(row.label, 717, 102)))
                content = small.image_path(row.path, row.split).read_bytes() + f"{copy} {row.Index}".encode()
                (images / names[labels[-1]]).mkdir(parents=True, exist_ok=True)
                (images / names[labels[-1]] / f"{copy}-{row.Index}.jpg").write_bytes(content)
                keys.append(bytes_key(content))
            masks = np.tile(grid * cells[:, None] + cells, (len(keys), 1, 1)).astype(np.uint8)
            masks_store.add(keys, mask=masks, signature=rng.integers(0, 256, (len(keys), SIGNATURE_SIZE), np.uint8))
            image = small.image_features(rows["key"].tolist()) + 0.1 * np.tile(knowledge[labels], 3)
            image += 0.005 * noise.random(image.shape)
            regions = small.features.read("regions", rows["key"])[:, np.arange(grid**2) % 9]
            regions = regions + 0.005 * noise.random(regions.shape, np.float32)
            features_store.add(keys, image=image.astype(np.float16), regions=regions.astype(np.float16))
    runner.start(images, folder.path, options, unseen=names[-72:], until="extract")


if __name__ == "__main__":
    plant(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
