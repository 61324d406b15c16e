import io
import struct
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms

from vgse.data.images import find_images, open_image
from vgse.errors import InputError

COARSE = np.random.default_rng(0).integers(0, 256, (3, 4, 3), np.uint8)
PICTURE = Image.fromarray(COARSE).resize((128, 96), Image.Resampling.BICUBIC)
GREY = PICTURE.convert("L")


def encode(image, format="PNG", **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def error(image, truth):
    assert (image.mode, image.size) == ("RGB", truth.size)
    return np.abs(np.asarray(image, float) - np.asarray(truth.convert("RGB"))).mean()


@pytest.mark.parametrize(
    ("mode", "format", "tolerance"),
    [
        *[("RGB", format, 0) for format in ("PNG", "BMP", "TIFF", "PPM")],
        *[("RGB", format, 3) for format in ("JPEG", "WEBP", "AVIF")],
        ("RGBA", "PNG", 0),
        ("CMYK", "TIFF", 0),
        ("CMYK", "JPEG", 3),
        ("LAB", "TIFF", 3),
        ("P", "GIF", 20),
    ],
)
def test_every_storage_gives_the_picture(mode, format, tolerance):
    assert error(open_image(encode(PICTURE.convert(mode), format)), PICTURE) <= tolerance


def test_heic():
    assert error(open_image(Path(__file__).parent / "pictures" / "colours.heic"), PICTURE) < 3  # It holds PICTURE.


@pytest.mark.parametrize(
    ("dtype", "scale", "format"),
    [("u1", 1, "PNG"), ("<u2", 257, "PNG"), (">u2", 257, "TIFF"), ("i4", 257, "TIFF"), ("f4", 1 / 255, "TIFF")],
)
def test_grey_of_any_depth(dtype, scale, format):
    deep = Image.fromarray((np.asarray(GREY, float) * scale).astype(dtype))
    assert error(open_image(encode(deep, format)), GREY) == 0


def tiff(values, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, values, photometric="rgb" if values.ndim == 3 else "minisblack", **options)
    return file.getvalue()


def with_alpha(values):
    return np.dstack([values, np.full(values.shape[:2], 65535, np.uint16)])


DEEP_FILES = {
    "grey png": (GREY, imagecodecs.png_encode),
    "grey tiff": (GREY, tiff),
    "grey png with alpha": (GREY, lambda values: imagecodecs.png_encode(with_alpha(values))),
    "png": (PICTURE, imagecodecs.png_encode),
    "png with alpha": (PICTURE, lambda values: imagecodecs.png_encode(with_alpha(values))),
    "ppm": (PICTURE, lambda values: b"P6 128 96 65535\n" + values.astype(">u2").tobytes()),
    "tiff": (PICTURE, tiff),
    "packed tiff": (PICTURE, lambda values: tiff(values, compression="lzw", byteorder=">")),
    "planar tiff": (PICTURE, lambda values: tiff(np.moveaxis(values, 2, 0), planarconfig="separate")),
    "turned tiff": (PICTURE, lambda values: tiff(np.rot90(values), extratags=[(0x0112, "H", 1, 6)])),
}


@pytest.mark.parametrize("kind", DEEP_FILES)
@pytest.mark.parametrize("scale", [1, 4, 1023 / 255, 16, 4095 / 255, 64, 16383 / 255, 257])
def test_data_of_any_depth_in_a_16_bit_file(kind, scale):
    truth, write = DEEP_FILES[kind]
    content = write(np.rint(np.asarray(truth, float) * scale).astype(np.uint16))
    assert error(open_image(content), truth) == 0
    own = Image.open(io.BytesIO(content))
    assert error(open_image(own), truth) == error(open_image(own), truth) == 0


def test_fractions_a_little_over_one_are_not_black():
    assert error(open_image(Image.fromarray(np.asarray(GREY, np.float32) / GREY.getextrema()[1] * 1.02)), GREY) < 30


def test_200_megapixels_are_read_without_a_warning_or_a_change_to_pillows_limit():
    script = """
import io
from PIL import Image
limit, file = Image.MAX_IMAGE_PIXELS, io.BytesIO()
from vgse.data.images import open_image
Image.new("L", (16320, 12240), 90).save(file, "JPEG")
assert open_image(file.getvalue(), 224).getpixel((9, 9)) == (90, 90, 90)
assert Image.MAX_IMAGE_PIXELS == limit
"""
    subprocess.run([sys.executable, "-W", "error", "-c", script], check=True)


@pytest.mark.parametrize("format", ["PNG", "TIFF", "WEBP", "GIF", "BMP"])
@pytest.mark.filterwarnings("error")
def test_no_format_is_held_to_pillows_limit(format, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert open_image(encode(PICTURE, format)).size == PICTURE.size
    assert Image.MAX_IMAGE_PIXELS == 100


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_transparency_is_white_whatever_lies_under_it(mode):
    pixels = np.zeros((4, 4, 4), np.uint8)
    pixels[:2, :, 3] = 255
    image = np.asarray(open_image(encode(Image.fromarray(pixels).convert(mode))))
    assert (image[:2] == 0).all()
    assert (image[2:] == 255).all()


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied_once(format, orientation):
    up = np.asarray(PICTURE)
    swapped = up.swapaxes(0, 1)
    stored = [up, up[:, ::-1], up[::-1, ::-1], up[::-1], swapped, swapped[::-1], swapped[::-1, ::-1], swapped[:, ::-1]]
    exif = Image.Exif()
    exif[0x0112] = orientation
    content = encode(Image.fromarray(stored[orientation - 1]), format, exif=exif)
    assert error(open_image(content), PICTURE) < 3
    assert error(open_image(Image.open(io.BytesIO(content))), PICTURE) < 3
    assert error(open_image(open_image(content)), PICTURE) < 3


def test_an_embedded_profile_is_converted_to_srgb():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"TEMP").replace(b"bXYZ", b"rXYZ").replace(b"TEMP", b"bXYZ")
    swapped = swapped.replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))
    stored = Image.fromarray(np.asarray(PICTURE)[..., ::-1])
    assert error(open_image(encode(stored, icc_profile=swapped)), PICTURE) < 1


