"""The one schema of settings, and how defaults, recipes and flags combine."""

import logging
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from vgse.errors import InputError, suggestion

log = logging.getLogger(__name__)

PACKAGE = Path(__file__).parent
RECIPE_FOLDERS = (PACKAGE / "pipelines", PACKAGE.parent / "pipelines")  # in a wheel, and in a checkout
IMAGE_TEXT_MODEL = "google/siglip2-base-patch16-224"
PATCH_RECIPE = "resnet"  # It holds the defaults of every run without parts.
LEAST_GRID_FOR_PARTS = 9


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)


class Segment(Section):
    grid: int = Field(default=14, ge=1, le=15)
    compactness: float = Field(default=0.6, ge=0)
    test_fraction: float = Field(default=0.2, ge=0, lt=1)
    split_seed: int = Field(default=0, ge=0)
    splits: str = ""
    class_column: str = ""
    split_column: str = ""
    group_column: str = ""
    join_copies: bool = True


class Extract(Section):
    backbone: str = Field(default="vit_small_patch14_reg4_dinov2.lvd142m", min_length=1)
    image_text: str = IMAGE_TEXT_MODEL
    architecture: str = "resnet50"
    layer: str = ""
    size: int = Field(default=0, ge=0, le=1024)
    mode: Literal["object", "pool", "crops"] = "object"
    objects: str = Field(default="auto", min_length=1)
    precision: Literal["fast", "float32"] = "fast"
    ray: str = ""

    @property
    def has_parts(self) -> bool:
        return self.mode == "object"

    @property
    def gives_objects(self) -> bool:
        """Whether `objects` is the path of the user's boxes or masks."""
        return self.objects not in ("auto", "none")


class Cluster(Section):
    attributes: int = Field(default=400, ge=2, le=4096)
    parts: int = Field(default=0, ge=0, le=256)
    method: Literal["head", "kmeans"] = "head"
    dimensions: int = Field(default=64, ge=2)
    neighbours: int = Field(default=10, ge=1, le=500)
    other_classes: bool = True
    centre_focus: float = Field(default=1, ge=0, le=10)
    steps: int = Field(default=200, ge=1)
    neighbour_weight: float = Field(default=1, ge=0)
    entropy_weight: float = Field(default=1, ge=0)
    class_weight: float = Field(default=1, ge=0)
    semantic_weight: float = Field(default=1, ge=0)
    sharing_weight: float = Field(default=3, ge=0)
    retention_weight: float = Field(default=3, ge=0)
    max_patches: int = Field(default=600_000, ge=100)
    folds: int = Field(default=5, ge=1, le=10)


class Embed(Section):
    relation: Literal["auto", "smo", "wavg", "ridge"] = "auto"
    smo_floor: float | None = Field(default=None, ge=-1, le=0)
    fusion: Literal["validated", "equal"] = "validated"
    anchors: bool = True
    embedding: Literal["profile", "joined", "knowledge"] = "profile"
    power: float = Field(default=0.5, gt=0, le=1)
    rescale: bool = True
    prompt: str = Field(default="a photo of a {}.", pattern=r"\{\}")


class Train(Section):
    model: Literal["vsd-gzsl", "sdgzsl", "prototype", "attributes"] = "vsd-gzsl"
    per_class: int = Field(default=10, ge=1)
    steps: int = Field(default=150, ge=1)
    visual_weight: float = Field(default=1, ge=0)
    semantic_weight: float = Field(default=1, ge=0)
    visual_tc_weight: float = Field(default=0.1, ge=0)
    semantic_tc_weight: float = Field(default=0.1, ge=0)
    relation_weight: float = Field(default=1, ge=0)
    cross_modal_weight: float = Field(default=1, ge=0)
    accept: float = Field(default=0.95, gt=0, le=1)

    @property
    def terms(self) -> dict[str, Any]:
        """The settings that go to a generator: its steps, and the weights of its losses."""
        return self.model_dump(exclude={"model", "per_class", "accept"})


class Report(Section):
    names: bool = True
    vocabulary: str = ""
    points: int = Field(default=4000, ge=100, le=50_000)


