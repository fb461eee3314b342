import json
import math
import os
import subprocess
import sys
from pathlib import Path

import fewbits
import numpy as np
import pandas
import pytest

LLAMA = Path(__file__).parents[2] / "test-support/resources/fixtures/decoders/llama"
W = np.random.default_rng(0).standard_normal((64, 128), dtype=np.float32)


def command(*words, **environment):
    program = Path(sys.executable).with_name("fewbits")
    return subprocess.run([program, *words], capture_output=True, encoding="utf-8", env=os.environ | environment)


def test_analyze_gives_records_for_arrays():
    table = fewbits.analyze({"a.weight": W, "NaN": np.ones_like(W)}, ["mxfp4", "int8/row"])
    found = pandas.DataFrame(table).set_index(["tensor", "scheme"]).sqnr_db
    assert found["a.weight", "mxfp4"] == pytest.approx(fewbits.sqnr(W, fewbits.quantize(W, "mxfp4")))
    assert found["NaN", "mxfp4"] == math.inf
    assert [row["scheme"] for row in table.details["summary"]] == ["mxfp4", "int8/row"]


def test_analyze_takes_a_checkpoint_and_options():
    table = fewbits.analyze(LLAMA, "int8/row", include=["*q_proj*"], predict=True)
    assert table
    assert all("q_proj" in row["tensor"] and row["predicted_sqnr_db"] > 30 for row in table)


def test_evaluate_takes_token_ids_and_text(tmp_path):
    fine, coarse = fewbits.evaluate(LLAMA, ["int8/row", "int4/row"], tokens=np.arange(32).reshape(2, 16))
    assert 0 < fine["kl"] < coarse["kl"]
    (tmp_path / "text").write_text("the cat sat on the mat " * 4)
    assert fewbits.evaluate(LLAMA, "int8/row", text=tmp_path / "text").details["baseline"]["perplexity"] > 1


def test_a_commands_bad_input_is_a_value_error(tmp_path):
    with pytest.raises(ValueError, match="nowhere"):
        fewbits.analyze(tmp_path / "nowhere")
    with pytest.raises(ValueError, match="--colour"):
        fewbits.evaluate(LLAMA, colour="red")


@pytest.mark.parametrize("locale", [{"LC_ALL": "C"}, {"LANG": "xx_XX.UTF-8"}, {}])
def test_the_command_explains_in_any_locale(tmp_path, locale):
    np.save(tmp_path / "wé.npy", W)
    np.save(tmp_path / "out.npy", W[:, :96] @ W[:, :96].T)
    done = command("explain", tmp_path / "wé.npy", tmp_path / "wé.npy", tmp_path / "out.npy", "--json", **locale)
    assert (done.returncode, done.stderr) == (1, "")
    assert json.loads(done.stdout)["verdict"] == "explained"


def test_the_command_has_simd_and_prints_no_warning(tmp_path):
    done = command("analyze", LLAMA, "--backend", "vector", "--html", tmp_path / "page.html")
    assert (done.returncode, done.stderr) == (0, "")
    assert "q_proj" in (tmp_path / "page.html").read_text()


def test_the_command_reads_the_launchers_variables(tmp_path):
    assert "nowhere, which does not exist" in command("formats", FEWBITS_CLASSPATH=str(tmp_path / "nowhere")).stderr
    assert "Runtime Environment" in command("formats", FEWBITS_JAVA_OPTS="-Xmx64m -showversion").stderr


@pytest.mark.parametrize(("name", "collector"), [("evaluate", "Parallel"), ("analyze", "Serial")])
def test_evaluate_has_a_collector_of_its_own(name, collector):
    flags = command(name, "nowhere", FEWBITS_JAVA_OPTS="-XX:+PrintCommandLineFlags").stdout
    assert f"-XX:+Use{collector}GC" in flags
