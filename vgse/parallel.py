"""Using several cores for jobs that are each too small to share out."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from threading import current_thread, main_thread
from typing import TypeVar

from vgse.progress import track

T = TypeVar("T")
R = TypeVar("R")

MOST_JOBS = 3  # Each holds its own copy of its training data.


def core_count() -> int:
    """How many cores this process may use, within its affinity and its container's quota."""
    from joblib import cpu_count

    return cpu_count()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For work whose products are so small, or so many at once, that NumPy's threads would only wait on one another.

    The limit holds for the whole process, and changes the last digits of a fit. So only the main thread sets it, as
    several would lift it out of order. Never yield within it: an unfinished generator would keep it.
    """
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1, "blas") if current_thread() is main_thread() else nullcontext():
        yield


def side_by_side(job: Callable[[T], R], items: Sequence[T], label: str) -> list[R]:
    """The result of `job` for each item, in order. Several run at once, on one core each, under a progress `label`.

    That is faster than splitting each small product among threads, far faster on a busy machine, where such threads
    wait on one another, and it gives the same result on any number of cores.
    """
    from threadpoolctl import threadpool_limits

    pool = ThreadPoolExecutor(min(core_count(), MOST_JOBS), initializer=threadpool_limits, initargs=(1, "openmp"))
    with threadpool_limits(1):
        try:
            return list(track(pool.map(job, items), label, len(items)))
        finally:
            pool.shutdown(cancel_futures=True)
