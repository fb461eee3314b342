"""Calls the library in a Java that lives in this process, and starts it on the first call."""

import faulthandler
import gc
import itertools
import os
import threading
from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _arrays, _launcher

_FAILURES = {"bad-input": ValueError, "unavailable": ValueError, "out-of-memory": MemoryError}
_BRIEF_BYTES = 8192
_POLL_MILLISECONDS = 50
_COMPILE_EARLY = ("-XX:Tier3InvocationThreshold=20", "-XX:Tier0InvokeNotifyFreqLog=4")
"""Small calls leave the interpreter sooner. The optimizing compiler keeps its usual thresholds."""

_starting = threading.Lock()
_facade: Any = None
_started_in: int | None = None
_ids = itertools.count()
_memory: dict[int, dict[int, np.ndarray]] = {}
"""What each running call has allocated, by address."""


def _allocate(call: int, size: int) -> int:
    try:
        block = np.empty(size, np.uint8)
    except (MemoryError, ValueError):
        return 0
    address = block.ctypes.data
    _memory[call][address] = block
    return address


def _start() -> None:
    global _facade, _started_in
    import jpype
    import jpype.config

    if _started_in is None and jpype.isJVMStarted():
        raise RuntimeError("fewbits brings its own Java, and this process has already started another through JPype")
    _started_in = os.getpid()
    if not jpype.isJVMStarted():
        # Java has nothing to finish, and a forked child would wait for its threads for ever.
        jpype.config.onexit = False
        callbacks = list(gc.callbacks)
        jpype.startJVM(
            "-Xrs",  # leaves Ctrl-C to Python
            "-Xss16m",  # Java applies its limit to the stack of Python's main thread too
            "-Dfewbits.simdAfter=4000000",  # until then, warming up the SIMD loops would not pay
            *_COMPILE_EARLY,
            *_launcher.java_options(brief=False),
            jvmpath=next((_launcher.HOME / "runtime/lib/server").glob("libjvm.*")),
            classpath=[str(_launcher.HOME / jar) for jar in ("fewbits.jar", "fewbits-python.jar")],
            convertStrings=True,
            interrupt=True,
        )
        # JPype's callback runs Java's collector after Python's, which hangs a forked child.
        gc.callbacks[:] = callbacks
        # This reference runs Python's whole collector after each of Java's, which takes 0.1 s beside PyTorch.
        queue = jpype.JClass("org.jpype.ref.JPypeReferenceQueue")
        sentinel = queue.class_.getDeclaredField("sentinel")
        sentinel.setAccessible(True)
        sentinel.get(queue.getInstance()).clear()
    facade = jpype.JClass("dev.fewbits.python.Call")
    facade.prepare(jpype.JProxy("java.util.function.LongBinaryOperator", dict={"applyAsLong": _allocate}))
    _facade = facade


def _ready() -> Any:
    if _started_in not in (None, os.getpid()):
        raise RuntimeError(
            "fewbits cannot run in a process that was forked after its first call: "
            "use multiprocessing's 'spawn' or 'forkserver' start method"
        )
    # Java handles SIGSEGV in its normal work. faulthandler, which pytest turns on, would take that for a crash.
    faulthandler.disable()
    if _facade is None:
        with _starting:
            if _facade is None:
                _start()
    return _facade


def _wait(job: Any) -> str:
    try:
        job.start()
        while (reply := job.await_(_POLL_MILLISECONDS)) is None:
            pass
        return reply
    finally:
        job.stop()


def call(
    operation: str, arrays: Mapping[str, Any], options: Mapping[str, object], like: object = None
) -> tuple[str, dict[int, np.ndarray]]:
    """Java's reply, and the memory that it refers to. Arguments that are None are left out."""
    views = {name: _arrays.view(name, value) for name, value in arrays.items() if value is not None}
    facade = _ready()
    number = next(_ids)
    memory = _memory[number] = {}
    try:
        job = facade(number, operation, _arrays.own_formats(like))
        for name, value in options.items():
            if value is not None:
                job.option(name, str(value))
        size = 0
        for name, view in views.items():
            job.array(name, view.format, view.address, tuple(view.owner.shape))
            size += view.owner.nbytes
        reply = job.run() if size <= _BRIEF_BYTES and not operation.startswith("explain") else _wait(job)
    finally:
        del _memory[number]
    status, _, text = reply.partition("\n")
    if status != "ok":
        raise _FAILURES[status](text)
    return text, memory


def compute(operation: str, arrays: Mapping[str, Any], options: Mapping[str, object], like: object) -> _arrays.Array:
    """A call that gives one array."""
    line, memory = call(operation, arrays, options, like)
    return _arrays.result(line, memory, like)
