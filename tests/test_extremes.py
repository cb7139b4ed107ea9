"""The smallest files and the furthest sliders get a verdict or a message, and never a failure."""

import pytest
from makers import Village, draft, payments, people, with_blur
from paging import Page

from riskcore.core.settings import NO_BLUR, Blur
from riskcore.kinds import Controls
from riskcore.kinds.ledger.controls import LedgerControls
from riskcore.kinds.points.controls import PointControls
from riskcore.kinds.traces.controls import TraceControls

TABLES = {"points": people(200), "traces": Village(20, 30).live().meet(0, 1).frame(), "ledger": payments(30)}
PAGES = ("join", "identify", "colocation", "suppliers", "decision")
NOTHING_LEFT = Controls(
    points=PointControls(k=50), traces=TraceControls(k=50), ledger=LedgerControls(k=50, treatment="drop-edges")
)
SETTINGS = {
    "nothing left": NOTHING_LEFT,
    "no blur": Controls(**with_blur({"blur": NO_BLUR, "ledger": LedgerControls(k=50, band_ratio=0, period="none")})),
    "most blur": Controls(
        **with_blur({"blur": Blur(radius_m=2000, window_min=1440, mask="grid")}),
        ledger=LedgerControls(pseudonyms="totals", keep_buyers=1),
    ),
}


@pytest.mark.parametrize(("rows", "flags"), [(1, []), (2, ["--apply"]), (200, ["--min-subjects", 500])])
def test_commands_pass_nothing_on_next_to_no_data(cli, rows, flags):
    points, traces, ledger = (table.head(rows) for table in TABLES.values())
    runs = [
        cli("join", points, "--radius-m", 100, "--details", *flags),
        cli("colocate", traces, "--radius-m", 100, "--window-min", 15, "--details", *flags),
        cli("identify", traces, "--radius-m", 100, "--window-min", 15, *flags),
        cli("graph", ledger, "--treatment", "drop-edges", "--details", *flags),
    ]
    assert {run.status for run in runs} <= {1, 3}, [run.err for run in runs]


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("page", PAGES)
def test_every_tab_at_the_sliders_ends(page, setting):
    for tab in Page(page, draft(TABLES, controls=SETTINGS[setting])).visit():
        assert 'class="verdict' in tab.html
