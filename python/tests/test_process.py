"""How the package lives in its process."""

import fewbits
import numpy as np
import pytest


def test_it_starts_in_silence_with_simd_and_without_torch(python):
    program = """
        import sys, jpype
        fewbits.fake_quantize(np.ones(32), "mxfp4")
        print("torch" in sys.modules, jpype.JClass("dev.fewbits.backend.Backends").vector().name())
    """
    assert python(program) == "False vector"


@pytest.mark.parametrize("call", ["gemm(a, a, accumulate='cdna3')", "explain(a, a, out, exhaustive=True)"])
def test_ctrl_c_stops_a_long_call_and_its_work(python, call):
    program = f"""
        import os, signal, threading, time
        signal.signal(signal.SIGINT, signal.default_int_handler)
        a = fewbits.cast(np.random.default_rng(0).standard_normal((8192, 8192), "f4"), "e4m3fnuz")
        out = np.ones((8192, 8192), "f4")
        threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start()
        start = time.monotonic()
        try:
            fewbits.{call}
        except KeyboardInterrupt:
            print(time.monotonic() - start < 20, fewbits.cast(17.0, "e4m3fn"))
    """
    assert python(program) == "True 16"


def test_a_fork_works_before_the_first_call_and_is_refused_after_it(python):
    program = """
        import gc, os, sys

        def try_in_a_child():
            if os.fork() == 0:
                gc.collect()
                try:
                    print(fewbits.cast(17.0, "e4m3fn"))
                except RuntimeError as error:
                    print("spawn" in str(error))
                sys.exit()
            assert os.wait()[1] == 0

        try_in_a_child()
        fewbits.cast(1.0, "e4m3fn")
        try_in_a_child()
        print(fewbits.cast(18.0, "e4m3fn"))
    """
    assert python(program, "-Wignore::DeprecationWarning").split() == ["16", "True", "18"]


def test_faulthandler_does_not_take_java_for_a_crash(python):
    program = """
        import faulthandler
        x = np.ones((512, 1024), "f4")
        for _ in range(100):
            faulthandler.enable()
            fewbits.fake_quantize(x, "mxfp4")
        print("done")
    """
    assert python(program, "-Xfaulthandler") == "done"


def test_javas_collector_does_not_run_pythons(python):
    program = """
        import gc, time, jpype
        fewbits.cast(1.0, "f16")
        before = gc.get_stats()[-1]["collections"]
        for _ in range(5):
            jpype.JClass("java.lang.System").gc()
            time.sleep(0.1)
        print(gc.get_stats()[-1]["collections"] - before)
    """
    assert python(program) == "0"


def test_the_main_thread_keeps_its_stack(python):
    program = """
        fewbits.cast(1.0, "f16")
        print(np.linalg.inv(np.eye(600)).sum())
    """
    assert python(program) == "600.0"


def test_ten_thousand_calls_leak_nothing(python):
    # Leaked inputs or results would be hundreds of megabytes, and leaked Java objects would pass the heap's limit.
    program = """
        import os, resource, sys
        os.environ["FEWBITS_JAVA_OPTS"] = "-Xmx24m -XX:+UseSerialGC"

        def work(calls):
            for i in range(calls):
                try:
                    fewbits.fake_quantize(np.full((1 + i % 2 * 511, 32), np.nan if i % 9 == 0 else i, "f4"), "int8/row")
                except ValueError:
                    pass
            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, sys.getallocatedblocks()

        before, after = work(5000), work(10000)
        print((after[0] - before[0]) / before[0], after[1] - before[1])
    """
    growth, objects = map(float, python(program).split())
    assert growth < 0.5
    assert objects < 500


def test_results_outlive_their_inputs_and_both_collectors():
    import gc

    import jpype

    x = np.arange(64 * 1024, dtype=np.float32).reshape(64, 1024)
    expected = x[5:].astype(np.float64)
    part = fewbits.cast(x, "f64")[5:]
    quantized = fewbits.quantize(x, "mxfp4")
    values = quantized.dequantize().copy()
    x[:] = 0
    del x
    gc.collect()
    jpype.JClass("java.lang.System").gc()
    for _ in range(20):
        fewbits.cast(np.ones((64, 1024)), "f64")
    np.testing.assert_array_equal(part, expected)
    np.testing.assert_array_equal(quantized.dequantize(), values)
