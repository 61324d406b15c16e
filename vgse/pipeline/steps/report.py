"""Write the attribute atlas."""

import html
from pathlib import Path

from vgse.pipeline import summary
from vgse.pipeline.contents import Built, Contents


def build(contents: Contents, folder: Path) -> Built:
    text = f"{len(contents.head.centres)} attributes\n" + (summary.results(contents.plan) if contents.names else "")
    page = f'<!doctype html><meta charset="utf-8"><title>Attribute atlas</title><pre>{html.escape(text)}</pre>'
    (folder / "index.html").write_text(page, "utf-8")
    return {}, {}
