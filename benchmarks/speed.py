"""Time and peak memory of every command and Python call, beside the baselines, in one run.

python benchmarks/speed.py [default] [extract] [flowers] [calls] [scale]

All but `default` time the `resnet` recipe.
"""

import re
import shutil
import sys
import time

from common import DATA, FLOWERS, ROOT, SENTENCES, WORK, Cost, timed, vgse_command
from literal import baseline_seconds, literal_photo_seconds

PHOTOS = sorted((DATA / "photos").glob("*.jpg"))
FLOWER_RUN = WORK / "speed-flowers"
RESNET = ["--config", "resnet"]
FLOWER_DATA = [FLOWERS / "images", *RESNET, "--unseen", FLOWERS / "unseen.txt", "--knowledge", SENTENCES]


def show(what: str, cost: Cost, unit: float, note: str = "") -> None:
    print(
        f"{what:<44}{cost.seconds:8.2f} s{cost.seconds / unit:8.1f} photos{cost.gigabytes:6.2f} GB  {note}", flush=True
    )


def steps(cost: Cost) -> str:
    return ", ".join(f"{name} {seconds}" for name, seconds in re.findall(r"(\w+) +([\d.]+) s$", cost.log, re.M))


def fresh(name: str):
    shutil.rmtree(WORK / name, ignore_errors=True)
    return WORK / name


def photo_folder(count: int):
    """The timing photos over and over, each with its own trailing bytes so that none is skipped as a repeat."""
    folder = fresh(f"photos-{count}")
    folder.mkdir(parents=True)
    for number in range(count):
        (folder / f"{number}.jpg").write_bytes(PHOTOS[number % len(PHOTOS)].read_bytes() + str(number).encode())
    return folder


def default(unit: float) -> None:
    """The default recipe. Its predictions are those of the run that `accuracy.py birds` leaves."""
    run, out = WORK / "birds-given", ["--out", fresh("speed-photos"), "--until", "extract"]
    vgse_command("predict", run, PHOTOS[0])  # Converts the networks.
    show("run --until extract, 240 photos", vgse_command("run", photo_folder(240), *out), unit)
    show("predict, 1 photo", vgse_command("predict", run, PHOTOS[0]), unit)
    show("predict, 60 photos", vgse_command("predict", run, photo_folder(60)), unit)
    show("demo", vgse_command("demo", "--out", fresh("speed-demo")), unit)


def extract(unit: float) -> None:
    eager = baseline_seconds("eager")
    print(f"Eager ResNet-50 on whole images: {1000 * eager:.0f} ms an image")
    vgse_command("run", photo_folder(2), "--out", fresh("speed-photos"), "--until", "extract", *RESNET)  # Converts it.
    for count in (240, 2400):
        cost = vgse_command("run", photo_folder(count), "--out", fresh("speed-photos"), "--until", "extract", *RESNET)
        each = cost.seconds / count
        show(
            f"run --until extract, {count} photos", cost, unit, f"{unit / each:.1f}x literal, {eager / each:.1f}x eager"
        )


def flowers(unit: float) -> None:
    fresh(FLOWER_RUN.name)
    reuse = ["--reuse", features] if (features := WORK / "features-flowers-resnet").exists() else []
    vgse_command("run", *FLOWER_DATA, "--out", FLOWER_RUN, "--until", "extract", *reuse)
    cost = vgse_command("evaluate", FLOWER_RUN)
    show("cluster to evaluate, flowers", cost, unit, steps(cost))
    show("report, flowers", vgse_command("report", FLOWER_RUN), unit)


def calls(unit: float) -> None:
    """The quick commands and the Python calls, on the run that `flowers` made."""
    many, scratch = photo_folder(600), fresh("speed-scratch")
    scratch.mkdir()
    for what, arguments in {
        "--help": ["--help"],
        "status": ["status", FLOWER_RUN],
        "run, nothing to do": ["run", *FLOWER_DATA, "--out", FLOWER_RUN],
        "predict, 1 photo": ["predict", FLOWER_RUN, PHOTOS[0]],
        "export npz": ["export", FLOWER_RUN, "--to", scratch / "a.npz"],
    }.items():
        show(what, sorted((vgse_command(*arguments) for _ in range(3)), key=lambda cost: cost.seconds)[1], unit)
    copy = shutil.copytree(FLOWER_RUN, scratch / "run")
    for what, arguments in {
        "predict, 600 photos": ["predict", FLOWER_RUN, many],
        "predict --explain, 1 photo": ["predict", FLOWER_RUN, PHOTOS[0], "--explain", scratch / "why"],
        "export xlsa17": ["export", FLOWER_RUN, "--to", scratch / "xlsa"],
        "add, 60 examples": ["add", copy, "mixed", "--examples", DATA / "photos"],
        "compare --models eszsl": ["compare", FLOWER_RUN, "--models", "eszsl"],
    }.items():
        show(what, vgse_command(*arguments), unit)

    import vgse

    run = vgse.load(FLOWER_RUN)
    run.predict(PHOTOS[0])
    for what, call in {
        "vgse.load": lambda: vgse.load(FLOWER_RUN),
        "run.predict, 1 photo": lambda: run.predict(PHOTOS[1]),
        "run.predict, 600 photos": lambda: run.predict(many),
        "run.attributes, 60 photos": lambda: run.attributes(PHOTOS),
        "run.regions, 60 photos": lambda: run.regions(PHOTOS),
        "run.export npz": lambda: run.export(scratch / "b.npz"),
    }.items():
        start = time.perf_counter()
        call()
        print(f"{what:<44}{time.perf_counter() - start:8.2f} s")


def scale(unit: float) -> None:
    """Ten times flowers, in 717 classes, from `cluster` on. With 25 regions an image that is 1.3 million patches."""
    for grid in (3, 5):
        out = fresh("speed-large")
        timed(ROOT / "benchmarks" / "large_set.py", FLOWER_RUN, out, grid)
        cost = vgse_command("evaluate", out)
        show(f"cluster to evaluate, 51,390 x {grid**2} patches", cost, unit, steps(cost))
        if grid == 3:
            show("report, 51,390 images", vgse_command("report", out), unit)


if __name__ == "__main__":
    unit = literal_photo_seconds()
    print(f"One literal photo: {1000 * unit:.0f} ms")
    for part in sys.argv[1:] or ["default", "extract", "flowers", "calls", "scale"]:
        {"default": default, "extract": extract, "flowers": flowers, "calls": calls, "scale": scale}[part](unit)
