"""Singling out in traces, and the controls that answer it."""

import io
from itertools import pairwise

import numpy as np
import oracle_identify
import pandas as pd
import pytest
from makers import MONDAY, Village, draft
from scipy.spatial.distance import cdist

import riskcore
from riskcore.attacks import relinking
from riskcore.attacks.colocation import follow_up
from riskcore.attacks.colocation.outcome import Colocation
from riskcore.attacks.identify import known_points
from riskcore.attacks.identify.outcome import Identify
from riskcore.attacks.relinking import relinked
from riskcore.core.table import codes
from riskcore.protect.cost import Analysis
from riskcore.review.drawing import rehearsal
from riskcore.usefulness import answers

VILLAGE = Village(100, 28).live().frame()


def review(events, radius_m=200, window_min=15, **controls):
    blur = {"radius_m": radius_m, "window_min": window_min}
    return draft({"traces": events}, blur=blur, controls__traces=controls)


def attack(*arguments, **controls):
    return review(*arguments, **controls).outcome(Identify)


def identify(cli, events, *flags, radius_m=200, window_min=15):
    return cli("identify", events, "--radius-m", radius_m, "--window-min", window_min, "--json", *flags).json


def shares(figures):
    return [row["singled_out"] for row in figures["known_points"]]


def exported(made):
    done = rehearsal(made.review, made.workspace, 1)
    return pd.read_csv(io.BytesIO(done.files["traces_release.csv"])), done.audit.figures()


def frame(traces, person=None):
    columns = {"subject": codes(traces.subjects), "person": person, "second": traces.time}
    return pd.DataFrame(columns | {"x": traces.positions.x, "y": traces.positions.y})


def commuters(size=150, days=14, homes=None, side_m=8000, seed=0, spread_min=8):
    village = Village(size, days, seed, side_m)
    homes, works = (village.homes, village.works + side_m) if homes is None else (homes, homes + 3000)
    village.habit(village.everyone, works, 9.1, village.weekday < 5, spread_min)
    return village.habit(village.everyone, homes, 20.1, 1, spread_min).frame()


def logged(routes, days, step_min=3):
    """A fix every few minutes, along each person's (minutes, places)."""
    minute = np.arange(0, days * 1440, step_min)
    events = pd.concat(
        pd.DataFrame({"subject": f"p{n}", "x": np.interp(minute, at, xy[:, 0]), "y": np.interp(minute, at, xy[:, 1])})
        for n, (at, xy) in enumerate(routes)
    )
    return events.assign(timestamp=MONDAY + pd.to_timedelta(np.tile(minute, len(routes)), unit="min"))


def gps_commuters(size=40, days=5):
    rng = np.random.default_rng(0)
    hours = (24 * np.arange(days)[:, None] + [7.5, 8.5, 17, 18]).ravel()
    places = rng.uniform(0, 4000, (size, 2, 2)) + np.array([[0, 0], [5000, 0]])
    routes = [(60 * hours + rng.normal(0, 20), stops[[0, 1, 1, 0] * days]) for stops in places]
    return logged(routes, days), places


def test_a_few_known_points_single_out_a_trace(cli):
    figures = identify(cli, VILLAGE, "--apply", radius_m=300, window_min=240)
    assert shares(figures) == sorted(shares(figures))
    assert shares(figures)[0] < 0.6 < 0.9 < shares(figures)[3]
    assert (figures["verdict"], figures["subjects"], figures["relinked"], figures["what_if"]) == (
        "fail",
        100,
        None,
        True,
    )


def test_nobody_is_singled_out_of_a_crowd_that_lives_as_one(cli):
    figures = identify(cli, commuters(homes=np.zeros(2), spread_min=0), "--apply")
    assert (figures["verdict"], max(shares(figures))) == ("pass", 0)
    assert figures["home_and_work"] < 0.02


