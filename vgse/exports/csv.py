"""A table with a row for each class."""

from pathlib import Path

import pandas as pd

from vgse.data.tables.sheets import write_csv
from vgse.exports.types import ClassExport


def write(path: Path, classes: ClassExport) -> None:
    frame = pd.DataFrame(classes.arrays()["embeddings"]).add_prefix("e")
    frame.insert(0, "class", list(classes.names))
    write_csv(frame, path)
