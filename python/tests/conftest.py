"""These tests run against the installed wheel: see tools/test-python."""

import subprocess
import sys
import textwrap
from collections.abc import Callable

import pytest


@pytest.fixture
def python() -> Callable[..., str]:
    """Runs a program in a new process, which must end well and in silence on standard error. Gives what it printed."""

    def run(program: str, *options: str) -> str:
        whole = "import numpy as np, fewbits\n" + textwrap.dedent(program)
        done = subprocess.run([sys.executable, *options, "-c", whole], capture_output=True, text=True, timeout=180)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.strip()

    return run
