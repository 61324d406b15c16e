import numpy as np
import pytest

from vgse.data.copies import find_copies, signature
from vgse.data.dataset import index_dataset
from vgse.data.demo import COLOURS, SHAPES, TEXTURES, draw_demo
from vgse.data.images import find_images, open_image
from vgse.data.tables.classes import read_class_table


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return draw_demo(tmp_path_factory.mktemp("demo"))


def test_unseen_classes_are_new_combinations_of_seen_attributes(demo):
    dataset, table = index_dataset(demo.images, unseen=demo.unseen), read_class_table(demo.attributes)
    planted, seen = np.array([table[name] for name in dataset.classes]), np.array(dataset.seen)
    attributes = np.array([*COLOURS, *TEXTURES, *SHAPES])
    assert ["_".join(attributes[row == 1]) for row in planted] == dataset.classes
    assert planted[seen].sum(axis=0).min() >= 5
    assert planted[~seen].sum(axis=0).min() >= 1


def test_pictures_show_their_colour_and_none_is_a_copy(demo):
    paths = find_images(demo.images)
    pictures = [open_image(path) for path in paths]
    for path, picture in list(zip(paths, pictures, strict=True))[::7]:
        pixels = np.asarray(picture, float)[::4, ::4].reshape(-1, 3)
        paint = pixels[np.ptp(pixels, axis=1) > 100].mean(axis=0)
        assert path.parent.name.startswith(min(COLOURS, key=lambda name: np.linalg.norm(paint - COLOURS[name])))
    rows = np.array([signature(picture) for picture in pictures])
    assert (find_copies(rows[::2], rows[1::2]) == -1).all()


def test_a_rerun_draws_only_what_is_missing_and_draws_it_the_same(demo):
    kept, lost = find_images(demo.images)[100:102]
    content, written = lost.read_bytes(), kept.stat().st_mtime_ns
    lost.unlink()
    assert draw_demo(demo.images.parent) == demo
    assert (lost.read_bytes(), kept.stat().st_mtime_ns) == (content, written)
