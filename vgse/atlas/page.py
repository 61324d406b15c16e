"""The atlas as one HTML file, which holds its own style, code and pictures."""

import base64
import hashlib
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader

TEMPLATES = Path(__file__).parent / "templates"
SCRIPTS = ("common.js", "photos.js", "map.js", "attributes.js", "classes.js", "results.js", "app.js")


def render(data: dict[str, Any]) -> str:
    """The page for `data`. Text reaches it as escaped JSON, and its code only ever puts text into text nodes.

    The page's security policy allows no request, and no script but its own.
    """
    environment = Environment(loader=FileSystemLoader(TEMPLATES), autoescape=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    script = "".join((TEMPLATES / name).read_text("utf-8") for name in SCRIPTS)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    style = (TEMPLATES / "atlas.css").read_text("utf-8")
    return environment.get_template("atlas.html").render(data=data, script=script, digest=digest, style=style)
