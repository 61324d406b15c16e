import io

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance

from vgse.data.copies import SIGNATURE_SIZE, copy_families, find_copies, signature
from vgse.data.images import find_images, open_image


def signatures(images):
    return np.array([signature(image.resize((224, 224), Image.Resampling.BILINEAR)) for image in images])


def copy_of(image, scale, quality):
    file = io.BytesIO()
    image.resize((round(image.width * scale), round(image.height * scale))).save(file, "JPEG", quality=quality)
    return open_image(file.getvalue())


def scenes(count):
    coarse = np.random.default_rng(0).integers(0, 256, (count, 9, 12, 3), np.uint8)
    return [Image.fromarray(pixels).resize((320, 240)) for pixels in coarse]


def with_disc(background, x, y, radius, colour):
    image = background.copy()
    ImageDraw.Draw(image).circle((x, y), radius, colour)
    return image


@pytest.mark.parametrize(("scale", "quality"), [(1, 30), (0.33, 70), (2, 85)])
def test_planted_copies_are_found_and_nothing_else(scale, quality):
    pictures = scenes(30)
    queries = [copy_of(picture, scale, quality) for picture in pictures[10:]]
    assert find_copies(signatures(queries), signatures(pictures[:20])).tolist() == [*range(10, 20), *[-1] * 10]


@pytest.mark.parametrize("turn", Image.Transpose)
def test_flipped_and_turned_copies_are_found(turn):
    pictures = scenes(12)
    queries = [copy_of(picture.transpose(turn), 0.6, 75) for picture in pictures[4:]]
    assert find_copies(signatures(queries), signatures(pictures[:8])).tolist() == [4, 5, 6, 7, -1, -1, -1, -1]


@pytest.mark.parametrize(
    ("change", "factor"), [(ImageEnhance.Brightness, 0.6), (ImageEnhance.Brightness, 1.1), (ImageEnhance.Contrast, 0.6)]
)
def test_lightened_and_darkened_copies_are_found(change, factor):
    pictures = scenes(12)
    queries = [change(picture).enhance(factor).transpose(Image.Transpose.FLIP_LEFT_RIGHT) for picture in pictures[4:]]
    assert find_copies(signatures(queries), signatures(pictures[:8])).tolist() == [4, 5, 6, 7, -1, -1, -1, -1]


def test_families_hold_every_copy_however_many_are_identical():
    a, b, c = scenes(3)
    variants = signatures([a, b, copy_of(a, 0.5, 60).transpose(Image.Transpose.ROTATE_90), c, copy_of(b, 1, 50)])
    rows = np.repeat(variants, [40, 1, 40, 1, 2], axis=0)
    assert copy_families(rows).tolist() == [0] * 40 + [1] + [0] * 40 + [2, 1, 1]
    assert copy_families(rows[:0]).tolist() == []


def test_different_drawings_are_not_copies(drawings):
    rows = signatures(open_image(path) for path in find_images(drawings)[::4])
    assert copy_families(rows).tolist() == list(range(len(rows)))


def test_look_alikes_are_not_copies():
    white, scene = Image.new("RGB", (224, 224), "white"), scenes(1)[0]
    noise = np.random.default_rng(0).normal(128, 8, (2, 64, 64, 3)).astype(np.uint8)
    pairs = [
        (with_disc(white, 100, 100, 50, "red"), with_disc(white, 104, 100, 50, "red")),
        (with_disc(white, 100, 100, 12, (255, 0, 0)), with_disc(white, 100, 100, 12, (0, 130, 0))),  # one grey
        (with_disc(scene, 100, 100, 9, "black"), with_disc(scene, 100, 100, 9, "white")),
        (Image.new("RGB", (64, 64), (200, 0, 0)), Image.new("RGB", (64, 64), (203, 0, 0))),
        (Image.fromarray(noise[0]), Image.fromarray(noise[1])),
    ]
    first, second = (signatures(side) for side in zip(*pairs, strict=True))
    assert find_copies(first, second).tolist() == [-1] * len(pairs)
    assert find_copies(first, first).tolist() == list(range(len(pairs)))


def test_any_size_of_picture_and_of_set():
    rows = np.array([signature(Image.new("RGB", size)) for size in [(1, 1), (224, 224), (50, 700)]])
    assert (rows.shape, rows.dtype) == ((3, SIGNATURE_SIZE), np.uint8)
    assert find_copies(rows, rows[:0]).tolist() == [-1] * 3
    assert find_copies(rows[:0], rows).tolist() == []


def test_real_flowers_of_one_class(real_data):
    pictures = [open_image(path) for path in find_images(real_data / "flowers102" / "images" / "snapdragon")[:80]]
    queries = signatures(copy_of(picture, 0.5, 70) for picture in pictures)
    assert find_copies(queries, signatures(pictures[:40])).tolist() == [*range(40), *[-1] * 40]
