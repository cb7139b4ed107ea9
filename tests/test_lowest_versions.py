"""The lower bounds in pyproject.toml are true. It takes many minutes, so it runs only with `-m lowest`."""

import re
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.mark.lowest
def test_the_lowest_versions_pass_the_tests(tmp_path):
    wanted = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["dependencies"]
    lowest = [re.sub(r">=([\d.]+).*", r"==\1", requirement) for requirement in wanted]
    venv.create(tmp_path, with_pip=True)
    python = tmp_path / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    subprocess.run([python, "-m", "pip", "install", "-q", f"{ROOT}[dev]", *lowest], check=True)
    tests = [python, "-m", "pytest", "-q", "-x", "--ignore=tests/test_browser.py", "-p", "no:cacheprovider"]
    assert subprocess.run(tests, cwd=ROOT, check=False).returncode == 0
