"""Boxes and masks, against an object planted at 50 to 150 across and 20 to 60 down in a picture of 200 x 100."""

import numpy as np
import pytest
from PIL import ExifTags, Image

from vgse.data.outlines import Outlines
from vgse.errors import InputError
from vgse.regions.masks import bounding_box

PATHS = ["emu/a.jpg", "emu/b.jpg", "fox/b.jpg"]
PLANTED = [0.25, 0.2, 0.75, 0.6]
MASK = np.pad(np.ones((40, 100), np.uint8), [(20, 40), (50, 50)])


@pytest.fixture
def read(tmp_path):
    """Reads a source beside the folder `images`, after writing any text into it."""
    for path in PATHS:
        (tmp_path / "images" / path).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (200, 100)).save(tmp_path / "images" / path)
    (tmp_path / "masks" / "emu").mkdir(parents=True)

    def outlines(text=None, name="boxes.csv"):
        if text:
            (tmp_path / name).write_text(text.format(home=tmp_path))
        found = Outlines(tmp_path / (name if text else "masks"), tmp_path / "images", PATHS)
        return [found.of(path) for path in PATHS]

    return outlines


@pytest.mark.parametrize(
    "text",
    [
        "path,left,top,right,bottom\nemu/a.jpg,50,20,150,60\nemu/b.jpg,,,,",
        "path,x,y,width,height\nimages/emu/a.jpg,50.0,20,100,40\nemu/gone.jpg,50,20,100,40",
        "filename,width,height,class,xmin,ymin,xmax,ymax\na.jpg,200,100,emu,50,20,150,60",
        "Boxes\n\nPhoto;bbox_x;bbox_y;bbox_w;bbox_h\nemu\\a.jpg;0,25;0,2;0,5;0,4",
        "path,y1,x1,y2,x2\n{home}/images/emu/a.jpg,20%,25%,60%,75%",
        "path,x0,y0,x1,y1\nemu/a.jpg,50,20,100,60\n./emu/a.jpg,100,20,150,60",
    ],
)
def test_a_box_is_read_however_it_is_written(read, text):
    first, *others = read(text)
    assert (set(np.unique(first)), others) == ({-1, 0}, [None, None])
    np.testing.assert_allclose(bounding_box(first == 0), PLANTED, atol=0.005)
    assert (first == 0).mean() == pytest.approx(0.2, abs=0.005)


def test_cubs_boxes_are_matched_by_id(read, tmp_path):
    with pytest.raises(InputError, match=r"images\.txt"):
        read("7 50.0 20.0 100.0 40.0\n", "bounding_boxes.txt")
    (tmp_path / "images.txt").write_text("1 emu/a.jpg\n7 fox/b.jpg\n")
    first, _, last = read("7 50.0 20.0 100.0 40.0\n1 0.0 0.0 203.0 100.0\n", "bounding_boxes.txt")
    np.testing.assert_allclose(bounding_box(last == 0), PLANTED, atol=0.005)
    assert (first == 0).all()


def test_pixels_count_in_the_upright_picture(read, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.new("RGB", (100, 200)).save(tmp_path / "images" / PATHS[0], exif=exif)
    (tmp_path / "images" / PATHS[1]).write_text("broken")
    first, broken, _ = read("path,x,y,w,h\nemu/a.jpg,50,20,100,40\nemu/b.jpg,50,20,100,40")
    np.testing.assert_allclose(bounding_box(first == 0), PLANTED, atol=0.005)
    assert broken is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("emu/a.jpg,50,20,150,60", "needs a header"),
        ("path,x,y,w,h\nb.jpg,50,20,100,40", "could be emu/b.jpg or fox/b.jpg"),
        ("path,x,y,w,h\nowl/a.jpg,50,20,100,40", "names none of the images"),
        ("path,x,y,w,h\n,50,20,100,40", "line 2: the path is missing"),
        ("path,x,y,w,h\nemu/a.jpg,50,,100,40", "line 2.*four numbers"),
        ("path,x,y,w,h\nemu/a.jpg,50,20,100,40\nemu/b.jpg,0.1,0.1,0.5,0.5", "one unit"),
        ("path,x,y,w,h\nemu/a.jpg,25.5,20,50,40", "pixels or percentages"),
        ("path,x,y,w,h\nemu/a.jpg,0.5,0.5,0.8,0.8", "not its centre"),
        ("path,x,y,w,h\nemu/a.jpg,150,60,300,120", "outside its picture of 200 x 100"),
        ("path,left,top,right,bottom\nemu/a.jpg,150,20,40,40", "no width"),
        ("path,x,y,w,h,x,y,w,h\nemu/a.jpg,1,1,9,9,50,20,100,40", "each box a row"),
    ],
)
def test_doubtful_boxes_are_refused(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("a.png", MASK),
        ("a.jpg.png", MASK.astype(bool)),
        ("a.jpg", 255 * MASK),
        ("a.tif", MASK.astype(np.uint16) * np.where(np.arange(200) < 100, 1, 900).astype(np.uint16)),
        ("a.png", np.dstack([0 * MASK, 0 * MASK, MASK])[::2, ::2]),
        ("a.png", np.dstack([255 - MASK, 255 - MASK, 255 - MASK, 255 * MASK])),
        ("a.png", 200 * MASK + np.random.default_rng(0).integers(0, 40, MASK.shape, np.uint8)),
    ],
    ids=["ones", "bits", "jpeg", "labels", "small and blue", "cut out", "soft"],
)
def test_a_mask_is_read_however_it_is_saved(read, tmp_path, name, values):
    Image.fromarray(values).save(tmp_path / "masks" / "emu" / name)
    Image.fromarray(0 * MASK).save(tmp_path / "masks" / "emu" / "b.png")
    first, *others = read()
    assert (set(np.unique(first)), others) == ({-1, 1}, [None, None])
    np.testing.assert_allclose(bounding_box(first == 1), PLANTED, atol=0.005)


@pytest.mark.parametrize(
    ("masks", "cause"),
    [
        ({"a.png": 1 - MASK}, "inverted"),
        ({"a.png": MASK.T}, "is 100 x 200, but its picture is 200 x 100"),
        ({"a.png": MASK, "a.bmp": MASK}, "Keep one"),
        ({"a_mask.png": MASK}, "would be emu/a.png"),
    ],
)
def test_doubtful_masks_are_refused(read, tmp_path, masks, cause):
    for name, values in masks.items():
        Image.fromarray(values).save(tmp_path / "masks" / "emu" / name)
    with pytest.raises(InputError, match=cause):
        read()


def test_masks_that_were_taken_for_a_class_are_refused(read, tmp_path):
    with pytest.raises(InputError, match="outside the data set"):
        Outlines(tmp_path / "images" / "fox", tmp_path / "images", PATHS)