def test_twins_are_never_alone_but_a_guess_finds_half():
    events = commuters(homes=np.arange(150)[:, None] // 2 * [2000.0, 0], spread_min=0)
    result = attack(events.round({"x": -2, "y": -2}))
    assert result.known_points["singled_out"].max() == 0
    assert result.known_points["guessed"].tolist() == pytest.approx([0.5] * 5)
    assert (result.judged().verdict, "likeliest" in result.judged().reason) == ("fail", True)


@pytest.mark.parametrize("controls", [{}, {"k": 2}, {"rotate": "week"}, {"rotate": "outing", "k": 2}])
def test_known_points_equal_the_oracle(controls):
    result = attack(Village(40, 14, side_m=2500).live().frame(), 500, 240, **controls)
    truth = result.truth
    true = frame(result.source.table)
    expected = np.zeros(5)
    views = [frame(view.traces, view.owner[codes(view.traces.subjects)]) for view in truth.views]
    assert (views[0]["person"] == true["subject"].to_numpy()[result.release.rows]).all()
    for person, rows in zip(truth.people, known_points.drawn(truth), strict=True):
        known = true.iloc[rows[rows >= 0]]
        assert known.index.is_unique
        assert set(known["subject"]) == {person}
        for count in range(5):
            expected[count] += any(
                oracle_identify.singled_out(view, person, known.head(count + 1), 500, 14_400) for view in views
            )
    assert 0 < expected[1] < len(truth.people)
    assert result.known_points["singled_out"].tolist() == pytest.approx(expected / len(truth.people))


def test_home_and_work_come_back_through_the_mask():
    assert attack(commuters(), 300).home_and_work.singled_out > 0.9
    assert attack(commuters(), 300, 1440).home_and_work.singled_out > 0.9
    assert attack(commuters(days=1)).home_and_work is None


@pytest.mark.parametrize("seed", range(3))
def test_home_and_work_equal_the_oracle(seed):
    village = Village(20, 14, seed, side_m=250)
    village.habit(village.everyone, village.works + 3000, 9, village.weekday < 5)
    result = attack(village.habit(village.everyone, village.homes, 20, 1).frame(), 100)
    true = frame(result.source.table)
    places = true.groupby(["subject", true["x"] > 2000])[["x", "y"]].mean().to_numpy().reshape(-1, 2, 2)
    expected = oracle_identify.home_and_work(frame(result.release.table), places, 100)
    assert 0 < expected < 1
    assert result.home_and_work.singled_out == pytest.approx(expected)


def test_weekly_pseudonyms_are_relinked_unless_people_have_no_habits():
    assert attack(VILLAGE, rotate="week").figures()["relinked"] > 0.9
    shuffled = VILLAGE.assign(subject=np.random.default_rng(0).permutation(VILLAGE["subject"]))
    assert attack(shuffled, rotate="week").figures()["relinked"] < 0.05


@pytest.mark.parametrize("window_min", [15, 240, 1440])
def test_a_wide_mask_is_relinked_as_well_as_by_a_plain_cosine_of_smoothed_visits(window_min):
    result = attack(Village(200, 28).live().frame(), 2000, window_min, rotate="week")
    events = frame(result.release.table)
    owner = result.truth.views[0].owner
    grid = np.indices((16, 16)).reshape(2, -1).T * 1500 - 4000
    near = pd.DataFrame(np.exp(-cdist(events[["x", "y"]], grid, "sqeuclidean") / 2e6))
    visits = near.groupby([events["subject"], events["second"] % 86_400 // 7200]).sum().unstack(fill_value=0) ** 0.5
    weeks = events.groupby((events["second"] // 86_400 + 3) // 7)["subject"].unique()
    right = [
        owner[old] == owner[new[cdist(visits.loc[old], visits.loc[new], "cosine").argmin(axis=1)]]
        for old, new in pairwise(weeks)
    ]
    assert result.figures()["relinked"] >= np.concatenate(right).mean() > 0.09


def test_relinking_that_is_cut_short_is_no_pass(monkeypatch):
    shuffled = VILLAGE.assign(subject=np.random.default_rng(0).permutation(VILLAGE["subject"]))
    loose = {"budget.singled_out": 0.99, "budget.pi_guess": 0.99}
    assert review(shuffled, 5000, 1440, rotate="week").set(loose).outcome(Identify).judged().verdict == "pass"
    monkeypatch.setattr(relinking, "COMPARISONS", 1)
    finding = review(shuffled, 5001, 1440, rotate="week").set(loose).outcome(Identify).judged()
    assert (finding.verdict, finding.reason[:19]) == ("inconclusive", "Too many pseudonyms")


def test_a_trace_is_followed_through_a_thousand_pseudonyms():
    assert attack(commuters(3, 1000), 50, rotate="day").figures()["relinked"] == 1


@pytest.mark.parametrize(("seed", "window_min"), [(0, 240), (1, 15), (2, 60)])
def test_relinking_equals_the_oracle(seed, window_min):
    release = attack(Village(12, 70, seed, side_m=900).live().frame(), 400, window_min, rotate="week").release
    measured = {
        frozenset(members) for members in pd.Series(relinked(release)).groupby(relinked(release)).groups.values()
    }
    assert measured == oracle_identify.relink_weeks(frame(release.table), 400)


def test_vehicles_with_no_habits_are_relinked_where_one_pseudonym_ends():
    rng = np.random.default_rng(0)
    at = np.arange(0, 3 * 1440 + 1, 60)
    events = logged([(at, rng.uniform(0, 5000, (len(at), 2))) for _ in range(30)], 3)
    assert attack(events, 50, 0, rotate="day").figures()["relinked"] > 0.8


def test_stays_are_removed_and_the_trips_that_remain_still_show_the_addresses():
    events, places = gps_commuters()
    result = attack(events, 50, remove_stays=True)
    left = frame(result.source.table.take(result.release.rows))
    own = places[result.source.table.subjects.categories.str[1:].astype(int)][left["subject"]]
    assert np.linalg.norm(own - left[["x", "y"]].to_numpy()[:, None], axis=2).min() > 100
    assert 0.06 < result.release.cost.kept < 2 / 24
    assert result.home_and_work.singled_out > 0.8


def test_a_dense_log_is_averaged_through_a_mask_that_everyone_fits():
    homes = np.indices((6, 6)).reshape(2, -1).T * 300.0
    events = logged([([0], home[None]) for home in homes], 1)
    first = attack(events, 2000, 1440).known_points.iloc[0]
    assert first["guessed"] > 0.7


def test_each_outing_has_a_pseudonym_and_they_are_chained_again():
    figures = attack(gps_commuters()[0], rotate="outing").figures()
    assert (figures["pseudonyms"], figures["relinked"] > 0.9) == (40 * 11, True)


@pytest.mark.parametrize(("rotate", "period"), [("week", "W"), ("day", "D")])
def test_an_export_rotates_subjects_and_households_and_its_audit_agrees(cli, rotate, period):
    made = review(VILLAGE.assign(household=VILLAGE["subject"].str[:2]), rotate=rotate)
    written, figures = exported(made)
    what_if = made.outcome(Identify).figures()
    periods = pd.to_datetime(written["timestamp"]).dt.to_period(period)
    assert [periods.groupby(written[name]).nunique().max() for name in ("subject", "household")] == [1, 1]
    assert written["subject"].nunique() == what_if["pseudonyms"]
    for audit in (figures["identify"], identify(cli, written, "--aux", VILLAGE)):
        assert shares(audit) == pytest.approx(shares(what_if), abs=0.06)
        assert audit["relinked"] == pytest.approx(what_if["relinked"], abs=0.05)
        assert audit["home_and_work"] == pytest.approx(what_if["home_and_work"], abs=0.1)
    alone = identify(cli, written)
    assert (alone["verdict"], alone["relinked"]) == ("fail", None)
    assert shares(alone)[3] >= shares(what_if)[3] - 0.02


def test_rotation_costs_usefulness():
    costs = [
        answers.cost(attack(VILLAGE, rotate=rotate).release, Analysis())
        for rotate in ("never", "week", "day", "outing")
    ]
    assert (np.diff([cost.usefulness for cost in costs]) < 0).all()
    assert costs[1].figures["history_kept"] == pytest.approx(1 / 4, abs=0.02)


def test_a_pair_is_exposed_through_rotating_pseudonyms(cli):
    made = review(Village(100).live().meet(0, 1, weekly=True).frame(), rotate="week")
    result = made.outcome(Colocation)
    pair = result.named(result.ranking).iloc[0]
    assert (result.exposed_pairs, pair["subject_a"], pair["subject_b"]) == (1, "p0 #1", "p1 #1")
    assert follow_up.pair_under_controls(result, *result.ranking[["a", "b"]].iloc[0])["exposed"][1]
    audit = cli("colocate", exported(made)[0], "--radius-m", 200, "--window-min", 15, "--json").json
    assert (audit["verdict"], audit["exposed_pairs"]) == ("fail", 1)
    assert review(Village(100).live().frame(), rotate="week").outcome(Colocation).exposed_pairs == 0


def test_a_pair_is_still_exposed_when_fragments_are_pooled(monkeypatch):
    monkeypatch.setattr(relinking, "MOST_TRACES", 0)
    events = Village(100).live().meet(100, 101, weekly=True).frame()
    result = review(events, rotate="day").outcome(Colocation)
    assert result.trace_of.max() < relinked(result.release).max() / 2
    assert result.exposed_pairs == 1


def test_true_traces_may_hold_only_some_people_or_some_events(cli):
    written = exported(review(VILLAGE))[0]
    for true in (VILLAGE[VILLAGE["subject"] < "p5"], VILLAGE.groupby("subject").sample(4, random_state=0)):
        assert shares(identify(cli, written, "--aux", true))[3] > 0.95
    strangers = Village(100, 28, seed=1).live().frame()
    assert identify(cli, written, "--aux", strangers)["verdict"] == "inconclusive"


def test_a_file_is_attacked_at_the_blur_that_it_really_has(cli):
    written = exported(review(VILLAGE, 20, 15))[0]
    honest = identify(cli, written, "--aux", VILLAGE, radius_m=20)
    claimed = identify(cli, written, "--aux", VILLAGE, radius_m=2000, window_min=1440)
    assert shares(claimed) == pytest.approx(shares(honest), abs=0.04)


@pytest.mark.parametrize(
    "window", [lambda when: when.dt.floor("h"), lambda when: (when - MONDAY) // pd.Timedelta("1h")]
)
def test_labels(cli, window):
    cell = (VILLAGE["x"] // 500).astype(str) + "/" + (VILLAGE["y"] // 500).astype(str)
    true = pd.DataFrame({"subject": VILLAGE["subject"], "cell": cell, "window": window(VILLAGE["timestamp"])})
    alone = true.groupby(["cell", "window"])["subject"].transform("nunique") == 1
    figures = cli("identify", true, "--json").json
    assert shares(figures)[0] == pytest.approx(alone.mean(), abs=0.1)
    weekly = true.assign(subject=true["subject"] + VILLAGE["timestamp"].dt.strftime(" %W"))
    audit = cli("identify", weekly, "--aux", true, "--json").json
    assert (shares(audit)[0], audit["relinked"] > 0.95) == (shares(figures)[0], True)


def test_a_small_sample_cannot_pass():
    assert attack(commuters(20, homes=np.zeros(2), spread_min=0)).judged().verdict == "inconclusive"


def test_the_search_tries_the_new_controls():
    made = review(VILLAGE)
    source = made.workspace.source(made.review, "traces")
    now = made.review.controls.traces
    tried = [rung for ladder in source.kind.ladders(source, now, "rotated", made.review.budget) for rung in ladder]
    assert {rung.rotate for rung in tried} == {"never", "week", "day", "outing"}
    assert any(rung.remove_stays for rung in tried)


def test_a_saved_review_agrees_and_colocate_keeps_its_known_points(cli, tmp_path):
    figures = identify(cli, VILLAGE, "--apply", "--known-points", 2, "--save", tmp_path / "review.toml")
    assert riskcore.check_review(tmp_path / "review.toml").figures["identify"]["reason"] == figures["reason"]
    rows = cli("colocate", VILLAGE, "--radius-m", 200, "--window-min", 15, "--apply", "--details", "--json").json
    assert [list(row) for row in rows["known_points"]] == [["points", "share", "low", "high"]] * 5
    assert [row["share"] for row in rows["known_points"]] == shares(figures)
