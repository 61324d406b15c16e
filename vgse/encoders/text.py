"""Vectors for texts, from the text tower of SigLIP or CLIP, or from a sentence encoder."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from vgse.arrays import Array, unit_rows
from vgse.encoders.hub import WEIGHTS
from vgse.encoders.pretrained import load_transformer, loading, model_folder, weights_key
from vgse.errors import InputError
from vgse.files import cache_folder, fingerprint, read_json
from vgse.progress import track
from vgse.shards import Shards

DEFAULT_TEXT_MODEL = "google/siglip-base-patch16-224"
BATCH = 32
VECTORS_VERSION = 2  # Raise it when a text would get another vector, so that cached ones are made again.
_MODEL_SUFFIXES = (".safetensors", ".json", ".model", ".txt")


def encode_texts(model: str, texts: Sequence[str], device: str = "cpu", revision: str = "") -> Array:
    """A unit vector for each text. Vectors are cached on disk, and the model is loaded only for new texts.

    A text that is too long for the encoder is split, and gets the mean of its pieces' vectors, weighted by length.
    `revision`, from `model_revision`, pins the weights.
    """
    folder = model_folder(model, revision)
    cache = Shards(cache_folder() / "texts" / fingerprint(_files_key(folder), VECTORS_VERSION))
    if new := sorted({text for text in texts if fingerprint(text) not in cache}):
        encoder = _TextTower(folder, device) if _has_vision(folder) else _SentenceEncoder(folder, device)
        starts = range(0, len(new), BATCH)
        for start in track(starts, "Encoding texts, once", len(starts)):
            batch = new[start : start + BATCH]
            vectors = _encode_whole(encoder, batch)
            if not np.isfinite(vectors).all():
                raise InputError(f"{model}: gives vectors that are not finite numbers. Its weights may be damaged.")
            cache.add([fingerprint(text) for text in batch], vectors=vectors)
    return cache.read("vectors", map(fingerprint, texts))


def is_image_text(model: str, revision: str = "") -> bool:
    """Whether the encoder learned from pictures too, as SigLIP and CLIP did."""
    return model == DEFAULT_TEXT_MODEL or _has_vision(model_folder(model, revision))


def _has_vision(folder: Path) -> bool:
    return (folder / "config.json").is_file() and "vision_config" in read_json(folder / "config.json")


def _files_key(folder: Path) -> str:
    """A hash of the weights, the tokenizer and the configuration, so that mending any of them gives new vectors."""
    files = [path for path in [*folder.glob("*"), *folder.glob("[0-9]_*/*")] if path.suffix in _MODEL_SUFFIXES]
    return fingerprint({path.relative_to(folder).as_posix(): weights_key(path) for path in files if path.is_file()})


class _TextTower:
    """SigLIP's or CLIP's text encoder. `window` is the most tokens that it reads."""

    def __init__(self, folder: Path, device: str) -> None:
        from transformers import AutoTokenizer

        model = load_transformer(folder)
        if not hasattr(model, "get_text_features"):
            raise InputError(f"{folder}: not a SigLIP or CLIP model, nor a sentence encoder.")
        del model.vision_model
        with loading(folder):
            self._tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        _check_tokenizer(self._tokenizer, folder)
        self._model = model.to(device)
        # SigLIP was trained on lower case, padded to the full window, with no mask. SigLIP 2's tokenizer keeps case.
        self._is_siglip = model.config.model_type.startswith("siglip")
        self.window = min(self._tokenizer.model_max_length, model.config.text_config.max_position_embeddings)

    def count_tokens(self, text: str) -> int:
        return len(self._tokenize([text])["input_ids"][0])

    def encode(self, texts: list[str]) -> Array:
        import torch

        padding = "max_length" if self._is_siglip else "longest"
        tokens = self._tokenize(texts, padding=padding, max_length=self.window, truncation=True, return_tensors="pt")
        with torch.inference_mode():
            output = self._model.get_text_features(input_ids=tokens["input_ids"].to(self._model.device))
        return output.pooler_output.cpu().numpy()

    def _tokenize(self, texts: list[str], **options: Any) -> Any:
        return self._tokenizer([text.lower() for text in texts] if self._is_siglip else texts, **options)


class _SentenceEncoder:
    """A model that sentence-transformers runs, with the pooling, layers and prompt that its files ask for."""

    def __init__(self, folder: Path, device: str) -> None:
        from sentence_transformers import SentenceTransformer
        from transformers import PreTrainedTokenizerBase

        if any(folder.glob("*sentence_*.json")) and not (folder / "modules.json").is_file():
            raise InputError(f"{folder}: modules.json is missing, which says how to pool. Put it beside {WEIGHTS}.")
        with loading(folder):
            self._model = SentenceTransformer(
                str(folder),
                device=device,
                trust_remote_code=False,
                local_files_only=True,
                model_kwargs={"use_safetensors": True, "dtype": "float32"},
            )
        self._prompt = self._model.prompts.get(self._model.default_prompt_name or "") or ""
        self.window = math.inf  # A table of word vectors reads any length.
        if isinstance(self._model.tokenizer, PreTrainedTokenizerBase):
            _check_tokenizer(self._model.tokenizer, folder)
            self.window = self._model.max_seq_length or math.inf

    def count_tokens(self, text: str) -> int:
        return len(self._model.tokenizer.encode(self._prompt + text))

    def encode(self, texts: list[str]) -> Array:
        return np.asarray(self._model.encode(texts, batch_size=BATCH, show_progress_bar=False))


def _check_tokenizer(tokenizer: Any, folder: Path) -> None:
    """Without its files, transformers makes a tokenizer that knows no word, and every text gets the same vector."""
    vocabularies = sorted({"tokenizer.json", *tokenizer.vocab_files_names.values()})
    if tokenizer.vocab_files_names and not any((folder / name).is_file() for name in vocabularies):
        raise InputError(f"{folder}: the tokenizer's files are missing. Put {' or '.join(vocabularies)} there.")


def _encode_whole(encoder: _TextTower | _SentenceEncoder, texts: list[str]) -> Array:
    """A unit vector for each text, however long."""
    split = [_split_to_fit(encoder, text) for text in texts]
    pieces = [piece for parts in split for piece in parts]
    batches = [encoder.encode(pieces[start : start + BATCH]) for start in range(0, len(pieces), BATCH)]
    by_text = np.split(unit_rows(np.concatenate(batches)), np.cumsum([len(parts) for parts in split])[:-1])
    pooled = [
        vectors[0] if len(parts) == 1 else unit_rows(np.array([*map(encoder.count_tokens, parts)]) @ vectors)
        for parts, vectors in zip(split, by_text, strict=True)
    ]
    return np.array(pooled, np.float32)


def _split_to_fit(encoder: _TextTower | _SentenceEncoder, text: str) -> list[str]:
    """`text` in pieces that fit the window: halved between sentences, failing that words, failing that letters."""
    if len(text) < 2 or encoder.count_tokens(text) <= encoder.window:
        return [text]
    text = text.strip()
    middle = len(text) // 2
    cuts = [gap.start() for gap in re.finditer(r"(?<=[.!?;])\s|\n", text)]
    cuts = cuts or [gap.start() for gap in re.finditer(r"\s", text)] or [middle]
    cut = min(cuts, key=lambda position: abs(position - middle))
    return [*_split_to_fit(encoder, text[:cut]), *_split_to_fit(encoder, text[cut:].lstrip())]
