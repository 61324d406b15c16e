"""The command line. Each command imports what it needs, so that the quick ones stay quick."""

import logging
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from vgse import progress
from vgse.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from vgse.pipeline.runner import Options

app = typer.Typer(
    help="Discover visual attributes in images, and recognise classes that have no pictures.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


Data = Annotated[Path, Argument(help="A folder of class folders, a flat folder, a CSV of path,class, or a benchmark.")]
RunPath = Annotated[Path, Argument(metavar="RUN", help="A run folder.")]
Out = Annotated[Path | None, Option(metavar="RUN", help="The run folder. Default: artifacts/<name>.")]
Unseen = Annotated[Path | None, Option(metavar="FILE", help="The unseen classes, one a line.")]
Unlabelled = Annotated[Path | None, Option(metavar="DIR", help="Unlabelled images to learn from (transductive).")]
Reuse = Annotated[Path | None, Option(metavar="RUN", help="Use this run's features where they match.")]
Knowledge = Annotated[
    list[str] | None,
    Option(metavar="SOURCE", help="Word vectors, a table of numbers or descriptions, or text[:MODEL]. Repeatable."),
]
Config = Annotated[list[str] | None, Option(metavar="RECIPE", help="A TOML file, or a name such as resnet or paper.")]
Set = Annotated[list[str] | None, Option("--set", metavar="STAGE.KEY=VALUE", help="Change one setting. Repeatable.")]
Seed = Annotated[int | None, Option(help="The seed of every stage but the split.")]
Device = Annotated[str | None, Option(help="auto, cpu, cuda or cuda:N.")]
ClassColumn = Annotated[str | None, Option(metavar="NAME", help="A table's class column, or folder level 1 or 2.")]
SplitColumn = Annotated[str | None, Option(metavar="NAME", help="Its column that says train or test, or none.")]
GroupColumn = Annotated[str | None, Option(metavar="NAME", help="Its column of groups to keep on one side, or none.")]
Objects = Annotated[str | None, Option(metavar="PATH", help="A table of boxes, a folder of masks, auto or none.")]
Discard = Annotated[bool, Option("--discard", help="Let a rerun discard work, where it would be refused.")]
Output = Annotated[Format, Option("--format", help="How to print the result.")]


def _options(knowledge: Knowledge, config: Config, set_: Set, seed: Seed, device: Device, **named: Any) -> "Options":
    from vgse.pipeline.runner import Options
    from vgse.settings import parse_assignments

    return Options.of(
        config or [], parse_assignments(set_ or []), knowledge=knowledge or None, seed=seed, device=device, **named
    )


@app.command()
def demo(
    out: Out = None,
    config: Config = None,
    set_: Set = None,
    seed: Seed = None,
    device: Device = None,
    discard: Discard = False,
) -> None:
    """Draw birds with planted attributes, and run every stage on it."""
    from vgse.pipeline.runner import DEMO_RUN, prepare_demo

    run(**prepare_demo(out or DEMO_RUN, config or []), set_=set_, seed=seed, device=device, discard=discard)


@app.command()
def run(
    data: Data,
    out: Out = None,
    unseen: Unseen = None,
    unlabelled: Unlabelled = None,
    reuse: Reuse = None,
    until: Annotated[str, Option(metavar="STAGE", help="The last stage to run.")] = "report",
    knowledge: Knowledge = None,
    config: Config = None,
    set_: Set = None,
    seed: Seed = None,
    device: Device = None,
    class_column: ClassColumn = None,
    split_column: SplitColumn = None,
    group_column: GroupColumn = None,
    discard: Discard = False,
    objects: Objects = None,
) -> None:
    """Run every stage that is missing or stale."""
    from vgse.pipeline import runner, summary

    flags = runner.data_flags(class_column, split_column, group_column, objects)
    options = _options(knowledge, config, set_, seed, device, **flags)
    path = runner.start(
        data, out, options, unseen=unseen, unlabelled=unlabelled, reuse=reuse, until=until, discard=discard
    )
    print(summary.outcome(path, until))


@app.command()
def segment(
    data: Data,
    out: Out = None,
    unseen: Unseen = None,
    unlabelled: Unlabelled = None,
    reuse: Reuse = None,
    knowledge: Knowledge = None,
    config: Config = None,
    set_: Set = None,
    seed: Seed = None,
    device: Device = None,
    class_column: ClassColumn = None,
    split_column: SplitColumn = None,
    group_column: GroupColumn = None,
    discard: Discard = False,
    objects: Objects = None,
) -> None:
    """Index the data set, and cut each image into regions."""
    rest = class_column, split_column, group_column, discard, objects
    run(data, out, unseen, unlabelled, reuse, "segment", knowledge, config, set_, seed, device, *rest)


def _resume(path: Path, stage: str, options: "Options") -> None:
    from vgse.pipeline import runner, summary

    runner.resume(path, stage, options)
    print(summary.outcome(path, stage))


def _add_stage(stage: str, summary: str) -> None:
    @app.command(stage, help=summary)
    def command(
        path: RunPath,
        knowledge: Knowledge = None,
        config: Config = None,
        set_: Set = None,
        seed: Seed = None,
        device: Device = None,
    ) -> None:
        _resume(path, stage, _options(knowledge, config, set_, seed, device))


_add_stage("extract", "Compute a feature for each region and each image.")
_add_stage("cluster", "Discover the attributes.")
_add_stage("embed", "Make an embedding for each class.")
_add_stage("train", "Train the generator and the classifier.")


@app.command()
def evaluate(
    path: RunPath,
    on: Annotated[Path | None, Option(metavar="DATA", help="Score this labelled set instead.")] = None,
    class_column: ClassColumn = None,
) -> None:
    """Score the test images."""
    from vgse.pipeline import runner, summary

    if on is None:
        return _resume(path, "evaluate", runner.Options())

    from vgse.api.run import Run

    return print(summary.metrics_table(Run(path).evaluate(on, class_column or "")))


_add_stage("report", "Write the attribute atlas.")


@app.command()
def status(path: RunPath) -> None:
    """Say which stages are done, stale or missing."""
    from vgse.pipeline import summary

    print(summary.status(path))


@app.command()
def predict(
    path: RunPath,
    images: Annotated[list[Path], Argument(metavar="IMAGE_OR_FOLDER...", help="The pictures to classify.")],
    top: Annotated[int, Option(min=1, help="How many classes to give for each picture.")] = 5,
    classes: Annotated[Path | None, Option(metavar="FILE", help="Choose only among these classes.")] = None,
    format: Output = Format.table,
    explain: Annotated[Path | None, Option(metavar="DIR", help="Draw the regions behind each prediction here.")] = None,
    device: Device = None,
) -> None:
    """Classify pictures among the seen and unseen classes."""
    from vgse.api.run import Run

    opened = Run(path, device=device or "auto")
    _print(opened.predict(images, top, classes), format, decimals=3)
    if explain:
        opened.explain(images, explain, classes)


@app.command()
def export(
    path: RunPath,
    to: Annotated[Path, Option(metavar="PATH", help="The file to write, or the folder for xlsa17.")],
    format: Annotated[str | None, Option(help="npz, csv, word2vec, safetensors or xlsa17. Default: by suffix.")] = None,
) -> None:
    """Write the class embeddings for other models."""
    from vgse.api.run import Run

    print(Run(path).export(to, format))


@app.command()
def add(
    path: RunPath,
    name: Annotated[str, Argument(metavar="CLASS", help="The new class's name.")],
    description: Annotated[str | None, Option(metavar="TEXT", help="What it looks like.")] = None,
    examples: Annotated[Path | None, Option(metavar="DIR", help="A few pictures of it.")] = None,
    remove: Annotated[bool, Option("--remove", help="Take back a class that was added.")] = False,
) -> None:
    """Add an unseen class to a finished run."""
    from vgse.pipeline.adding import add_class, remove_class

    if remove:
        remove_class(path, name)
    else:
        name = add_class(path, name, description, examples)
    print(f"{'Removed' if remove else 'Added'} '{name.strip()}'. `vgse report {path}` brings the atlas up to date.")


@app.command()
def compare(
    source: Annotated[Path, Argument(help="A run, an xlsa17 folder, or a relative-attributes .mat file.")],
    features: Annotated[str | None, Option(metavar="FILE", help="An xlsa17 feature file, or phog on a run.")] = None,
    models: Annotated[str | None, Option(metavar="A,B,...", help="Names, or module:Class. Default: all.")] = None,
    embeddings: Annotated[str, Option(metavar="A,B", help="On a run: discovered, knowledge, or both.")] = "discovered",
    seeds: Annotated[int, Option(min=1, help="Repeat over this many seeds.")] = 1,
    class_splits: Annotated[int, Option(min=0, help="Repeat over this many random choices of unseen classes.")] = 0,
    anchors: Annotated[bool, Option(help="On a run, add the anchors' score to each model's, as `run` does.")] = True,
    format: Output = Format.table,
    knowledge: Knowledge = None,
    config: Config = None,
    set_: Set = None,
    seed: Seed = None,
    device: Device = None,
) -> None:
    """Compare zero-shot models under one protocol."""
    from vgse.api import comparison
    from vgse.evaluation.labels import METRIC_LABELS

    options = _options(knowledge, config, set_, None, device)
    kinds: Any = embeddings.replace("both", "discovered,knowledge").replace(",", " ").split()
    changes = {"recipes": options.recipes, "flags": options.flags}
    table = comparison.compare(
        source,
        features,
        models,
        embeddings=kinds,
        seed=seed,
        seeds=seeds,
        class_splits=class_splits,
        anchors=anchors,
        options=changes,
    )
    failed, departures = table["error"].notna(), table.get("departures")
    if format == Format.table:
        titles = METRIC_LABELS | {f"{key}_std": f"{label} sd" for key, label in METRIC_LABELS.items()}
        hidden = [name for name in table if name.startswith(("validation", "settings", "departures"))]
        table = table.drop(columns=hidden if failed.any() else [*hidden, "error"]).rename(columns=titles)
    _print(table, format, decimals=1)
    if format == Format.table and departures is not None:
        print(f"departures from strict zero-shot: {departures[0] or 'none'}")
    if failed.all():
        raise typer.Exit(1)


def _print(table: "pd.DataFrame", format: Format, decimals: int) -> None:
    if format == Format.csv:
        from vgse.data.tables.sheets import write_csv

        write_csv(table, sys.stdout)
    elif format == Format.json:
        print(table.to_json(orient="records", indent=1, force_ascii=False, default_handler=str))
    else:
        print(table.to_string(index=False, na_rep="-", float_format=f"{{:.{decimals}f}}".format))


def main() -> None:
    """Exit 2 for bad input, 1 when the system fails us, and 130 on Ctrl-C."""
    log = logging.getLogger("vgse")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        with progress.showing(True):
            app(prog_name="vgse")
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError | PermissionError | NotADirectoryError | FileExistsError) else 1)
