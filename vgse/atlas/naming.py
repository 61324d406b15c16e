"""Naming the attributes of a run without parts with SigLIP, from one mosaic of typical patches each."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from PIL import Image

from vgse.arrays import Array
from vgse.atlas.vocabulary import PLAIN, Vocabulary
from vgse.encoders.runtime import TorchBackbone, load_backbone
from vgse.encoders.spec import BackboneSpec
from vgse.encoders.text import DEFAULT_TEXT_MODEL, encode_texts
from vgse.files import bytes_key, cache_folder, fingerprint
from vgse.parallel import core_count
from vgse.progress import track
from vgse.regions.colours import COLOURS
from vgse.regions.watershed import MASK_SIZE
from vgse.shards import Shards

MODEL = DEFAULT_TEXT_MODEL
MOSAIC_CELLS, CELL_SIZE = 4, 112
WORTH_CONVERTING = 64  # For fewer mosaics, converting the model takes longer than it saves.
SHARED_PART = 0.5
CLEAR_TEXTURE = 0.02
LIKELY_COLOURS = 4
NEUTRALS = ("black", "white", "grey")
LEAST_HUE, LEAST_NEUTRAL = 0.2, 0.5  # Shares of the pixels. Shadows and backdrops put some neutral in any patch.


@dataclass(frozen=True)
class Name:
    text: str
    is_scenery: bool = False


@dataclass(frozen=True)
class Appearance:
    """What an attribute's pixels show: the colours that it has, and whether it lacks detail, on or around objects."""

    colours: list[str]
    is_flat: bool = False
    is_backdrop: bool = False


def borne_out(shares: Array) -> list[str]:
    """Those of `COLOURS` whose `shares` of an attribute's patches are enough to name it. Hues come before neutrals."""
    found = dict(zip(COLOURS, shares, strict=True))
    hues = [name for name in COLOURS if name not in NEUTRALS and found[name] >= LEAST_HUE]
    return hues or [name for name in NEUTRALS if found[name] >= LEAST_NEUTRAL]


def name_attributes(
    mosaics: Sequence[Image.Image], appearance: Sequence[Appearance], vocabulary: Vocabulary, device: str = "cpu"
) -> list[Name]:
    """A name for each attribute. Raises InputError where SigLIP is neither cached nor to be downloaded."""
    groups = {
        "a close-up photo of {}.": vocabulary.nouns,
        "a photo of something {}.": vocabulary.colours + vocabulary.textures,
    }
    texts = encode_texts(MODEL, [prompt.format(word) for prompt, words in groups.items() for word in words], device)
    scores = _embed(mosaics, device)[:, : texts.shape[1]] @ texts.T
    scores -= SHARED_PART * scores.mean(axis=0)  # Or everything in a garden would be named `petals`.
    words = [word for group in groups.values() for word in group]
    return [
        choose_name(dict(zip(words, row, strict=True)), vocabulary, found)
        for row, found in zip(scores, appearance, strict=True)
    ]


def choose_name(scores: Mapping[str, float], vocabulary: Vocabulary, appearance: Appearance) -> Name:
    """The best-scoring words that the pixels bear out."""

    def best(words: list[str]) -> list[str]:
        return sorted(words, key=lambda word: -scores[word])

    noun = best(vocabulary.backdrops if appearance.is_backdrop and vocabulary.backdrops else vocabulary.nouns)[0]
    colour = [word for word in best(vocabulary.colours)[:LIKELY_COLOURS] if word in appearance.colours][:1]
    if noun not in vocabulary.parts:
        return Name(" ".join([*colour, noun]), is_scenery=True)
    textures = best([word for word in vocabulary.textures if (word == PLAIN) == appearance.is_flat])
    is_unclear = len(textures) > 1 and scores[textures[0]] - scores[textures[1]] < CLEAR_TEXTURE
    return Name(" ".join([*colour, *([] if is_unclear else textures[:1]), noun]))


def _embed(mosaics: Sequence[Image.Image], device: str) -> Array:
    """Image features, which start with SigLIP's unit embedding. They are cached, so that renaming is quick."""
    is_few = len(mosaics) < WORTH_CONVERTING
    cache = Shards(cache_folder() / "mosaics" / fingerprint(MODEL, is_few))
    keys = [bytes_key(mosaic.tobytes()) for mosaic in mosaics]
    if new := {key: np.array(mosaic) for key, mosaic in zip(keys, mosaics, strict=True) if key not in cache}:
        backbone = (TorchBackbone if is_few else load_backbone)(BackboneSpec(MODEL), device)
        blank = np.zeros((1, MASK_SIZE, MASK_SIZE), np.uint8)
        with ThreadPoolExecutor(core_count()) as pool:
            found = pool.map(lambda pixels: backbone(pixels[None], blank)[0][0], new.values())
            cache.add(list(new), features=np.stack(list(track(found, "Naming", len(new)))))
    return cache.read("features", keys)
