import os
import pickle
import shutil

import numpy as np
import pytest
import skimage.data
import timm
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from safetensors.torch import save_file
from scipy.ndimage import label

from vgse.arrays import unit_rows
from vgse.encoders import extraction
from vgse.encoders.extraction import Cutter, extract
from vgse.encoders.pretrained import model_folder
from vgse.encoders.runtime import TorchBackbone, load_backbone
from vgse.encoders.spec import BackboneSpec, trained_on_imagenet_only
from vgse.encoders.trunks import module_name
from vgse.errors import InputError
from vgse.regions.watershed import MASK_SIZE, segment

RESNET = BackboneSpec("resnet18.a1_in1k")


def look(backbone, pictures, crops=False):
    return list(
        extract(
            pictures, Cutter(3, 1.3, "crops" if crops else "pool", backbone.info.size, backbone.info.resample), backbone
        )
    )


def cosines(first, second):
    return (unit_rows(first.astype(float)) * unit_rows(second.astype(float))).sum(axis=-1)


@given(st.integers(1, 8), st.integers(1, 300), st.integers(1, 300), st.integers(0, 1000))
def test_any_picture_gets_every_region_in_one_piece(grid, height, width, seed):
    blobs = Image.fromarray(np.random.default_rng(seed).integers(0, 256, (6, 6, 3), np.uint8))
    mask = segment(blobs.resize((width, height)), grid, 1.3)
    assert [label(mask == region)[1] for region in range(grid**2)] == [1] * grid**2


def test_regions_follow_an_edge_that_is_off_the_grid():
    rows, columns = np.mgrid[:MASK_SIZE, :MASK_SIZE]
    disc = np.hypot(rows - 36, columns - 36) < 18
    mask = segment(Image.fromarray(np.where(disc[..., None], [220, 40, 40], [30, 90, 30]).astype(np.uint8)), 3, 1.3)
    assert ((mask == 4) & disc).sum() / ((mask == 4) | disc).sum() > 0.8  # The grid's middle cell scores 0.57.


@pytest.fixture(scope="module")
def colours():
    """A network whose map is the picture's mean colour in each 4 x 4 cell."""
    module = torch.nn.AvgPool2d(4)
    return load_backbone(BackboneSpec(module_name(module), size=2 * MASK_SIZE), module=module)


def test_a_regions_feature_is_the_rooted_mean_of_the_map_under_its_mask(colours):
    pixels = np.random.default_rng(0).integers(0, 256, (6, 6, 3), np.uint8).repeat(24, 0).repeat(24, 1)
    mask = segment(Image.fromarray(pixels), 3, 1.3)
    expected = [np.sqrt(pixels[::2, ::2][mask == region].mean(axis=0)) for region in range(9)]
    np.testing.assert_allclose(colours(pixels[None], mask[None])[1][0], unit_rows(np.array(expected)), atol=2e-3)


def test_crops_give_each_regions_own_colour_and_the_same_image_feature(colours):
    cells = np.random.default_rng(0).integers(60, 256, (3, 3, 3), np.uint8)
    picture = cells.repeat(100, 0).repeat(130, 1)
    (cropped,), (pooled,) = look(colours, [picture], crops=True), look(colours, [picture])
    np.testing.assert_allclose(cropped.regions, unit_rows(np.sqrt(cells.reshape(9, 3).astype(float))), atol=0.03)
    np.testing.assert_allclose(cropped.image, pooled.image, atol=2e-3)


def test_int8_agrees_with_torch_and_the_backbone_knows_a_cat():
    photos = [skimage.data.chelsea(), skimage.data.stereo_motorcycle()[1]]
    fast, exact = load_backbone(RESNET), TorchBackbone(RESNET, "cpu")
    for quick, slow in zip(look(fast, photos), look(exact, photos), strict=True):
        assert cosines(quick.image, slow.image) > 0.99
        assert cosines(quick.regions, slow.regions).min() > 0.98
    guess = (fast.classifier @ look(fast, photos)[0].image[:512].astype(float) ** 2).argmax()
    assert "cat" in " ".join(fast.info.class_names[guess])


