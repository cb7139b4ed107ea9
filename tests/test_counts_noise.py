"""Differential privacy: the mechanism on neighbouring datasets, what an export writes, and the running budget."""

import datetime
import io
import math
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from makers import MONDAY, counting, districts, payments, rides, visits
from scipy import stats

from riskcore import report
from riskcore.attacks.counts.outcome import Counts
from riskcore.attacks.suppliers.outcome import Suppliers
from riskcore.protect import noise
from riskcore.review.assessment import assess
from riskcore.review.file import to_toml
from riskcore.review.log import Log
from riskcore.review.publishing import publish
from riskcore.review.spending import together

CROWD = visits(3000, 4, 2)
COPIES = 200
ZONES = 30
NEIGHBOURS = 16
LOOSE = {"epsilon": 1, "delta": 0.01, "cap": 2}


def exported(made, form="csv"):
    done = publish(made.review, made.workspace, form)
    (data,) = done.export.files.values()
    return done, (pd.read_csv if form == "csv" else pd.read_parquet)(io.BytesIO(data))


def outcome(made):
    return made.outcome(Suppliers if made.review.of("ledger") else Counts)


@pytest.fixture(scope="module")
def neighbours():
    """Many towns side by side, each a trial. In the first table, each also has a person who goes everywhere."""
    town, zone, person = np.indices((COPIES, ZONES, NEIGHBOURS)).reshape(3, -1)
    others = pd.DataFrame({"subject": town * 10**4 + zone // 2 * 100 + person, "zone": town * 100 + zone})
    town, zone = np.indices((COPIES, ZONES)).reshape(2, -1)
    roamer = pd.DataFrame({"subject": town * 10**4 + 9999, "zone": town * 100 + zone})
    hermit = pd.DataFrame({"subject": np.arange(COPIES) * 10**4 + 9999, "zone": np.arange(COPIES) * 100 + 99})
    tables = {"roamer": pd.concat([others, roamer]), "hermit": pd.concat([others, hermit]), "nobody": others}
    return {name: counting(table.assign(timestamp=MONDAY), **LOOSE) for name, table in tables.items()}


def betrayed(neighbours):
    """The people whose presence makes something surely likelier than ε and δ allow."""
    seen = {}
    for name, made in neighbours.items():
        cells = outcome(made).release.drawn().cells
        zone = cells["zone"].astype(int)
        busy = (cells["people"] > NEIGHBOURS).groupby(zone // 100).sum() >= 16
        seen[name] = {"roamer": int(busy.sum()), "hermit": int((zone % 100 == 99).sum())}

    def rate(count):
        return stats.binomtest(count, COPIES).proportion_ci(0.999)

    return [
        name
        for name in ("roamer", "hermit")
        if rate(seen[name][name]).low > math.e * rate(seen["nobody"][name]).high + LOOSE["delta"]
    ]


def test_neighbouring_datasets_look_alike(neighbours):
    assert betrayed(neighbours) == []


def test_neighbouring_datasets_catch_a_mechanism_with_no_cap(neighbours, monkeypatch):
    monkeypatch.setattr(noise, "capped", lambda cells, *_: cells.size)
    assert betrayed(neighbours) == ["roamer"]


def test_neighbouring_datasets_catch_cells_taken_from_the_data_with_no_threshold(neighbours, monkeypatch):
    def unthresholded(tables, epsilon, _):
        return [noise.Mechanism(bound.all / epsilon, None, 1, 0) for bound, _ in tables]

    monkeypatch.setattr(noise, "mechanisms", unthresholded)
    assert betrayed(neighbours) == ["hermit"]


@pytest.mark.parametrize("kind", ["traces", "trips", "ledger", "payments"])
def test_nobody_adds_more_than_the_noise_is_scaled_for(kind):
    riders = rides(600).assign(subject=np.arange(600) ** 2 % 41)
    made = {
        "traces": lambda: counting(visits(50, each=30), period="day", epsilon=0.5, cap=3),
        "trips": lambda: counting(riders, "trips", {"zones": districts(2)}, zones=True, epsilon=0.5, cap=3),
        "ledger": lambda: counting(payments(alpha=0.5), "ledger", epsilon=0.5, cap=3, clip=900),
        "payments": lambda: counting(payments(alpha=0.5).drop(columns="amount"), "ledger", epsilon=0.5, cap=3),
    }[kind]()
    totals = outcome(made).release.summed
    own = pd.Series(totals.sizes).groupby(totals.cells.who)
    bound = totals.bound
    assert (own.agg(np.count_nonzero).max(), own.sum().max()) == (bound.cells, bound.all)
    assert 0 <= totals.sizes.min() <= totals.sizes.max() <= bound.each
    if totals.mechanism.gaussian:
        longest = np.sqrt(own.agg(lambda sizes: (sizes**2).sum()).max())
        assert noise.epsilon_of(longest**2 / (2 * totals.mechanism.scale**2), 1e-6) <= 0.5
    else:
        assert totals.mechanism.scale == pytest.approx(bound.all / 0.5)
    assert totals.share_capped > 0.1


def test_which_of_its_equal_totals_a_supplier_keeps_does_not_depend_on_who_came_first():
    rows = [("first", "b0", 5)] + [(f"s{n}", buyer, 100) for n in range(400) for buyer in ("b1", "b0")]
    made = counting(pd.DataFrame(rows, columns=["supplier", "buyer", "amount"]), "ledger", epsilon=1, cap=1)
    assert outcome(made).release.summed.sums == pytest.approx([20_000, 20_000], rel=0.2)


@pytest.mark.parametrize(
    "bound", [noise.Bound(1, 1, 1), noise.Bound(5, 5, 1), noise.Bound(5, 5, 5), noise.Bound(2, 600, 300)]
)
def test_delta_pays_for_every_cell_that_one_contributor_could_make_appear(bound):
    (found,) = noise.mechanisms(((bound, False),), 0.7, 1e-6)
    over = found.threshold - bound.each
    appears = stats.norm(0, found.scale).sf(over + 0.5) if found.gaussian else stats.dlaplace(1 / found.scale).sf(over)
    assert 1 - (1 - appears) ** bound.cells <= found.rho_delta * (1 + 1e-6) <= found.delta * (1 + 1e-6)
    assert found.delta <= 1e-6
    assert found.epsilon <= 0.7


def test_a_preview_has_the_distribution_of_the_published_noise():
    (found,) = noise.mechanisms(((noise.Bound(2, 2, 1), True),), 1, 0)
    counts = np.zeros(5000)
    for drawn in (found.draw(counts), found.preview(counts, np.random.default_rng(0))):
        shares = [(drawn == value).mean() for value in range(-4, 5)]
        assert shares == pytest.approx(stats.dlaplace(0.5).pmf(range(-4, 5)), abs=0.035)


def test_the_adversary_who_knows_everyone_else_reaches_the_bound_and_no_more():
    result = outcome(counting(rides(5000), "trips", {"zones": districts(2)}, zones=True, epsilon=1))
    assert result.advantages[1] == pytest.approx(math.tanh(0.5), abs=0.025)
    assert result.table.totals.mechanism.most_advantage == pytest.approx(math.tanh(0.5))


def test_stated_zones_and_days_are_all_published_and_cost_no_delta():
    days = {"first_day": datetime.date(2023, 12, 31), "last_day": MONDAY.date()}
    made = counting(rides(), "trips", {"zones": districts(2)}, zones=True, period="day", epsilon=1, **days)
    done, table = exported(made)
    assert (done.assessment.verdict, len(table), done.assessment.review.totals[0].delta) == ("pass", 5 * 5 * 2, 0)
    assert table["trips"].min() == 0
    assert done.assessment.results[0].outcome.release.cells["trips"].sum() == table["trips"].sum()


@pytest.mark.parametrize("kind", ["traces", "ledger"])
def test_an_export_publishes_opendps_noise_and_never_a_preview(kind, monkeypatch):
    real = noise._measurement

    class Marked:
        def __init__(self, *arguments):
            self.map = real(*arguments).map

        def __call__(self, sums):
            return dict.fromkeys(sums, 987_654_321)

    monkeypatch.setattr(noise, "_measurement", Marked)
    made = counting(CROWD if kind == "traces" else payments(3000, 3), kind, epsilon=1, cap=1, clip=5000)
    assert set(exported(made)[1].iloc[:, -1]) == {987_654_321}
    with pytest.raises(RuntimeError, match="preview"):
        outcome(made).release.files()


@pytest.mark.parametrize("kind", ["traces", "ledger"])
def test_a_table_that_the_noise_drowns_is_no_pass_and_says_what_to_try(kind):
    made = counting(visits(20) if kind == "traces" else payments(20), kind, epsilon=1)
    found = assess(made.review, made.workspace).results[0].finding
    assert (found.verdict, found.reason.startswith("No figure stands out from the noise. Lower the cap")) == (
        "inconclusive",
        True,
    )


def test_a_real_draw_that_leaves_nothing_is_logged_with_its_epsilon():
    made = counting(visits(20), epsilon=1)
    done = publish(made.review, made.workspace, "csv")
    assert (done.assessment.verdict, done.files) == ("inconclusive", [])
    assert [(entry.epsilon, entry.files) for entry in made.workspace.log.entries()] == [(1, ())]


def test_the_report_of_private_counts_tells_nothing_of_the_true_traces():
    made = counting(CROWD, side_tables={"true_traces": CROWD[:1234]}, epsilon=1)
    for found in (assess(made.review, made.workspace), exported(made)[0].assessment):
        page = report.render(found)
        assert ("1,234" in page, made.review.inputs[1].sha256 in page) == (False, False)


def test_an_export_whose_noise_went_missing_fails(monkeypatch):
    monkeypatch.setattr(noise.Mechanism, "draw", lambda _, sums: sums.copy())
    made = counting(visits(3000, 20, each=1), epsilon=1, cap=5)
    done = publish(made.review, made.workspace, "csv")
    assert (done.export, [entry.epsilon for entry in made.workspace.log.entries()]) == (None, [1])
    assert (done.assessment.verdict, "exact counts" in done.assessment.results[0].finding.reason) == ("fail", True)


@pytest.mark.parametrize("counts", [{"k": 3}, {"epsilon": 1}])
def test_a_parquet_file_does_not_name_the_zones_that_it_hides(counts):
    table = pd.concat([CROWD, CROWD[:1].assign(zone="Clinic")])
    _, written = exported(counting(table, **counts), "geoparquet")
    assert sorted(written["zone"].astype("category").cat.categories.str.upper()) == ["Z0", "Z1", "Z2", "Z3"]


def test_under_noise_a_label_does_not_show_whose_spelling_came_first():
    table = CROWD.assign(zone="=" + CROWD["zone"] + " Road")
    written = [
        exported(counting(its, epsilon=1)) for its in (table, pd.concat([table[:1].assign(zone="=Z0  ROAD."), table]))
    ]
    assert set(written[0][1]["zone"]) == set(written[1][1]["zone"])
    assert [done.assessment.results[0].account.cost.kept for done, _ in written] == [1, 1]


def test_exports_add_up_until_the_budget_is_spent(cli, tmp_path):
    review = tmp_path / "review.toml"
    assert cli("counts", CROWD, "--epsilon", 1, "--cap", 1, "--save", review).status == 0
    runs = [cli("export", review, "--out", tmp_path / str(number), "--json") for number in range(4)]
    assert [run.status for run in runs] == [0, 0, 0, 0]
    assert len({tuple(sorted(pd.read_csv(tmp_path / f"{n}/traces_counts.csv")["people"])) for n in range(4)}) == 4
    spent = [(entry.epsilon, entry.delta) for entry in Log.beside(review).entries()]
    assert spent == [(1, runs[0].json["counts"]["delta"])] * 4
    assert cli("check", tmp_path / "3/review.toml").status == 0
    renamed = cli("counts", CROWD, "--epsilon", 0.5, "--cap", 1, "--save", tmp_path / "other.toml", "--json")
    assert (renamed.status, "add up to ε = 4.5" in renamed.json["reason"]) == (1, True)
    assert cli("export", review, "--out", tmp_path / "fifth").status != 0


def test_gaussian_releases_add_up_under_zcdp_and_earlier_entries_keep_their_cost():
    (each,) = noise.mechanisms(((noise.Bound(20, 20, 1), True),), 1, 1e-6)
    epsilons = [together([each] * count, 4e-6)[0] for count in (1, 4, 12, 20)]
    assert epsilons[0] == 1 and epsilons[1] < 2.1 and epsilons[2] < 4 < epsilons[3]
    earlier = replace(each, rho=0)
    assert together([earlier] * 3, 4e-6) == pytest.approx((3, 3e-6))
    assert together([earlier, each, each], 4e-6)[0] == pytest.approx(1 + noise.epsilon_of(2 * each.rho, 3e-6))


def test_delta_adds_up_too_and_a_ledger_has_its_own_budget():
    made = counting(CROWD, epsilon=0.5, cap=1).set({"budget.releases": 2})
    assert [exported(made)[0].assessment.verdict for _ in range(2)] == ["pass", "pass"]
    assert assess(made.review, made.workspace, exporting=True).verdict == "fail"
    ledger = counting(payments(3000, 3), "ledger", epsilon=1, cap=1, clip=5000).set({"budget.releases": 1})
    ledger.workspace.log = made.workspace.log
    assert assess(ledger.review, ledger.workspace).verdict == "pass"


@pytest.mark.parametrize("kind", ["traces", "ledger"])
def test_the_circulating_report_of_a_private_release_is_the_same_whatever_the_source(kind):
    """The second source is smaller, loses more to the cap and the threshold, and has rows that can't be read."""
    if kind == "traces":
        other = visits(900, 300, each=12, seed=1)
        tables = CROWD, other.assign(timestamp=other["timestamp"].mask(other.index < 7))
    else:
        other = payments(2000, 4, alpha=0, seed=1)
        tables = payments(3000, 3), other.assign(amount=other["amount"].mask(other.index < 7))
    found = []
    for table in tables:
        made = counting(table, kind, epsilon=1, cap=3, clip=2000)
        before = assess(made.review, made.workspace)
        done = exported(made)[0]
        source = made.review.inputs[0].sha256
        pages = [report.render(one) for one in (before, done.assessment)]
        assert (done.assessment.verdict, source in "".join(pages)) == ("pass", False)
        assert f"{len(table):,} read" in report.render(done.assessment, internal=True)
        found.append([re.sub("[0-9a-f]{64}", "", text) for text in (*pages, to_toml(done.assessment.review))])
    assert found[0] == found[1]
