"""A new attack is one module, one page and one line, and a new mask is one function."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from makers import make_review, people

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
from pages.parts import charts, frame

frame.attack_page(Stayers, lambda session, outcome: charts.before_and_now(outcome), {})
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
found = {"json": riskcore.check_review(path).figures["stayers"], "radius_m": recommend(search).controls.points.blur.radius_m}
found |= {"shown": ["100% hardly moved." in text for text in (*pages, report.render(session.assessment()))]}
print(json.dumps(found | {"masks": app.selectbox("review.controls.points.blur.mask").options}))
"""


def test_an_attack_and_a_mask_reach_every_view(tmp_path):
    for folder in ("riskcore", "pages", "sample_data"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copy(ROOT / "app.py", tmp_path)
    (tmp_path / "riskcore/attacks/stayers.py").write_text(MODULE)
    (tmp_path / "pages/stayers.py").write_text(PAGE)
    listed, masks = tmp_path / "riskcore/attacks/__init__.py", tmp_path / "riskcore/core/masks.py"
    listed.write_text(listed.read_text().rstrip().removesuffix("]") + LINE)
    masks.write_text(masks.read_text() + MASK)
    review = make_review(tmp_path, {"points": people(800).drop(columns="age")})
    review.write_text(review.read_text().replace('"disc"', '"ring"'))

    with_the_copied_loops = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    environment = with_the_copied_loops | {"PYTHONPATH": "."}
    output = subprocess.check_output([sys.executable, "-c", USE], cwd=tmp_path, env=environment)
    found = json.loads(output)
    assert (found["json"]["verdict"], found["json"]["share"], found["shown"]) == ("fail", 1, [True] * 3)
    assert (found["radius_m"], found["masks"][-1]) == (750, "Ring")  # a disc would need 1,000 m
