"""On a file that passes, no simple way of counting beats the gated figure. Each has a control that stays a pass."""

import numpy as np
import oracle_join
import pandas as pd
import pytest
from makers import draft, people

from riskcore import mask_points
from riskcore.attacks import gate
from riskcore.attacks.join.outcome import Join
from riskcore.attacks.join.strategies import unique_both_ways
from riskcore.attacks.tally import GroupTally
from riskcore.core import areas
from riskcore.core.geo import Positions

RNG = np.random.default_rng(0)
TOWN = people(2500, 1700).drop(columns="id").assign(job=RNG.choice(list("abcdefgh"), 2500))
RELEASE = mask_points(TOWN, 250, seed=1)
PLACES = ["x", "y"]


def join(cli, release, targets, *flags, radius_m=250):
    return cli("join", release, "--aux", targets, "--radius-m", radius_m, "--json", "--confirm", "mask", *flags).json


def picked(figures):
    return figures["curve"][-1]["pi_unique"]


def blanked(table):
    return table.assign(**{name: table[name].mask(table.index % 20 == 0) for name in table.columns.drop(PLACES)})


def test_blank_rows_hide_nobody(cli):
    figures = join(cli, blanked(RELEASE), TOWN)
    assert (picked(figures) < 0.02, figures["verdict"], "really agree" in figures["reason"]) == (True, "fail", True)
    assert join(cli, blanked(RELEASE[[*PLACES, "sex"]]), TOWN)["verdict"] == "pass"


