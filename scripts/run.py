"""Set Riskcore up in `.venv`, then open the app or run the tests: `python scripts/run.py app|test [options]`."""

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = str(ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python"))
COMPILE = "import sample_data.exercise"
FOR_TESTS = ".[dev]", COMPILE, f"import tests.conftest; {COMPILE}"  # tests run on loops that check their bounds


def run(*command: str, **variables: str) -> None:
    if status := subprocess.run(command, cwd=ROOT, env=os.environ | variables, check=False).returncode:
        sys.exit(status)


def install(target: str, *compilations: str) -> None:
    """Once for each state of pyproject.toml.

    The build's own hook would install every library a second time, to compile the loops. Here they are at hand.
    """
    digest = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + target.encode()).hexdigest()
    stamp = ENVIRONMENT / f"installed-{digest[:12]}"
    if not Path(PYTHON).exists():
        venv.create(ENVIRONMENT, with_pip=True)
    if not stamp.exists():
        print("Installing into .venv. The first time, this takes a few minutes.", flush=True)
        run(PYTHON, "-m", "pip", "install", "--quiet", "--editable", target, HATCH_BUILD_NO_HOOKS="true")
        with ThreadPoolExecutor() as pool:
            list(pool.map(partial(run, PYTHON, "-c"), compilations))
        stamp.touch()


def install_for_tests() -> None:
    """Debian's Chromium is fetched while the rest is installed. Playwright's own has to wait for Playwright."""
    debian = Path("/etc/debian_version").exists() and "ubuntu" not in Path("/etc/os-release").read_text()
    if os.environ.get("CHROMIUM") or shutil.which("chromium"):
        install(*FOR_TESTS)
    elif debian and os.geteuid() == 0:
        run("apt-get", "update", "-qq")
        with ThreadPoolExecutor() as pool:
            browser = pool.submit(run, "apt-get", "install", "-y", "-qq", "chromium")
            install(*FOR_TESTS)
            browser.result()
    else:
        install(*FOR_TESTS)
        run(PYTHON, "-m", "playwright", "install", "chromium")


def main(task: str = "", *options: str) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Riskcore needs Python 3.11 or later.")
    if task == "app":
        install(".", COMPILE)
        run(PYTHON, "-m", "riskcore", "app", *options)
    elif task == "test":
        install_for_tests()
        # In their own order: by number of tests, the browser's few slow ones would be left until last.
        dealing = "--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile", "--no-loadscope-reorder"
        run(PYTHON, "-m", "pytest", *dealing, *options)
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    main(*sys.argv[1:])
