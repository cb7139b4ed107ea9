"""A new attack is one module, one page and one line; a mask, one function; a kind of data, one folder and one line."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from makers import make_review, on_earth, people

ROOT = Path(__file__).parent.parent
MODULE = """
from riskcore.attacks.outcome import Chart, Outcome
from riskcore.core.verdict import Line


class Stayers(Outcome):
    key, title, question, form, tests = "stayers", "Stayers", "Who hardly moved?", "points", ("Inference",)
    adversary = "Someone who knocks on the nearest door."

    @property
    def share(self):
        moved_m = self.release.table.positions.distance_m(self.source.table.positions[self.release.rows])
        return float((moved_m < 600).mean()) if self.release.altered else 0.0

    def measures(self):
        yield Line("Hardly moved", self.share, 0.5, f"{self.share:.0%} hardly moved.")

    def chart(self):
        return Chart("Hardly moved", ["600 m"], [self.share], 0.5)

    def figures(self):
        return {"share": self.share}
"""
PAGE = """
from riskcore.attacks.stayers import Stayers
from pages.parts import charts, frame, next_steps, show


def screen(session):
    result = session.result(Stayers)
    show.finding(result)
    next_steps.draw(session, result)
    charts.before_and_now(result.outcome)
    show.cost(result)


frame.attack_page(Stayers, screen)
"""
LINE = '    resolve_name("riskcore.attacks.stayers:Stayers"),\n]'
MASK = """

@mask("Ring")
def ring(positions, radius_m, rng):
    return _in_ring(positions, radius_m, rng, 0.99)
"""
USE = """
import json, re, sys
from pathlib import Path
from streamlit.testing.v1 import AppTest
import riskcore
from riskcore import report
from riskcore.review.file import from_toml
from riskcore.review.recommend import recommend
from riskcore.review.search import Search
from riskcore.review.workspace import Workspace
from pages.parts.state import Session

path = Path("review.toml")
review = from_toml(path.read_bytes(), path.name)
session = Session(review, Workspace.beside(review, [path.parent]))
search = Search(review, session.workspace)
while search.running:
    search.step()
pages = []
for page in ("app.py", "pages/stayers.py"):
    app = AppTest.from_file(Path("app.py").resolve(), default_timeout=120)
    app.session_state["session"] = session
    pages.append(" ".join(element.proto.body for element in app.switch_page(page).run().get("html")))
found = {"json": riskcore.check_review(path).figures["stayers"]}
found["radius_m"] = recommend(search).controls.points.blur.radius_m
found |= {"shown": ["100% hardly moved." in text for text in (*pages, report.render(session.assessment()))]}
print(json.dumps(found | {"masks": app.selectbox("review.controls.points.blur.mask").options}))
"""
KIND = """
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from riskcore.core.geo import Positions
from riskcore.core.intake import joined_intake
from riskcore.core.table import Table, codes, joined_labels, joined_positions
from riskcore.io.file_types import file_type
from riskcore.io.positions import read_positions
from riskcore.io.reading import Reading
from riskcore.io.roles import PLACE_ROLES
from riskcore.kinds.located import LocatedKind
from riskcore.protect.controls import LocatedControls

ROLES = ("subject", *PLACE_ROLES, "withhold")


@dataclass(frozen=True, eq=False)
class Calls(Table):
    callers: object
    place: object

    times = None

    @property
    def places(self):
        return (self.place,)

    @property
    def owners(self):
        return codes(self.callers)

    def take(self, rows):
        return replace(self, rows=self.rows[rows], callers=self.callers[rows], place=self.place[rows])

    @classmethod
    def concat(cls, tables, linked):
        return cls(
            joined_intake([table.intake for table in tables]),
            np.concatenate([table.rows for table in tables]),
            joined_owners(tables, [table.callers for table in tables], linked),
            joined_positions([table.place for table in tables]),
        )

    def in_zones(self, zones):
        return replace(self, place=zones.of(self.place)) if isinstance(self.place, Positions) else self


