"""Naming attributes with SigLIP, from one mosaic of typical patches each."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from joblib import cpu_count
from PIL import Image

from vgse.arrays import Array
from vgse.atlas.colours import borne_out
from vgse.atlas.photos import Specimen
from vgse.atlas.vocabulary import Vocabulary
from vgse.files import bytes_key, cache_folder, fingerprint
from vgse.patches.runtime import TorchBackbone, load_backbone
from vgse.patches.spec import BackboneSpec
from vgse.patches.watershed import MASK_SIZE
from vgse.progress import track
from vgse.relations.text import DEFAULT_TEXT_MODEL, encode_texts
from vgse.shards import Shards

MODEL = DEFAULT_TEXT_MODEL
MOSAIC_CELLS, CELL_SIZE = 4, 112
WORTH_CONVERTING = 64  # For fewer mosaics, converting the model takes longer than it saves.
SHARED_PART = 0.7
CLEAR_TEXTURE = 0.02


@dataclass(frozen=True)
class Name:
    text: str
    is_scenery: bool = False


def name_attributes(
    specimens: Sequence[Specimen], is_plain: Array, vocabulary: Vocabulary, device: str = "cpu"
) -> list[Name]:
    """A name for each attribute. Raises InputError where SigLIP is neither cached nor to be downloaded."""
    groups = {
        "a close-up photo of {}.": vocabulary.parts + vocabulary.scenery,
        "a photo of something {}.": vocabulary.colours + vocabulary.textures,
    }
    texts = encode_texts(MODEL, [prompt.format(word) for prompt, words in groups.items() for word in words], device)
    scores = _embed([specimen.picture for specimen in specimens], device)[:, : texts.shape[1]] @ texts.T
    scores -= SHARED_PART * scores.mean(axis=0)  # Or everything in a garden would be named `petals`.
    words = [word for group in groups.values() for word in group]
    return [
        choose_name(dict(zip(words, row, strict=True)), vocabulary, borne_out(specimen.colours), plain)
        for row, specimen, plain in zip(scores, specimens, is_plain, strict=True)
    ]


def choose_name(scores: Mapping[str, float], vocabulary: Vocabulary, colours: list[str], is_plain: bool) -> Name:
    """The best-scoring words, held to the pixels: only `colours` may be used, and a plain patch is no part."""

    def best(words: list[str]) -> list[str]:
        return sorted(words, key=lambda word: -scores[word])

    noun = best(vocabulary.scenery if is_plain and vocabulary.scenery else vocabulary.parts + vocabulary.scenery)[0]
    colour = best([word for word in vocabulary.colours if word in colours])[:1]
    textures, is_scenery = best(vocabulary.textures), noun in vocabulary.scenery
    is_clear = len(textures) > 1 and scores[textures[0]] - scores[textures[1]] >= CLEAR_TEXTURE
    return Name(" ".join([*colour, *(textures[:1] if is_clear and not is_scenery else []), noun]), is_scenery)


def _embed(mosaics: Sequence[Image.Image], device: str) -> Array:
    """Image features, which start with SigLIP's unit embedding. They are cached, so that renaming is quick."""
    is_few = len(mosaics) < WORTH_CONVERTING
    cache = Shards(cache_folder() / "mosaics" / fingerprint(MODEL, is_few))
    keys = [bytes_key(mosaic.tobytes()) for mosaic in mosaics]
    if new := {key: np.array(mosaic) for key, mosaic in zip(keys, mosaics, strict=True) if key not in cache}:
        backbone = (TorchBackbone if is_few else load_backbone)(BackboneSpec(MODEL), device)
        blank = np.zeros((1, MASK_SIZE, MASK_SIZE), np.uint8)
        with ThreadPoolExecutor(cpu_count()) as pool:
            found = pool.map(lambda pixels: backbone(pixels[None], blank)[0][0], new.values())
            cache.add(list(new), features=np.stack(list(track(found, "Naming", len(new)))))
    return cache.read("features", keys)
