"""Times whole commands."""

import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

FEWBITS = str(Path(__file__).resolve().parents[2] / "fewbits")


def median_milliseconds(work: Callable[[], object], runs: int) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times)


def command(*words: str, runs: int = 9) -> float:
    return median_milliseconds(lambda: subprocess.run(words, check=True, capture_output=True), runs)
