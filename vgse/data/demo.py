"""A small drawn data set of birds whose attributes are known, because they were planted."""

import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vgse.data.drawn_birds import Bird, draw_bird
from vgse.errors import InputError
from vgse.files import whole

IMAGES_PER_CLASS = 10
CROWNS, BREASTS = ("red", "yellow", "blue", "black"), ("yellow", "orange", "white")
WINGS, TAILS = ("blue", "green", "purple"), ("red", "green", "black")
KINDS = {"short": "finch", "long": "sunbird"}  # by the beak


@dataclass(frozen=True)
class Demo:
    images: Path  # a folder for each class
    unseen: Path  # classes that are new combinations of the seen classes' attributes
    attributes: Path  # class by planted attribute, such as "red crown", 0 or 1


def demo_classes() -> dict[str, Bird]:
    """Each class's bird: every crown with every breast and beak. Wings, tails and patterns go round in turn."""
    birds = [
        Bird(
            crown,
            breast,
            WINGS[(i + j + k) % 3],
            TAILS[(i + 2 * j) % 3],
            ("plain", "barred")[(i // 2 + j + k) % 2],
            beak,
        )
        for i, crown in enumerate(CROWNS)
        for j, breast in enumerate(BREASTS)
        for k, beak in enumerate(KINDS)
    ]
    return {f"{bird.crown}-crowned {bird.breast}-breasted {KINDS[bird.beak]}": bird for bird in birds}


def planted_attributes(bird: Bird) -> list[str]:
    """Such as "red crown", "barred wing" and "long beak"."""
    parts = ("crown", "breast", "wing", "tail", "wing", "beak")
    return [f"{trait} {part}" for trait, part in zip(bird, parts, strict=True)]


def draw_demo(folder: Path, seed: int = 0) -> Demo:
    """Draw the pictures, the list of unseen classes and the table into `folder`. Files that are there are kept."""
    demo, classes = Demo(folder / "images", folder / "unseen.txt", folder / "attributes.csv"), demo_classes()
    for label, (name, bird) in enumerate(classes.items()):
        for number in range(IMAGES_PER_CLASS):
            if not (path := demo.images / name / f"{number:02d}.jpg").exists():
                encoded = io.BytesIO()
                picture = draw_bird(bird, np.random.default_rng([seed, label, number]))
                picture.save(encoded, "JPEG", quality=92, subsampling=0)
                _write(path, encoded.getvalue())

    planted = {name: planted_attributes(bird) for name, bird in classes.items()}
    attributes = list(dict.fromkeys(one for part in zip(*planted.values(), strict=True) for one in part))
    rows = [[name, *(str(int(attribute in own)) for attribute in attributes)] for name, own in planted.items()]
    table = [",".join(row) for row in [["class", *attributes], *rows]]
    for path, lines in ((demo.unseen, list(classes)[1::5]), (demo.attributes, table)):
        if not path.exists():
            _write(path, "".join(f"{line}\n" for line in lines).encode())
    return demo


def _write(path: Path, content: bytes) -> None:
    try:
        with whole(path) as partial:  # An interrupted drawing must not pass for a finished one.
            partial.write_bytes(content)
    except OSError as error:
        raise InputError(f"{path}: cannot write the demo's files ({error.strerror}).") from error
