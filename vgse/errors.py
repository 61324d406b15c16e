"""The error that users can fix themselves."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The message names the file and the cause; the command line prints it and exits 2."""


def suggestion(typed: str, known: Iterable[str]) -> str:
    """A sentence naming the known word nearest to `typed`, with a leading space, or nothing if none is near."""
    nearest = difflib.get_close_matches(typed, list(known), n=1)
    return f" Did you mean '{nearest[0]}'?" if nearest else ""