def test_processes_give_what_threads_give(monkeypatch):
    sources, backbone = [skimage.data.chelsea(), b"broken", skimage.data.coffee()], load_backbone(RESNET)
    by_threads = look(backbone, sources)
    monkeypatch.setattr(extraction, "MOST_THREADS", 0)
    monkeypatch.setattr(extraction, "LEAST_FOR_PROCESSES", 0)
    by_processes = look(backbone, sources)
    assert isinstance(by_processes[1], InputError)
    np.testing.assert_array_equal(by_processes[2].regions, by_threads[2].regions)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_the_gpu_agrees_with_the_cpu():
    (gpu,), (cpu,) = (look(TorchBackbone(RESNET, device), [skimage.data.chelsea()]) for device in ("cuda:0", "cpu"))
    assert cosines(gpu.regions, cpu.regions).min() > 0.999


@pytest.mark.parametrize("architecture", ["resnet10t", "mobilenetv3_small_050", "test_vit", "test_convnext"])
def test_a_weights_file_of_any_family_converts_faithfully(architecture, tmp_path):
    torch.manual_seed(0)
    save_file(timm.create_model(architecture, num_classes=7).state_dict(), tmp_path / "own.safetensors")
    spec = BackboneSpec(str(tmp_path / "own.safetensors"), architecture, precision="float32", weights=architecture)
    (converted,), (direct,) = (
        look(run, [skimage.data.chelsea()]) for run in (load_backbone(spec), TorchBackbone(spec, "cpu"))
    )
    np.testing.assert_allclose(converted.regions, direct.regions, atol=2e-3)
    assert converted.regions.std(axis=0).max() > 0


def test_clip_gives_its_own_image_embedding_after_its_own_preprocessing(tmp_path):
    small = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 4, "num_attention_heads": 2}
    config = transformers.CLIPConfig(
        text_config=small, vision_config=small | {"image_size": 64, "patch_size": 16}, projection_dim=24
    )
    model = transformers.CLIPModel(config).eval()
    model.save_pretrained(tmp_path)
    processor = transformers.CLIPImageProcessor(size={"shortest_edge": 64}, crop_size=64)
    processor.save_pretrained(tmp_path)
    photo = Image.fromarray(skimage.data.astronaut()).resize((200, 200))
    with torch.no_grad():
        expected = model.get_image_features(**processor(photo, return_tensors="pt")).pooler_output[0].numpy()
    (found,) = look(load_backbone(BackboneSpec(str(tmp_path), precision="float32")), [photo])
    np.testing.assert_allclose(found.image[:24], unit_rows(expected), atol=5e-3)


def test_a_pickle_in_a_weights_file_is_never_run(tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (tmp_path / "own.pth").write_bytes(pickle.dumps(Payload(), protocol=2))
    with pytest.raises(InputError, match=r"own\.pth: not plain weights"):
        load_backbone(BackboneSpec(str(tmp_path / "own.pth")))
    assert not (tmp_path / "ran").exists()


def test_offline_the_error_says_what_to_put_where_and_that_works(monkeypatch, tmp_path):
    real = model_folder("timm/resnet18.a1_in1k")
    monkeypatch.setenv("VGSE_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "empty"))
    with pytest.raises(InputError, match=r"model\.safetensors") as refusal:
        TorchBackbone(RESNET, "cpu")
    shutil.copytree(real, str(refusal.value).rpartition(" in ")[2])
    assert TorchBackbone(RESNET, "cpu").classifier.shape == (1000, 512)


def test_a_modules_name_follows_its_structure():
    assert (
        module_name(torch.nn.AvgPool2d(2)) == module_name(torch.nn.AvgPool2d(2)) != module_name(torch.nn.AvgPool2d(8))
    )


def test_which_weights_count_as_imagenet_only():
    tags = ["tv_in1k", "a1_in1k", "fb_swsl_ig1b_ft_in1k", "augreg_in21k_ft_in1k", "ns_jft_in1k", "lvd142m"]
    assert [trained_on_imagenet_only(tag) for tag in tags] == [True, True, False, False, False, False]
