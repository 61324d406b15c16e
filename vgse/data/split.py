"""The seeded split of seen classes into training and test images."""

import hashlib
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence


def choose_test(
    labels: Sequence[int], units: Sequence[str], fraction: float, seed: int, preferred: Collection[str] = ()
) -> set[str]:
    """The units to test on: in each class, the `fraction` with the lowest seeded hash.

    A unit is an image's path, or its group, which may span classes and moves whole. Every class keeps a training
    image. `preferred` units go first, and may take up to half of a class.
    """
    members: defaultdict[str, list[int]] = defaultdict(list)
    for label, unit in zip(labels, units, strict=True):
        members[unit].append(label)
    sizes = Counter(labels)
    quota = {label: min(round(size * fraction), size - 1) for label, size in sizes.items()}
    taken = dict.fromkeys(sizes, 0)
    test = set()
    for unit in sorted(members, key=lambda unit: (unit not in preferred, _hash(unit, seed))):
        inside = members[unit]
        if len(inside) == 1 and unit not in preferred:  # The rule below, without its cost for each of 100,000 images.
            if taken[inside[0]] < quota[inside[0]]:
                taken[inside[0]] += 1
                test.add(unit)
            continue
        wanted = 2 * sum(taken[label] < quota[label] for label in inside) > len(inside)
        after = {label: taken[label] + count for label, count in Counter(inside).items()}
        leaves_one = all(count < sizes[label] for label, count in after.items())
        leaves_half = all(2 * count <= sizes[label] for label, count in after.items())
        if (wanted and leaves_one) or (unit in preferred and leaves_half):
            taken.update(after)
            test.add(unit)
    return test


def _hash(unit: str, seed: int) -> bytes:
    # NFC, because macOS and Linux spell one accented file name differently.
    return hashlib.sha256(f"{seed}:{unicodedata.normalize('NFC', unit)}".encode()).digest()