@pytest.mark.parametrize("seed", range(4))
def test_each_strategy_equals_the_oracle(seed):
    rng = np.random.default_rng(seed)
    town = people(150, 500, seed).assign(age=lambda t: t["age"] // 15)
    town = town.assign(**{name: town[name].mask(rng.random(150) < 0.15) for name in ("age", "sex")})
    release = mask_points(town.head(100), 80, seed=seed)
    targets = town.tail(120)
    made = draft({"points": release, "targets": targets}, finished=["points"], blur__radius_m=80)
    result = made.outcome(Join)
    known = ["age", "sex"]
    _, agreeing, geocoded = result.strategies
    assert list(agreeing.counts.candidates[:, -1]) == oracle_join.preferring_agreement(release, targets, known, 80)
    assert list(geocoded.counts.candidates[:, -1]) == oracle_join.preferring_agreement(release, targets, known, 105)
    plain = result.strategies[0]
    fast = unique_both_ways(plain, result.targets, known, plain.counts.candidates[:, -1] == 1)
    assert fast == oracle_join.unique_both_ways(release, targets, known, 80) > 0


@pytest.mark.parametrize("ids", [False, True])
def test_rows_repeated_at_one_masked_spot_are_one_record(cli, ids):
    twice = pd.concat([RELEASE] * 2)
    figures = join(cli, twice.assign(pseudonym=range(5000)) if ids else twice, TOWN)
    assert (figures["verdict"], picked(figures)) == ("fail", 0 if ids else picked(join(cli, RELEASE, TOWN)))


def test_control_people_who_share_a_grid_point_are_not_one_record(cli):
    snapped = TOWN[PLACES] // 60 * 60
    assert join(cli, snapped, TOWN, radius_m=100)["curve"][0]["median_candidates"] > 20


DECADE = TOWN["age"] // 10 * 10
CODE = (TOWN["age"] * 1000 + RNG.integers(1000, size=2500)).astype(str).str.zfill(6)
COARSE = {
    "bands": (DECADE.astype(str) + "-" + (DECADE + 9).astype(str), TOWN["age"]),
    "touching bands": ("[" + DECADE.astype(str) + ", " + (DECADE + 10).astype(str) + ")", TOWN["age"]),
    "closed above": ("(" + (DECADE - 1).astype(str) + ", " + (DECADE + 9).astype(str) + "]", TOWN["age"]),
    "open ends": (
        pd.cut(TOWN["age"], [0, 29, 49, 69, 99], labels=["under 30", "30 to 49", "50–69", "70+"]),
        TOWN["age"],
    ),
    "floors": (DECADE, TOWN["age"]),
    "nearest": ((TOWN["age"] + 5) // 10 * 10, TOWN["age"]),
    "a top code": (TOWN["age"].astype(str).mask(TOWN["age"] >= 60, "60+"), TOWN["age"]),
    "a bare top code": (TOWN["age"].clip(upper=60), TOWN["age"]),
    "prefixes": (CODE.str[:3], CODE),
    "starred": ("S" + CODE.str[:3] + "***", "S" + CODE),
}
SEEN = pd.Series(pd.Timestamp("2024-03-01") + pd.to_timedelta(RNG.integers(90 * 1440, size=2500), "min"))
COARSE |= {
    name: (SEEN.dt.strftime(form), SEEN)
    for name, form in {"days": "%Y-%m-%d", "hours": "%Y-%m-%d %H:00", "months": "%Y-%m"}.items()
}


@pytest.mark.parametrize("coarse_side", ["release", "targets"])
@pytest.mark.parametrize("form", COARSE)
def test_an_exact_value_fits_what_holds_it(cli, form, coarse_side):
    coarse, exact = COARSE[form]
    mine, theirs = (coarse, exact) if coarse_side == "release" else (exact, coarse)
    figures = join(cli, RELEASE.assign(age=mine), TOWN.assign(age=theirs), "--timezone", "Europe/London")
    slow = oracle_join.fits(RELEASE.assign(age=coarse), TOWN.assign(age=coarse), ["age", "sex", "job"], 250)
    assert picked(figures) == (slow.sum(axis=1) == 1).mean()


def test_control_values_that_a_small_release_merely_lacks_are_not_bands(cli):
    priced = TOWN.assign(age=RNG.integers(1000, 9000, 2500))
    release = mask_points(priced.head(300), 250, seed=0)
    slow = oracle_join.fits(release, priced, ["age"], 250).sum(axis=1)
    assert join(cli, release, priced, "--qids", "age")["curve"][1]["targets_with_no_candidate"] == (slow == 0).sum()


def test_targets_in_other_towns_protect_nobody(cli):
    nation = pd.concat([TOWN.assign(x=TOWN["x"] + 3000 * step) for step in range(13)])
    figures = join(cli, RELEASE, nation)
    assert (picked(figures) < 0.09, figures["verdict"]) == (True, "fail")
    assert join(cli, RELEASE[[*PLACES, "sex"]], nation)["verdict"] == "pass"


def test_neighbours_who_are_not_in_a_small_release_protect_nobody(cli):
    code = RNG.integers(5000, size=2500)
    figures = join(cli, RELEASE[PLACES].assign(code=code).head(150), TOWN.assign(code=code))
    assert (picked(figures) < 0.09, figures["verdict"], "in the release" in figures["reason"]) == (True, "fail", True)


@pytest.mark.parametrize("truth", [False, True])
@pytest.mark.parametrize(
    ("real_m", "stated_m", "passes"), [(10, 250, False), (20, 1000, False), (3, 0, False), (250, 250, True)]
)
def test_a_mask_is_attacked_at_the_radius_that_it_really_has(real_m, stated_m, passes, truth):
    town = people(5000, 1500)[["id", *PLACES] if truth else PLACES]
    town = town if stated_m == 0 else town.head(1500)
    tables = {"points": mask_points(town, real_m, seed=0), "targets": town}
    made = draft(tables, finished=["points"], blur__radius_m=stated_m)
    made.confirm(["mask"])
    result = made.outcome(Join)
    assert (result.curve[-1].pi_unique, gate.finding(result, exporting=True).verdict == "pass") == (0, passes)


@pytest.mark.parametrize("mask", ["disc", "donut", "gaussian", "grid"])
@pytest.mark.parametrize("spread_m", [0, 40, 300])
def test_control_an_honest_mask_is_believed_however_people_cluster(cli, mask, spread_m):
    rng = np.random.default_rng(spread_m)
    at = rng.uniform(0, 8000, (40, 2))[rng.integers(40, size=3000)] + rng.normal(0, spread_m, (3000, 2))
    town = pd.DataFrame(at, columns=PLACES)
    figures = join(cli, mask_points(town, 300, mask=mask, seed=0), town, "--mask", mask, radius_m=300)
    assert not [row for row in figures["stronger"] if "really has" in row["attack"] or "Exact" in row["attack"]]


def test_a_grid_is_attacked_at_the_size_that_it_really_has(cli):
    town = TOWN[PLACES]
    verdicts = [join(cli, mask_points(town, m, mask="grid"), town, "--mask", "grid")["verdict"] for m in (15, 250)]
    assert verdicts == ["fail", "pass"]


def test_a_geocoder_s_error_is_allowed_for_with_no_mask(cli):
    town = people(1000, 3000)[PLACES]
    figures = join(cli, town, mask_points(town, 20, seed=0), radius_m=0)
    assert (picked(figures), figures["verdict"]) == (0, "fail")


@pytest.mark.parametrize("flags", [[], ["--apply"]])
def test_columns_under_other_headings_stop_a_pass_until_they_are_paired(cli, flags):
    release = TOWN if flags else RELEASE
    theirs = TOWN.rename(columns={"age": "years", "sex": "gender"})
    figures = join(cli, release, theirs, *flags)
    assert (figures["verdict"], "age, sex" in figures["reason"]) == ("inconclusive", True)
    paired = join(cli, release, theirs, "--pair", "age=years", "--pair", "Sex=Gender", *flags)
    assert paired["curve"] == join(cli, release, TOWN, *flags)["curve"]


def test_the_outskirts_fail_and_are_named(cli):
    farms = pd.DataFrame({"x": RNG.uniform(8000, 16_000, 150), "y": RNG.uniform(0, 8000, 150)})
    town = pd.concat([TOWN[PLACES], farms])
    figures = join(cli, town, town, "--apply")
    assert (picked(figures) < 0.09, figures["verdict"]) == (True, "fail")
    assert ("east" in figures["reason"], figures["areas"][0]["pi_unique"] > 0.4) == (True, True)
    assert join(cli, TOWN[PLACES], TOWN, "--apply")["verdict"] == "pass"


def test_every_target_is_in_one_area_of_at_least_a_hundred():
    x, y = RNG.exponential(2000, (2, 3000))
    squares = areas.areas_of(Positions(x, y, False), None, None)
    result = GroupTally.of(squares, np.arange(0), None).picking_out(squares, np.flatnonzero(x > 5000), None).rates()
    assert (result["targets"].sum(), (result["targets"] * result["pi_unique"]).sum()) == (
        3000,
        pytest.approx((x > 5000).sum()),
    )
    assert (result["targets"] < 100).sum() <= 1 < len(result)


def test_the_small_hours_fail(cli):
    hour = np.where(np.arange(2500) < 120, RNG.integers(6, size=2500), 9)
    town = TOWN[PLACES].assign(left=[f"{leaves:02}:00" for leaves in hour])
    figures = join(cli, town, town, "--apply", radius_m=150)
    assert (picked(figures) < 0.09, figures["verdict"], "hours 00:00 to 0" in figures["reason"]) == (True, "fail", True)


def test_a_guess_between_two_fails(cli):
    pairs = pd.concat([people(400, 40_000)[PLACES]] * 2).assign(id=range(800))
    figures = join(cli, pairs, pairs, "--apply", radius_m=100)
    assert (picked(figures), figures["verdict"], "guesses" in figures["reason"]) == (0, "fail", True)


def test_an_exact_sensitive_value_is_shown_as_a_last_step(cli):
    town = TOWN[PLACES].assign(price=RNG.integers(5000, size=2500))
    for figures in (
        join(cli, town, town, "--apply", "--sensitive", "price", "--qids", ""),
        cli("join", town, "--radius-m", 250, "--apply", "--sensitive", "price", "--json").json,
    ):
        assert (figures["verdict"], figures["with_sensitive_value"]["pi_unique"] > 0.9) == ("pass", True)


def test_the_search_tries_bands_before_it_withholds(cli, tmp_path):
    town = people(2000, 3000).assign(age=RNG.integers(10**6, size=2000))
    cli("join", town, "--radius-m", 100, "--apply", "--save", tmp_path / "r.toml")
    (rule,) = cli("recommend", tmp_path / "r.toml", "--preserve", "columns", "--json").json["controls"]["points"][
        "coarsen"
    ]
    assert (rule["column"], rule["rule"]) == ("age", "bands")
