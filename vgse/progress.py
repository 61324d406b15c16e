"""Progress bars and notes on stderr."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

shown: ContextVar[bool] = ContextVar("shown", default=False)


@contextmanager
def showing(show: bool) -> Iterator[None]:
    token = shown.set(show)
    try:
        yield
    finally:
        shown.reset(token)


def say(lines: Iterable[str]) -> None:
    """Print `lines` on stderr, while `shown` is set."""
    if shown.get():
        print(*lines, sep="\n", file=sys.stderr)


def track(items: Iterable[T], label: str, total: int) -> Iterator[T]:
    """`items`, with the time left while `shown` is set: a live bar on a terminal, an occasional line in a log."""
    if not shown.get() or total < 2:
        return iter(items)

    from tqdm.auto import tqdm

    pause = 0.2 if sys.stderr.isatty() or "ipykernel" in sys.modules else 10
    layout = "{desc} {percentage:3.0f}% |{bar}| {remaining} left"
    return iter(tqdm(items, label, total, leave=False, delay=2 * pause, mininterval=pause, bar_format=layout))
