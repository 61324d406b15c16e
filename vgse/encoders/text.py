"""Vectors for texts, from the text tower of SigLIP or CLIP, or from a sentence encoder."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from vgse.arrays import Array, unit_rows
from vgse.encoders.pretrained import WEIGHTS, load_transformer, model_folder
from vgse.errors import InputError
from vgse.files import cache_folder, content_key, fingerprint, read_json
from vgse.progress import track
from vgse.shards import Shards

DEFAULT_TEXT_MODEL = "google/siglip-base-patch16-224"
BATCH = 32


def encode_texts(model: str, texts: Sequence[str], device: str = "cpu") -> Array:
    """A unit vector for each text. Vectors are cached on disk, and the model is loaded only for new texts."""
    identity = content_key(Path(model) / WEIGHTS) if (Path(model) / WEIGHTS).is_file() else model
    cache = Shards(cache_folder() / "texts" / fingerprint(identity))
    new = sorted({text for text in texts if fingerprint(text) not in cache})
    starts = range(0, len(new), BATCH)
    for start in track(starts, "Encoding texts, once", len(starts)):
        batch = new[start : start + BATCH]
        cache.add([fingerprint(text) for text in batch], vectors=_encode(model, batch, device))
    _load.cache_clear()
    return cache.read("vectors", map(fingerprint, texts))


def is_image_text(model: str) -> bool:
    """Whether the encoder learned from pictures too, as SigLIP and CLIP did."""
    return model == DEFAULT_TEXT_MODEL or "vision_config" in read_json(model_folder(model) / "config.json")


@functools.lru_cache(maxsize=1)
def _load(name: str, device: str) -> tuple[Any, Any]:
    folder = model_folder(name)
    model = load_transformer(folder)
    if hasattr(model, "get_text_features"):
        del model.vision_model

    from transformers import AutoTokenizer

    try:
        return AutoTokenizer.from_pretrained(folder, trust_remote_code=False), model.to(device)
    except (OSError, ValueError) as error:
        raise InputError(f"{name}: not a text encoder, as it has no usable tokenizer.") from error


def _encode(name: str, texts: list[str], device: str) -> Array:
    import torch

    tokenizer, model = _load(name, device)
    config = getattr(model.config, "text_config", model.config)
    length = min(tokenizer.model_max_length, getattr(config, "max_position_embeddings", 512))
    is_siglip = model.config.model_type.startswith("siglip")  # It was trained on full padding, with no mask.
    padding = "max_length" if is_siglip else "longest"
    tokens = tokenizer(texts, padding=padding, max_length=length, truncation=True, return_tensors="pt").to(device)
    with torch.inference_mode():
        if hasattr(model, "get_text_features"):
            vectors = model.get_text_features(input_ids=tokens["input_ids"]).pooler_output
        else:
            vectors = (model(**tokens).last_hidden_state * tokens["attention_mask"][..., None]).sum(dim=1)
    return unit_rows(vectors.cpu().numpy())
