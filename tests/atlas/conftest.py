import json
import os
import re
import shutil

import pytest

import vgse
from vgse.pipeline import runner

AWKWARD = ['<img src=x onerror="document.title=1">', "a & b <!--", "$x_{1$ 日本語", "{{ 7 * 7 }} 'q'"]
DESCRIPTION = "</script><script>document.title=2</script> \u2028 & more"
SMALL = {
    "extract.backbone": "resnet18.a1_in1k",
    "report.names": False,
    "report.points": 100,
    "cluster.attributes": 8,
    "cluster.steps": 20,
}


@pytest.fixture(scope="session")
def awkward():
    return AWKWARD, DESCRIPTION


@pytest.fixture(scope="session")
def awkward_run(tmp_path_factory, drawings):
    """A small run of patches whose class names and descriptions look like markup. Its last class is unseen."""
    folder = tmp_path_factory.mktemp("awkward")
    for name, source in zip(AWKWARD, sorted(drawings.iterdir())[::9], strict=True):
        shutil.copytree(source, folder / "<b>data" / name)
    words = ["round blue", "round green", "round red green", "red blue"]
    rows = [(name, f"{text} {DESCRIPTION}") for name, text in zip(AWKWARD, words, strict=True)]
    quoted = [",".join('"' + cell.replace('"', '""') + '"' for cell in row) for row in rows]
    (folder / "about.csv").write_text("\n".join(["class,description", *quoted]), "utf-8")
    settings = SMALL | {"train.model": "prototype", "cluster.folds": 1}
    options = {"unseen": AWKWARD[-1:], "knowledge": folder / "about.csv", "set": settings}
    return vgse.run(folder / "<b>data", folder / "run", config="resnet", progress=False, **options)


@pytest.fixture
def flat_images(tmp_path, drawings):
    """A folder of one image from each of the drawings' classes, with no labels."""
    (tmp_path / "flat").mkdir()
    for source in drawings.iterdir():
        shutil.copy(source / "00.jpg", tmp_path / "flat" / f"{source.name}.jpg")
    return tmp_path / "flat"


@pytest.fixture
def flat_run(tmp_path, flat_images):
    """A run of patches without classes, which a test may change."""
    return vgse.run(flat_images, tmp_path / "run", config="resnet", set=SMALL, progress=False)


@pytest.fixture
def flat_parts_run(tmp_path, flat_images, tiny_vit):
    """The same with parts."""
    settings = SMALL | tiny_vit | {"cluster.attributes": 20, "cluster.parts": 3}
    return vgse.run(flat_images, tmp_path / "parts", set=settings, progress=False)


@pytest.fixture(params=["awkward_run", "demo_run"])
def either_run(request):
    """A run of patches, and one with parts."""
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def report():
    """`vgse report RUN`, which gives the data in the page."""

    def run_report(run, **settings):
        runner.resume(run.path, "report", runner.Options(flags=settings))
        page = (run.path / "report" / "index.html").read_text("utf-8")
        return json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])

    return run_report


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session: while Playwright is open, its event loop stands in the way of any other."""
    executable = os.environ.get("VGSE_TEST_BROWSER") or shutil.which("chromium")
    if not executable:
        pytest.skip("no chromium on PATH; set VGSE_TEST_BROWSER to one")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=executable, args=flags)


@pytest.fixture
def visit(browser):
    """Opens a run's atlas. The test fails if the page logs an error or asks for anything."""
    problems, pages = [], []

    def open_atlas(run, view="", **options):
        page = browser.new_page(**{"viewport": {"width": 1280, "height": 800}, **options})
        address = (run.path / "report" / "index.html").as_uri()
        page.on("pageerror", problems.append)
        page.on("console", lambda message: message.type in ("error", "warning") and problems.append(message.text))
        page.on("request", lambda sent: sent.url.startswith((address, "data:")) or problems.append(sent.url))
        page.goto(f"{address}#{view}")
        pages.append(page)
        return page

    yield open_atlas
    for page in pages:
        page.close()
    assert problems == []
