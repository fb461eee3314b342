"""Times the installed Python package: its start, a small call, and a large one beside the same call in Java."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable

import fewbits
import jpype
import numpy as np

FIRST_CALL = "import fewbits; fewbits.fake_quantize([0.5] * 32, 'mxfp4')"


def seconds(work: Callable[[], object], times: int) -> list[float]:
    taken = []
    for _ in range(times):
        start = time.perf_counter()
        work()
        taken.append(time.perf_counter() - start)
    return taken


def large_call(scheme: str, x: np.ndarray) -> str:
    tensor = jpype.JClass("dev.fewbits.tensor.Tensor").of(jpype.JArray(jpype.JFloat)(x.ravel()), *x.shape)
    parsed = jpype.JClass("dev.fewbits.quant.Scheme").parse(scheme)
    sides = (lambda: fewbits.fake_quantize(x, scheme), lambda: parsed.fakeQuantize(tensor))
    # They take turns. Each side's best turn counts, which leaves out the JIT's work.
    turns = [[statistics.median(seconds(side, 10)) for side in sides] for _ in range(5)]
    python, java = map(min, zip(*turns, strict=True))
    return f"fake_quantize of 4096 x 4096, {scheme}: {python * 1e3:.1f} ms, and {java * 1e3:.1f} ms in Java"


def main() -> None:
    starts = seconds(lambda: subprocess.run([sys.executable, "-c", FIRST_CALL], check=True), 5)
    print(f"a new process, the import and a first call: {statistics.median(starts):.2f} s")
    x = np.random.default_rng(0).standard_normal((4096, 4096), dtype=np.float32)
    small = x[:4, :32].copy()
    calls = seconds(lambda: fewbits.fake_quantize(small, "mxfp4"), 20000)
    for first, last in ((1, 100), (100, 1000), (1000, 20000)):
        print(f"fake_quantize of 4 x 32, calls {first} to {last}: {statistics.median(calls[first:last]) * 1e6:.0f} us")
    large_call("int8/row", x)  # Java's side is slow until its heap has grown
    for scheme in ("e4m3fnuz/row", "mxfp4"):
        print(large_call(scheme, x))


if __name__ == "__main__":
    main()