def test_damaged_metadata_does_not_lose_the_picture():
    assert error(open_image(encode(PICTURE, "JPEG", exif=b"Exif\0\0junk", icc_profile=b"junk")), PICTURE) < 3


@pytest.mark.parametrize(("size", "expected"), [(200, (128, 96)), (49, (128, 96)), (48, (64, 48)), (6, (8, 6))])
def test_every_kind_of_source_is_reduced_alike(tmp_path, size, expected):
    path = tmp_path / "misnamed.png"
    path.write_bytes(encode(PICTURE, "JPEG", quality=98, subsampling=0))
    own = Image.open(path)
    truth = PICTURE.resize(expected, Image.Resampling.BOX)
    for source in (path, str(path), path.read_bytes(), encode(PICTURE), own, np.asarray(PICTURE)):
        assert error(open_image(source, size), truth) < 1.5
    assert own.size == PICTURE.size


@pytest.mark.parametrize("shape", [(1, 1), (20_000, 2)])
def test_tiny_and_long(shape):
    assert open_image(encode(Image.new("RGB", shape), "JPEG"), 224).size == shape


def test_threads_agree():
    sources = [encode(PICTURE, format) for format in ("JPEG", "PNG", "WEBP", "TIFF")] * 8
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(open_image, sources)) == [open_image(source) for source in sources]


def png_claiming(side):
    content = encode(Image.new("L", (1, 1)))
    header = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    return content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not an image"),
        (b"<html>404</html>", "not an image"),
        (encode(PICTURE, "EPS"), "not an image"),
        (encode(PICTURE, "JPEG")[:900], "broken"),
        (encode(PICTURE)[:900], "broken"),
        (png_claiming(15_000), "limit"),
        (png_claiming(100_000), "limit"),
        (None, "no such file"),
    ],
    ids=["empty", "html", "postscript", "cut-jpeg", "cut-png", "large", "huge", "missing"],
)
def test_bad_files_are_named_with_their_cause(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "bad.jpg").write_bytes(content)
    with pytest.raises(InputError, match=rf"bad\.jpg: .*{cause}"):
        open_image(tmp_path / "bad.jpg")


@pytest.mark.parametrize("source", [np.zeros((8, 8, 3)), np.zeros((3, 8, 8), np.uint8), 5])
def test_other_objects_are_refused(source):
    with pytest.raises(InputError, match="uint8 array of height x width x 3"):
        open_image(source)


def test_find_images_leaves_litter_and_survives_a_link_loop(touch):
    images = ["a/1.JPG", "a/deep/2.heic", "b.webp"]
    litter = ["a/._1.JPG", "a/Thumbs.db", "a/1.JPG~", "__MACOSX/a/1.jpg", "a/.ipynb_checkpoints/1.png", "@eaDir/1.jpg"]
    root = touch(*images, *litter, "run/manifest.json", "run/segment/x", "run/report/map.png")
    (root / "a" / "loop").symlink_to(root)
    assert find_images(root) == [root / path for path in images]
