"""Where the benchmarks find their data and keep their runs, and how they time a command."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("VGSE_TEST_DATA", ROOT.parent / "shared" / "data"))
WORK = Path(os.environ.get("VGSE_BENCHMARK_RUNS", ROOT / "artifacts" / "benchmarks"))
BIRDS, FLOWERS, CALTECH = DATA / "birds100", DATA / "flowers102", DATA / "caltech101"
SENTENCES, WORDS = FLOWERS / "sentence_embeddings.csv", DATA / "words" / "english-300.bin"


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float
    log: str


def timed(*arguments: object) -> Cost:
    """Wall time and peak memory of `python ARGUMENTS`, start-up included."""
    start = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        log = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed:\n{log}")
    return Cost(time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9, log)


def vgse_command(*arguments: object) -> Cost:
    return timed("-m", "vgse", *arguments)
