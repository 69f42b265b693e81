"""Has Make build the package's compiled files, and puts them in the wheel."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Hook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        made = Path(self.root, os.environ.get("BUILD", "build"), "python")
        if subprocess.run(["make", "-s", "python", f"PYTHON={sys.executable}"], cwd=self.root).returncode:
            raise RuntimeError(
                "spsolve could not be compiled. It needs what `make deps` installs, and Python's headers."
            )
        platform = sysconfig.get_platform().replace("-", "_")
        build_data.update(pure_python=False, tag=f"cp311-abi3-{platform}")
        build_data["shared_scripts"][str(made / "bin" / "spsolve")] = "spsolve"
        if version != "editable":
            for library in made.glob("spsolve/*.so*"):
                build_data["force_include"][str(library)] = f"spsolve/{library.name}"
