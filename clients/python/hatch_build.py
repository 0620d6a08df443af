"""Adds the unskew binary to the wheel."""

import os
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BinaryHook(BuildHookInterface):  # type: ignore[type-arg]  # its parameters vary by version
    """A build hook that bundles the binary at UNSKEW_BINARY, or compiles cmd/unskew if that is unset."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.scratch = tempfile.TemporaryDirectory()
        binary = os.environ.get("UNSKEW_BINARY")
        if not binary:
            binary = str(Path(self.scratch.name, "unskew"))
            command = ["go", "build", "-ldflags=-s -w", "-o", binary, "./cmd/unskew"]
            subprocess.run(command, cwd=Path(self.root).parents[1], check=True)
        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data.update(pure_python=False, tag=f"py3-none-{platform}")
        build_data["force_include"][binary] = "unskew/bin/unskew"
        build_data["extra_metadata"][str(Path(self.root).parents[1] / "LICENSE")] = "LICENSE"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
