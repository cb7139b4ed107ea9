"""The assessment as one HTML file that opens offline."""

import datetime
import functools
import re
from importlib.metadata import version
from pathlib import PurePath

import jinja2

from riskcore.attacks.cells.table import INTERNAL
from riskcore.core.stats import percent
from riskcore.core.verdict import Line
from riskcore.kinds import KINDS, Dataset
from riskcore.review import approval
from riskcore.review import assessment as assessing

SMALL_CELL = 5
SMALL_COUNT = re.compile(r"(?<![\d,.])[1-4] (pair|supplier|subject)s?\b")
LIBRARIES = ("riskcore", "numpy", "pandas", "scipy", "numba", "pyproj")
TESTS = ("Singling out", "Linkability", "Inference")


def _limit(line: Line) -> str:
    """Return a budget in words: as a percentage if it reads as one."""
    return percent(line.limit) if 0.001 <= line.limit < 1 else f"{line.limit:g}"


@functools.cache
def _template(internal: bool) -> jinja2.Template:
    """Return the report's template. Unless it is `internal`, its filters hide small counts."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("riskcore", "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    templates.filters |= {
        "percent": percent,
        "number": "{:,}".format,
        "file_name": lambda name: PurePath(name).name,
        "discreetly": lambda text: text if internal else SMALL_COUNT.sub(rf"fewer than {SMALL_CELL} \1s", text),
    }
    templates.tests["small"] = lambda count: 0 < count < SMALL_CELL and not internal
    return templates.get_template("report.html")


def _with_side_tables(datasets: set[Dataset]) -> set[str]:
    """Return the datasets and their side tables. One such as the true traces may be of the source's own people."""
    return {*datasets, *(kind for name in datasets for kind in KINDS[name].side_table_names)}


def render(assessment: assessing.Assessment, *, internal: bool = False) -> str:
    """Return the report as HTML.

    Unless `internal`, it holds no identifier or position, and no figure about fewer than 5 pairs or suppliers. Nor
    does it hold any exact fact about the source of a private release, which ε would not cover, or of exact totals
    whose few hidden cells it would give back.
    """
    review = assessment.review
    workspace = assessment.workspace
    private = {result.dataset for result in assessment.results if result.account.confidential}
    releases = {result.dataset: result.outcome.release for result in assessment.results}
    telling = {name for name, release in releases.items() if release.hides_few}
    return _template(internal).render(
        assessment=assessment,
        review=review,
        workspace=workspace,
        stands=approval.stands(review, workspace),
        audience=approval.audience(review),
        publication=approval.PUBLICATION,
        internal=internal,
        limits={line.name: _limit(line) for result in assessment.results for line in result.finding.lines},
        private=private,
        hidden=set() if internal else _with_side_tables(private | telling),
        withheld=INTERNAL,  # even that there is such a note is a fact about the source
        tests=TESTS,
        what_if=assessing.WHAT_IF,
        today=datetime.date.today(),
        versions={name: version(name) for name in LIBRARIES},
    )
