import hashlib
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pytest

import vgse

QUICK = {
    "extract.backbone": "resnet18.a1_in1k",
    "cluster.attributes": 10,
    "cluster.dimensions": 16,
    "cluster.steps": 20,
    "cluster.folds": 2,
    "train.steps": 9,
    "report.names": False,
}
PARTS = {"cluster.attributes": 24, "cluster.parts": 3}
CLASSES = [
    f"{colour}_{texture}_{shape}"
    for colour in ("red", "green", "blue")
    for texture, shape in [("plain", "circle"), ("striped", "star"), ("dotted", "triangle")]
]
UNSEEN = ["blue_plain_circle", "red_striped_star"]


@dataclass
class Project:
    """Nine classes of shapes with six pictures each, and a run on them. A test may change both."""

    home: Path
    settings: dict = field(default_factory=dict)

    def __post_init__(self):
        self.images, self.out = self.home / "images", self.home / "run"
        self.table, self.unseen = self.home / "attributes.csv", self.home / "unseen.txt"

    def run(self, data=None, settings=None, **options):
        defaults = {"out": self.out, "unseen": self.unseen, "knowledge": self.table, "until": "evaluate"}
        return vgse.run(
            data or self.images, set=QUICK | self.settings | (settings or {}), progress=False, **(defaults | options)
        )

    def arguments(self, out=None):
        settings = [f"--set={key}={value}" for key, value in (QUICK | self.settings).items()]
        return [
            "run",
            self.images,
            "--out",
            out or self.out,
            "--unseen",
            self.unseen,
            "--knowledge",
            self.table,
            *settings,
        ]

    def learned(self, out=None):
        """A hash of every file that holds something learned."""
        out = out or self.out
        files = [*out.glob("*/*.safetensors"), out / "validation" / "step.json", out / "relations" / "step.json"]
        files += out.glob("name/names.json")
        return {str(file.relative_to(out)): hashlib.sha256(file.read_bytes()).hexdigest() for file in files}

    def rebuilt_by(self, action):
        """The steps that `action` builds again."""

        def stamps():
            return {file.parent.name: file.stat().st_mtime_ns for file in self.out.glob("*/step.json")}

        before = stamps()
        action()
        return {step for step, stamp in stamps().items() if stamp != before.get(step)}

    def stored_pictures(self):
        return sum(len(np.load(file)) for file in self.out.glob("shards/features-*/*/keys.npy"))


@pytest.fixture(scope="session")
def finished(tmp_path_factory, drawings):
    """The project, which tests must not change."""
    project = Project(tmp_path_factory.mktemp("project"))
    for name in CLASSES:
        (project.images / name).mkdir(parents=True)
        for file in sorted((drawings / name).iterdir())[:6]:
            shutil.copy(file, project.images / name)
    shutil.copy(drawings.parent / "attributes.csv", project.table)
    project.unseen.write_text("\n".join(UNSEEN))
    project.run()
    return project


@pytest.fixture
def project(finished, tmp_path):
    """A copy of the project in another place, with its run up to date."""
    project = Project(shutil.copytree(finished.home, tmp_path / "project"))
    project.run()
    return project


@pytest.fixture(scope="session")
def finished_parts(finished, tiny_vit, tmp_path_factory):
    """The same pictures with a run that has parts, which tests must not change."""
    home = shutil.copytree(
        finished.home, tmp_path_factory.mktemp("parts") / "project", ignore=shutil.ignore_patterns("run")
    )
    project = Project(home, tiny_vit | PARTS)
    project.run()
    return project


@pytest.fixture
def parts_project(finished_parts, tmp_path):
    """As `project`, with parts."""
    project = Project(shutil.copytree(finished_parts.home, tmp_path / "parts"), finished_parts.settings)
    project.run()
    return project


@pytest.fixture(params=["project", "parts_project"])
def either_project(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def command():
    def call(*arguments, code=0, python=("-m", "vgse")):
        result = subprocess.run([sys.executable, *python, *map(str, arguments)], capture_output=True, text=True)
        assert result.returncode == code, result.stderr
        assert "Traceback" not in result.stderr
        return result

    return call
