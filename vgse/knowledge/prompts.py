"""The text vectors that an image-text backbone scores pictures against."""

from dataclasses import replace

import numpy as np

from vgse.arrays import Array, unit_rows
from vgse.encoders.text import encode_texts
from vgse.knowledge.sources import Classes, text_vectors

CLOSE_UP = "a close-up photo of the {}."
DOMAINS = (
    *("object", "flower", "bird", "dog", "cat", "animal", "insect", "fish", "tree", "plant", "mushroom", "fruit"),
    *("food", "car", "aircraft", "vehicle", "place", "building", "clothing", "furniture", "tool", "musical instrument"),
)
NONSENSE = (
    *("zorblax", "quenvit", "fribnol", "dakumep", "vorlith", "plimzo"),
    *("gathrum", "snerkle", "bivolak", "tuzemin", "mordwex", "klapsu"),
)
NONSENSE_REACH = 3.0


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


def unknown_names(model: str, classes: Classes, prompt: str, device: str, revision: str = "") -> list[str]:
    """The names that tell the model nothing: codes, and those that it reads much as it reads any made-up word.

    Made-up words all lie close together. A name is among them if it is not far outside their own spread, and far nearer
    to them than the seen classes' names are.
    """
    count = len(classes.names)
    probed = replace(classes, names=[*classes.names, *NONSENSE], seen=[*classes.seen, *[False] * len(NONSENSE)])
    vectors = class_vectors(model, replace(probed, descriptions={}), prompt, device, revision)
    distances, has_vector = 1 - vectors @ unit_rows(vectors[count:].mean(axis=0)), vectors.any(axis=1)
    usual = distances[has_vector & np.array(probed.seen)]
    reach = min(NONSENSE_REACH * np.median(distances[count:]), np.median(usual) / 2 if len(usual) else 1)
    return np.array(classes.names)[((distances < reach) | ~has_vector)[:count]].tolist()
