"""The baselines for speed. Run as a script, it prints the seconds an image that one of them takes.

python benchmarks/literal.py literal|eager
"""

import subprocess
import sys
import time

from common import DATA


def literal_photo_seconds() -> float:
    """The unit of the time budgets. It is measured in a process of its own, which leaves the caller small."""
    return baseline_seconds("literal")


def baseline_seconds(name: str) -> float:
    return float(subprocess.run([sys.executable, __file__, name], capture_output=True, check=True).stdout)


def measure(name: str) -> float:
    """`literal`: full-size watershed, then the picture and its nine region crops through ResNet-50 in eager float32.

    `eager`: whole pictures through the same network, with no regions. Batches above 4 are slower on a CPU.
    """
    import numpy as np
    import torch
    from PIL import Image
    from skimage.filters import sobel
    from skimage.measure import regionprops
    from skimage.segmentation import watershed
    from torchvision import models, transforms

    network = models.resnet50().eval()  # Its time does not depend on its weights.
    prepare = transforms.Compose([transforms.Resize((224, 224)), transforms.ToTensor()])

    def views(path):
        photo = Image.open(path).convert("RGB")
        if name == "eager":
            return [photo]
        seeds = np.zeros((photo.height, photo.width), int)
        rows, columns = (np.array([1, 3, 5]) * side // 6 for side in seeds.shape)
        seeds[np.ix_(rows, columns)] = np.arange(1, 10).reshape(3, 3)
        regions = regionprops(watershed(sobel(np.asarray(photo.convert("L"))), seeds, compactness=0.001))
        return [photo, *(photo.crop((box.bbox[1], box.bbox[0], box.bbox[3], box.bbox[2])) for box in regions)]

    def run(paths, batch):
        for start in range(0, len(paths), batch):
            network(torch.stack([prepare(view) for path in paths[start : start + batch] for view in views(path)]))

    photos = sorted((DATA / "photos").glob("*.jpg"))
    photos, batch = (photos * 2, 4) if name == "eager" else (photos[::3], 1)
    with torch.inference_mode():
        run(photos[:batch], batch)
        start = time.perf_counter()
        run(photos, batch)
    return (time.perf_counter() - start) / len(photos)


if __name__ == "__main__":
    print(measure(sys.argv[1]))
