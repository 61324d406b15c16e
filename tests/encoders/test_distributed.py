"""A local Ray cluster that listens on loopback only, with usage statistics, the dashboard and cloud detection off."""

import importlib.util
import itertools
import json
import os
import subprocess
import sys

import numpy as np
import pytest
import skimage.data
from PIL import Image

import vgse

SCRIPT = """
import json, os, signal, sys, pathlib
import ray, vgse
from vgse.encoders import distributed

images, out, died, settings = sys.argv[1:]
settings = json.loads(settings) | {"extract.ray": "auto"}
ray.init("local", num_cpus=1, num_gpus=1, include_dashboard=False, object_store_memory=200_000_000)
assert ray.util.get_node_ip_address() in ("127.0.0.1", "::1")
work = distributed._work

def dying_once(row, **options):
    if not os.path.exists(died):
        pathlib.Path(died).touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return work(row, **options)

distributed._work = dying_once
vgse.run(images, out, until="extract", set=settings, device="cpu")

class Noting(distributed._GpuWorker):  # Ray counts a GPU that is not there, so the actor falls back on its CPU.
    def __call__(self, row):
        with open(out + "-pids", "a") as file:
            print(os.getpid(), file=file)
        return super().__call__(row)

distributed._GpuWorker = Noting
vgse.run(images, out + "-actor", until="extract", set=settings)
"""


@pytest.mark.skipif(not importlib.util.find_spec("ray"), reason="needs the ray extra")
def test_ray_writes_the_same_shards_though_a_worker_is_killed(tmp_path, tiny_vit):
    images = tmp_path / "images"
    images.mkdir()
    (images / "broken.jpg").write_text("no picture")
    for number in range(36):
        Image.fromarray(skimage.data.chelsea()).rotate(10 * number).save(images / f"{number}.jpg")
    (tmp_path / "boxes.csv").write_text("path,x,y,width,height\n3.jpg,40,50,100,90")
    settings = tiny_vit | {"extract.objects": str(tmp_path / "boxes.csv")}
    vgse.run(images, tmp_path / "plain", until="extract", set=settings, device="cpu")
    # Ray asks the cloud providers' metadata services where it is, even with statistics off, unless this file exists.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("max_workers: 0")
    quiet = {"HOME": str(tmp_path), "RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    quiet["CUDA_VISIBLE_DEVICES"] = "99"
    arguments = [sys.executable, "-c", SCRIPT, images, tmp_path / "ray", tmp_path / "died", json.dumps(settings)]
    subprocess.run(arguments, env=os.environ | quiet, check=True, timeout=300)

    assert (tmp_path / "died").exists()
    shards = sorted((tmp_path / "plain").glob("shards/*/*/*.npy"))
    assert [np.load(file).any(axis=1).sum() for file in shards if file.stem == "given"] == [1]
    first, second = (tmp_path / "ray-pids").read_text().split()
    assert first == second
    for file, run in itertools.product(shards, ["ray", "ray-actor"]):
        np.testing.assert_array_equal(np.load(tmp_path / run / file.relative_to(tmp_path / "plain")), np.load(file))