class Settings(Section):
    seed: int = Field(default=0, ge=0, lt=2**30)
    device: str = Field(default="auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    knowledge: list[str] = Field(default=["text"], min_length=1)
    segment: Segment = Segment()
    extract: Extract = Extract()
    cluster: Cluster = Cluster()
    embed: Embed = Embed()
    train: Train = Train()
    report: Report = Report()


PATH_KEYS = (
    "knowledge",
    "segment.splits",
    "extract.backbone",
    "extract.image_text",
    "extract.objects",
    "report.vocabulary",
)


def flatten(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested tables as one table with dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {prefix + key: value}
    return flat


def parse_assignments(assignments: Iterable[str]) -> dict[str, str]:
    """`STAGE.KEY=VALUE` flags as a table. The schema turns each text into its type."""
    table = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set {assignment}: expected STAGE.KEY=VALUE, such as cluster.attributes=100")
        table[key.strip()] = value.strip().strip("\"'")
    return table


def resolve(base: Settings, recipes: Iterable[str | Path], flags: Mapping[str, Any]) -> Settings:
    """`base`, changed by the recipes in order, then by `flags`, whose keys are dotted or nested.

    A change from parts to patches, or back, takes along the settings whose defaults differ, unless they are given.
    """
    settings, given = _with_recipes(base, map(find_recipe, recipes))
    settings, given = changed(settings, flags, "", [Path.cwd()]), given | set(flatten(flags))
    if settings.extract.has_parts and (key := _against_parts(settings, given)):
        log.info("With this %s the attributes are patches, as in the resnet recipe, and not parts.", key)
        settings = changed(settings, {"extract.mode": "pool"}, "", [])
    if settings.extract.has_parts == base.extract.has_parts:
        return settings
    kinds = Settings(), _with_recipes(Settings(), [_shipped_recipe(PATCH_RECIPE)])[0]
    before, after = (flatten(kind.model_dump()) for kind in (kinds if base.extract.has_parts else kinds[::-1]))
    untouched = (key for key, value in flatten(settings.model_dump()).items() if value == before[key])
    return changed(settings, {key: after[key] for key in untouched if key not in given}, "", [])


def _with_recipes(base: Settings, paths: Iterable[Path]) -> tuple[Settings, set[str]]:
    """`base` changed by each recipe file in turn, and the keys that they give."""
    given: set[str] = set()
    for path in paths:
        try:
            changes = tomllib.loads(path.read_text("utf-8-sig"))
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise InputError(f"{path}: not a TOML file ({error})") from None
        parents = [_shipped_recipe(str(changes.pop("extends")))] if "extends" in changes else []
        base, inherited = _with_recipes(base, parents)
        base = changed(base, changes, f"{path}: ", [path.parent, Path.cwd()])
        given |= inherited | set(flatten(changes))
    return base, given


def _against_parts(settings: Settings, given: set[str]) -> str | None:
    """A `given` key whose value does not suit parts, which need DINOv2 and fine regions. A given mode always stands."""
    options = settings.extract
    suits = {
        "extract.backbone": "dinov2" in Path(options.backbone).name + options.architecture,
        "extract.layer": not options.layer.startswith("layer"),  # as a ResNet's are called
        "segment.grid": settings.segment.grid >= LEAST_GRID_FOR_PARTS,
    }
    return None if "extract.mode" in given else next((key for key in suits if key in given and not suits[key]), None)


def find_recipe(recipe: str | Path) -> Path:
    return Path(recipe) if Path(recipe).is_file() else _shipped_recipe(recipe)


def _shipped_recipe(recipe: str | Path) -> Path:
    shipped = {path.stem: path for folder in RECIPE_FOLDERS for path in folder.glob("*.toml")}
    if Path(recipe).stem not in shipped or Path(recipe).parent.name not in ("", "pipelines"):
        raise InputError(f"{recipe}: no such file or recipe. The recipes are {', '.join(sorted(shipped))}.")
    return shipped[Path(recipe).stem]


def changed(base: Settings, changes: Mapping[str, Any], where: str, folders: list[Path]) -> Settings:
    """`where` opens any error message, and relative paths are looked for in `folders`."""
    values = base.model_dump()
    known = flatten(values)
    for key, value in flatten(changes).items():
        if key not in known:
            same_ending = [name for name in known if name.endswith("." + key.rpartition(".")[2])]
            raise InputError(f"{where}unknown setting '{key}'.{suggestion(key, same_ending or known)}")
        if key == "knowledge" and isinstance(value, str | Path):
            value = [value]
        section, _, name = key.rpartition(".")
        (values[section] if section else values)[name] = _absolute(value, folders) if key in PATH_KEYS else value
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        raise InputError(f"{where}{key}={first['input']}: {first['msg'].lower()}") from None


def _absolute(value: Any, folders: list[Path]) -> Any:
    """Values that name files as absolute paths, so that later commands work from any folder."""
    if isinstance(value, list | tuple):
        return [_absolute(item, folders) for item in value]
    if not isinstance(value, str | Path) or value in ("", "text", "auto", "none"):
        return value
    if isinstance(value, str) and value.startswith("text:"):
        return "text:" + _absolute(value.removeprefix("text:"), folders)
    paths = (folder / Path(value).expanduser() for folder in folders)
    return next((str(path.resolve()) for path in paths if path.exists()), str(value))
