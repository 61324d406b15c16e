"""The words that stand for each class name before a text encoder or word vectors, and which names have none."""

import re
from collections import defaultdict
from collections.abc import Sequence

from vgse.data.names import name_words
from vgse.knowledge.wordnet import synonyms, with_definition

_SIGNS = {"+": " plus ", "-": " minus ", "#": " sharp "}
_SIGN = re.compile(r"[-+]|(?<=^[a-g])#$")
_HASH = re.compile(r"(?=.*\d)[0-9a-f]{6,}|(?:[a-z]*\d+[a-z]+){2,}\d*")
_PLACEHOLDERS = {
    *("class", "cls", "label", "lbl", "category", "type", "group", "cluster", "folder", "item", "object", "obj"),
    *("species", "taxon", "otu", "sku", "product", "sample", "subject", "img", "image", "number", "code"),
}


def name_texts(names: Sequence[str], seen: Sequence[bool]) -> list[str]:
    """Each name in lower-case words, or "" for a name that says nothing of its class, such as `001` or `class_07`.

    Signs are spelled, since tokenizers drop them, and WordNet ids are looked up. Unseen classes change no other text.
    """
    texts = [_in_words(synonyms(name)[0]) for name in names]
    serial = _serial_stems([text for text, is_seen in zip(texts, seen, strict=True) if is_seen])
    texts = ["" if _is_code(text) or _stem_and_number(text)[0] in serial else text for text in texts]
    taken = {text for text, is_seen in zip(texts, seen, strict=True) if is_seen}
    for row, name in enumerate(names):
        if not seen[row] and texts[row] and texts[row] in taken and (definition := with_definition(name)):
            texts[row] = definition.lower()
        taken.add(texts[row])
    return texts


def _in_words(name: str) -> str:
    spelled = (_SIGN.sub(lambda sign: _SIGNS[sign[0]], word) for word in name_words(name))
    return " ".join(" ".join(spelled).split())


def _is_code(text: str) -> bool:
    """Whether a text has no real word: only numbers, single letters, hashes and words like `class` before a number."""
    if not text.isascii():
        return False
    if _HASH.fullmatch(text.replace(" ", "")) and not re.search(r"\b[a-z]*[g-z][a-z]{2,}\b|\b[a-z]{2,}[g-z]", text):
        return True
    words = re.findall(r"[a-z]+", text)
    if re.search(r"\d", text):
        return all(len(word) < 3 or word in _PLACEHOLDERS or word in ("plus", "minus") for word in words)
    return all(len(word) < 2 or (word in _PLACEHOLDERS and len(words[-1]) < 2) for word in words)


def _stem_and_number(text: str) -> tuple[str, int]:
    """`bird 07` gives ("bird", 7), and a text that ends in no number ("", 0)."""
    match = re.fullmatch(r"(\D+?) ?(\d{1,9})", text)
    return (match[1], int(match[2])) if match else ("", 0)


def _serial_stems(texts: list[str]) -> set[str]:
    """The words that are merely counted off, as in `bird 1`, `bird 2`, `bird 4`, but not in `boeing 737`."""
    numbers = defaultdict(list)
    for stem, number in map(_stem_and_number, texts):
        numbers[stem].append(number)
    return {stem for stem, found in numbers.items() if stem and len(found) >= 3 and max(found) <= 3 * len(found)}