def read_calls(sheet, layout):
    reading = Reading(sheet, layout, ROLES)
    callers, positions = reading.identifiers("subject"), read_positions(reading)
    intake, rows = reading.finish()
    return Calls(intake, rows, reading.kept(callers), positions[reading.keep])


class CallControls(LocatedControls):
    form: Literal["counts"] = "counts"


class CallKind(LocatedKind):
    file_type = file_type("calls", "Calls to publish", "A row per call.", ROLES, read_calls)
    controls_type = CallControls
"""
USE_KIND = """
import json, sys
from pathlib import Path
import pandas as pd
from streamlit.testing.v1 import AppTest
from riskcore.cli import main
from riskcore.review import saved
from pages.parts.state import Session

def run(words):
    sys.argv[1:] = words.split()
    try:
        main()
    except SystemExit as stop:
        return stop.code

statuses = [
    run("counts calls.csv --kind calls --zones h3:9 --save first.toml"),
    run("recommend first.toml --save second.toml"),
    run("export second.toml --out pack"),
]
review, workspace, _ = saved.opened(Path("second.toml"), ())
pages = {}
for page in ("app.py", "pages/data.py", "pages/counts.py", "pages/decision.py"):
    app = AppTest.from_file(Path("app.py").resolve(), default_timeout=120)
    app.session_state["session"] = Session(review, workspace)
    app.switch_page(page).run()
    pages[page] = [element.value for element in (*app.exception, *app.error)]
    if page == "pages/counts.py":
        shown = " ".join(element.proto.body for element in app.get("html"))
columns = [list(pd.read_csv(path)) for path in Path("pack").glob("*.csv")]
Path("result.json").write_text(json.dumps([statuses, pages, shown, columns]))
"""


@pytest.fixture
def copy(tmp_path):
    for folder in ("riskcore", "pages", "sample_data"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copy(ROOT / "app.py", tmp_path)
    return tmp_path


def output_of(program, folder):
    with_the_copied_loops = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    environment = with_the_copied_loops | {"PYTHONPATH": "."}
    return subprocess.check_output([sys.executable, "-c", program], cwd=folder, env=environment)


def test_a_sixth_kind_is_read_attacked_searched_shown_and_exported(copy):
    (copy / "riskcore/kinds/calls").mkdir()
    (copy / "riskcore/kinds/calls/__init__.py").write_text(KIND)
    listed = copy / "riskcore/kinds/__init__.py"
    listed.write_text(listed.read_text().replace("_LISTED = [", '_LISTED = ["riskcore.kinds.calls:CallKind",'))
    calls = on_earth(people(3000))[["lat", "lon"]].assign(subject=[f"p{row // 2}" for row in range(3000)])
    calls.to_csv(copy / "calls.csv", index=False)

    output_of(USE_KIND, copy)
    statuses, errors, shown, columns = json.loads((copy / "result.json").read_text())
    assert statuses == [1, 0, 0]
    assert not any(errors.values())
    assert "Pass" in shown
    assert columns == [["zone", "period", "people"]]


def test_an_attack_and_a_mask_reach_every_view(copy):
    (copy / "riskcore/attacks/stayers.py").write_text(MODULE)
    (copy / "pages/stayers.py").write_text(PAGE)
    listed = copy / "riskcore/attacks/__init__.py"
    masks = copy / "riskcore/core/masks.py"
    listed.write_text(listed.read_text().rstrip().removesuffix("]") + LINE)
    masks.write_text(masks.read_text() + MASK)
    review = make_review(copy, {"points": people(800).drop(columns="age")})
    review.write_text(review.read_text().replace('"disc"', '"ring"'))

    found = json.loads(output_of(USE, copy))
    assert (found["json"]["verdict"], found["json"]["share"], found["shown"]) == ("fail", 1, [True] * 3)
    assert (found["radius_m"], found["masks"][-1]) == (750, "Ring")  # a disc would need 1,000 m
