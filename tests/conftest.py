import gc
import json
import os
import random
import sys
import traceback
import weakref
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest

from riskcore.cli import main
from riskcore.core import cache
from riskcore.core.verdict import Line

# A loop that leaves its array fails whichever test reaches it. numba's cache does not tell checked code from other.
os.environ.update(NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=str(Path(__file__).with_name("__pycache__") / "checked"))
MAIN = sys.modules["__main__"]


def pytest_collection_finish():
    gc.freeze()  # as the app does, so that a full collection need not go through the libraries


@pytest.fixture(autouse=True)
def no_search_for_components(monkeypatch):
    """Each page under test would read every installed package's metadata. The app's components are its own."""
    manager = "streamlit.components.v2.component_manager.BidiComponentManager"
    monkeypatch.setattr(f"{manager}.discover_and_register_components", lambda *_, **__: None, raising=False)


@pytest.fixture(autouse=True)
def own_main_module(monkeypatch):
    """A page under test is left as `__main__`, which a process that a later test spawns would run."""
    monkeypatch.setitem(sys.modules, "__main__", MAIN)


@pytest.fixture(autouse=True)
def seeded_exports(monkeypatch, request):
    """An export's mask comes from the operating system. Here each is new, but every run draws the same."""
    monkeypatch.setattr("secrets.randbits", random.Random(request.node.name).getrandbits)


@pytest.fixture
def no_other_pages(monkeypatch):
    """What other tests' pages hold would count against the cache's one budget."""
    monkeypatch.setattr(cache, "_tasks", weakref.WeakSet())
    monkeypatch.setattr(cache, "_caches", weakref.WeakSet())


@pytest.fixture
def here(monkeypatch):
    """Pieces are done in this process, as they are with no Dask."""
    monkeypatch.setattr("riskcore.review.split.cluster.find_spec", lambda _: None)


@dataclass
class Run:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Run the command line. A DataFrame among the arguments is saved as a CSV file, and stands for its path."""

    def run(*arguments):
        words = []
        for number, argument in enumerate(arguments):
            if isinstance(argument, pd.DataFrame):
                path = tmp_path / f"table{number}.csv"
                argument.to_csv(path, index=False)
                words.append(str(path))
            else:
                words.append(str(argument))
        monkeypatch.setattr(sys, "argv", ["riskcore", *words])
        with pytest.raises(SystemExit) as stop:
            main()
        result = Run(stop.value.code, *capsys.readouterr())
        assert "Riskcore failed" not in result.err, "".join(traceback.format_exception(stop.value.__context__))
        return result

    return run


@pytest.fixture
def colocation_alone(monkeypatch):
    """Nearly any traces fail on singling out, which would hide what co-location makes of them."""
    for name in ("measures", "deciding_measures"):
        monkeypatch.setattr(
            f"riskcore.attacks.identify.outcome.Identify.{name}",
            lambda _: iter([Line("Known points", 0, 1, "Nobody was tried.")]),
        )
