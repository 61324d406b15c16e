"""The text vectors that an image-text backbone scores pictures against."""

import numpy as np

from vgse.arrays import Array, unit_rows
from vgse.encoders.text import encode_texts
from vgse.knowledge.sources import Classes, text_vectors

CLOSE_UP = "a close-up photo of the {}."
DOMAINS = (
    *("object", "flower", "bird", "dog", "cat", "animal", "insect", "fish", "tree", "plant", "mushroom", "fruit"),
    *("food", "car", "aircraft", "vehicle", "place", "building", "clothing", "furniture", "tool", "musical instrument"),
)


def class_vectors(model: str, classes: Classes, prompt: str, device: str, revision: str = "") -> Array:
    """Each class's unit vector, as the mean over two prompts, or zeros if neither name nor description says anything.

    Where most seen classes are of one kind, the prompts say so: "a type of flower".
    """
    prompts = [prompt, CLOSE_UP]
    kinds = encode_texts(model, [f"a photo of a {domain}." for domain in DOMAINS], device, revision)
    seen = text_vectors(model, classes, prompt, device, revision)[list(classes.seen)]
    votes = np.bincount((seen[seen.any(axis=1)] @ kinds.T).argmax(axis=1), minlength=1)
    if votes.argmax() and 2 * votes.max() > votes.sum():
        ending = f", a type of {DOMAINS[votes.argmax()]}."
        prompts = [text if "a type of" in text else text.removesuffix(".") + ending for text in prompts]
    return unit_rows(np.sum([text_vectors(model, classes, text, device, revision) for text in prompts], axis=0))
