"""What every torch training loop here shares."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Train from one seed, and leave the caller's random state as it was.

    Loops draw their noise on the CPU, so that a GPU sees the same numbers. Denormal floats, which sharp softmaxes
    produce in bulk and processors handle very slowly, count as zero meanwhile. The networks are so small
    that one thread is as fast as several, and it does not stall when the machine is busy.
    """
    threads = torch.get_num_threads()
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.default_generator.manual_seed(seed)
        torch.set_flush_denormal(True)
        torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_flush_denormal(False)
            torch.set_num_threads(threads)
