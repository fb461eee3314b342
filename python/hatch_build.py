"""Puts the jars and a Java runtime into the wheel."""

import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

HERE = Path(__file__).parent


def version() -> str:
    """The Java library's version, as Python spells it."""
    return ElementTree.parse(HERE / "pom.xml").findtext("{*}parent/{*}version", "").replace("-SNAPSHOT", ".dev0")


class JavaHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            raise RuntimeError("fewbits carries its own Java, so it cannot be installed in place: drop -e")
        self.scratch = tempfile.TemporaryDirectory(prefix="fewbits-wheel")
        bundle = Path(self.scratch.name, "java")
        subprocess.run(["bash", HERE / "bundle", bundle], check=True)
        build_data["force_include"][str(bundle)] = "fewbits/java"
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_").replace(".", "_")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
