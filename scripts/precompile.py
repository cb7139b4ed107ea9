"""A build hook that compiles the attacks' loops into the wheel, so that the first start need not.

numba uses them where the processor and its own version are the same as at the build, and otherwise compiles afresh.
"""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

UNNEEDED = ("streamlit", "plotly", "pydeck", "opendp", "reverse-geocode", "typer", "rich")


class Precompile(BuildHookInterface):
    def dependencies(self) -> list[str]:
        return [name for name in self.metadata.core.dependencies if not name.startswith(UNNEEDED)]

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        elsewhere_or_checked = ("NUMBA_CACHE_DIR", "NUMBA_BOUNDSCHECK")
        as_it_ships = {name: value for name, value in os.environ.items() if name not in elsewhere_or_checked}
        subprocess.run([sys.executable, "-m", "sample_data.exercise"], cwd=self.root, env=as_it_ships, check=True)
        for path in Path(self.root).glob("riskcore/**/__pycache__/*.nb[ic]") if version != "editable" else ():
            build_data["force_include"][str(path)] = path.relative_to(self.root).as_posix()
