import numpy as np
import oracle_join
import pandas as pd
import pyproj
import pytest
from makers import draft, people

import riskcore
from riskcore import JoinSpec, mask_points
from riskcore.attacks import gate
from riskcore.attacks.join.outcome import Join
from riskcore.core import errors


def join(cli, release, targets, radius_m, *flags):
    releases = release if isinstance(release, list) else [release]
    return cli(
        "join",
        *releases,
        *(["--aux", targets] if targets is not None else []),
        "--radius-m",
        radius_m,
        "--json",
        *flags,
    )


def test_rejection_unmasked_data_at_one_metre_is_broken(cli):
    run = join(cli, people(), people().head(500), 1, "--qids", "")
    assert run.json["curve"][0]["pi_correct"] > 0.95
    assert (run.status, run.json["verdict"], run.json["what_if"]) == (1, "fail", False)


def test_control_a_crowd_under_a_wide_mask_passes(cli):
    run = join(cli, people(), people().head(500), 500, "--apply", "--qids", "sex")
    assert (run.status, run.json["what_if"], run.json["curve"][-1]["pi_unique"]) == (0, True, 0)


@pytest.mark.parametrize("seed", range(6))
def test_the_fast_join_equals_the_oracle(cli, seed):
    rng = np.random.default_rng(seed)

    def table(count, ids):
        frame = people(count, 400, rng.integers(1000)).assign(id=ids, age=rng.integers(3, size=count))
        return frame.assign(**{q: frame[q].mask(rng.random(count) < 0.15) for q in ("age", "sex")})

    releases = [table(90, rng.integers(60, size=90) if seed % 3 else np.arange(90)) for _ in range(1 + seed % 2)]
    targets = table(40, np.arange(30, 70))
    radius_m = rng.uniform(30, 250)
    for step in join(cli, releases, targets, radius_m, "--qids", "age,sex").json["curve"]:
        slow = oracle_join.join(releases, targets, step["attributes"], radius_m)
        assert {name: step[name] for name in slow} == pytest.approx(slow)


@pytest.mark.parametrize("mask", ["disc", "donut", "grid"])
def test_under_a_bounded_mask_every_single_match_is_right(cli, mask):
    step = join(cli, people(), people(), 200, "--apply", "--mask", mask).json["curve"][-1]
    assert step["pi_unique"] == step["pi_correct"] > 0.5


def test_degrees_are_ground_metres():
    records = pd.DataFrame({"id": ["east", "north"], "lat": [51.5, 51.501], "lon": [0.001, 0]})
    result = riskcore.simulate_join(records, pd.DataFrame({"id": ["east"], "lat": [51.5], "lon": [0]}), JoinSpec(100))
    assert (result.pi_unique, result.pi_correct) == (1, 1)


def test_web_mercator_is_ground_metres():
    target = pd.DataFrame({"x": [1_000_000], "y": [8_399_738]})
    assert riskcore.simulate_join(target.assign(x=1_000_160), target, JoinSpec(100, crs="EPSG:3857")).pi_unique == 1


def test_feet_and_mixed_coordinate_systems_give_the_same_figures(cli):
    metres = people(600).assign(x=lambda t: t["x"] + 420_000, y=lambda t: t["y"] + 3_690_000)

    def moved(crs):
        x, y = pyproj.Transformer.from_crs("EPSG:32612", crs, always_xy=True).transform(metres["x"], metres["y"])
        return metres.assign(x=x, y=y)

    mixed = join(cli, moved("ESRI:102649"), moved("EPSG:3857"), 150, "--crs", "ESRI:102649", "--aux-crs", "EPSG:3857")
    assert mixed.json["curve"] == join(cli, metres, metres, 150, "--crs", "EPSG:32612").json["curve"]
    assert 0 < mixed.json["curve"][0]["pi_unique"] < 0.1


@pytest.mark.parametrize(("lat", "lon"), [(51.5, -0.1), (37.7, -122.4)])
def test_swapped_coordinates_are_inconclusive(cli, lat, lon):
    points = people(200).assign(lat=lambda t: lat + t.pop("y") / 1e5, lon=lambda t: lon + t.pop("x") / 1e5)
    run = join(cli, points, points.rename(columns={"lat": "lon", "lon": "lat"}), 100)
    assert run.status == 3
    assert "swapped" in run.json["reason"]


def test_twenty_thousand_records_at_one_address():
    tower = pd.DataFrame({"id": range(20_000), "x": 5, "y": 5, "floor": np.arange(20_000) % 100})
    curve = riskcore.escalation_curve(tower, tower.head(2000), JoinSpec(10, ["floor"]))
    assert list(curve["median_candidates"]) == [20_000, 200]


def test_values_match_however_they_are_spelt(cli):
    release = pd.DataFrame(
        {"x": 5, "y": 5, "zip": ["02139", "02140"], "age (yrs)": ["34", "35"], "sex": ["Female ", "male"]}
    )
    targets = pd.DataFrame({"x": [5] * 20, "y": 5, "ZIP": "2139", "Age (yrs)": "34.0", "sex": "female"})
    last = join(cli, release, targets, 10).json["curve"][-1]
    assert (last["attributes"], last["pi_unique"], last["pi_correct"]) == (["zip", "age (yrs)", "sex"], 1, None)
    assert last["intervals"]["pi_unique"] == pytest.approx([0.84, 1], abs=0.005)


def test_a_constant_or_empty_attribute_is_a_flat_step_with_a_note(cli):
    points = people(300).assign(same="a", blank="")
    run = join(cli, points, points, 100, "--qids", "same,blank")
    assert len({step["pi_unique"] for step in run.json["curve"]}) == 1
    assert run.err.count("constant or empty") == 2


@pytest.mark.parametrize(
    ("change", "flags", "reason"),
    [
        (lambda t: t.assign(x=t["x"] + 50_000), [], "don't overlap in space"),
        (lambda t: t.assign(sex=t["sex"].map({"f": 2, "m": 1})), [], "no value of 'sex' in common"),
        (lambda t: t.assign(id=t["id"][::-1].to_numpy()), [], "self-check failed"),
        (lambda t: t.assign(sex=t["sex"].replace("f", "female")), [], "release never uses"),
        (lambda t: t.head(20), [], "on both sides of the budget"),
        (lambda t: t, ["--min-subjects", 5000], "leave nothing"),
        (lambda t: t.assign(x=t["x"].mask(t.index % 2 == 0)), [], "could not be read"),
    ],
)
def test_a_test_that_proves_nothing_is_no_pass(cli, change, flags, reason):
    run = join(cli, people(), change(people()), 500, "--apply", "--qids", "sex", *flags)
    assert run.status == 3
    assert reason in run.json["reason"]


def test_a_pass_bought_by_suppression_says_so():
    tables = dict.fromkeys(("points", "targets"), people().drop(columns="age"))
    result = draft(tables, controls__points__k=45, budget={"pi_unique": 0.2, "pi_guess": 0.3}).outcome(Join)
    finding = gate.finding(result)
    assert (finding.verdict, 0 < result.release.cost.kept < 0.5) == ("pass", True)
    assert result.anonymity.k_anonymity >= 45
    assert any("Deleting data passes any test" in warning for warning in finding.warnings)


def test_times_are_cloaked_on_both_sides_and_a_release_s_window_is_found(cli):
    points = people().assign(
        time=[f"{m // 60}:{m % 60:02}" for m in np.random.default_rng(0).integers(1440, size=2000)]
    )
    hourly = mask_points(points, 300, seed=0).assign(time=points["time"].str[:-2] + "00")
    assert join(cli, hourly, points, 300, "--qids", "time").json["curve"][1]["targets_with_no_candidate"] == 0
    fine, coarse = (
        join(cli, points, points, 300, "--apply", "--qids", "time", "--window-min", w).json["curve"][1]
        for w in (5, 240)
    )
    assert fine["pi_correct"] > 0.7 > 0.01 > coarse["pi_correct"]


def test_the_verdict_covers_only_what_the_adversary_knows(cli):
    run = join(cli, people(), people(), 300, "--apply", "--knows", "sex")
    assert (run.status, "no attack uses: age" in run.json["reason"]) == (3, True)
    run = join(cli, people(), people(), 300, "--apply", "--knows", "sex", "--accept", "age")
    assert (run.status, run.json["first_break"]) == (0, ["sex", "age"])


def test_coarsening_and_the_worst_case_order(cli):
    plain = join(cli, people(), people(), 300, "--apply", "--qids", "sex,age", "--details").json
    assert [row["attribute"] for row in plain["column_costs"]] == ["age", "sex"]
    assert plain["column_costs"][-1]["pi_unique"] == plain["curve"][-1]["pi_unique"]
    by_sex = join(cli, people(), people(), 300, "--apply", "--knows", "sex", "--accept", "age", "--details").json
    assert [row["verdict"] for row in by_sex["radius_curve"]][::11] == ["fail", "pass"]
    bands, prefix = (
        join(cli, people(), people(), 300, "--apply", "--coarsen", how).json["curve"][-1]
        for how in ("age=bands:10", "age=prefix:1")
    )
    assert bands == prefix
    assert bands["pi_unique"] < 0.09 < plain["curve"][-1]["pi_unique"]


def test_a_simulated_adversary_has_the_flaws_asked_for(cli):
    run = join(cli, people(), None, 5, "--apply", "--coverage", 0.5, "--stale-share", 0.2, "--absent-share", 0.25)
    assert run.json["targets"] == 1000
    assert run.json["curve"][-1]["pi_correct"] == pytest.approx(0.8 * 0.75, abs=0.05)
    assert run.json["curve"][-1]["pi_unique_present"] == pytest.approx(0.8, abs=0.05)


def test_coverage_can_be_skewed(cli):
    points = people().assign(x=lambda t: t["x"].where(t["sex"] == "m", 0), y=lambda t: t["y"].where(t["sex"] == "m", 0))
    even, skewed = (
        join(cli, points, None, 1, "--qids", "sex", "--coverage", 0.2, "--skew-by", "sex", "--skew", s) for s in (0, 1)
    )
    assert even.json["curve"][0]["pi_unique"] < 0.56 < 0.66 < skewed.json["curve"][0]["pi_unique"]


def test_marginals_give_a_lower_bound_that_cannot_pass(cli):
    marginals = pd.DataFrame({"attribute": "sex", "value": ["f", "m"], "share": 0.5})
    run = join(cli, people(), None, 500, "--apply", "--addresses", people(seed=1)[["x", "y"]], "--marginals", marginals)
    assert run.status == 3
    assert "lower bound" in run.err
    assert "targets lack them: age" in run.err


def test_a_guessed_radius_is_a_what_if_with_wrong_matches(cli):
    run = join(cli, mask_points(people(), 200, seed=0), people(), 200, "--qids", "", "--assumed-radius-m", 40)
    assert run.json["what_if"]
    assert run.json["curve"][0]["precision"] < 0.35
    assert "name the right person" in run.err


def test_classes_and_inference(cli):
    release = pd.DataFrame({"x": 10, "y": 10, "age": [1, 1, 1, 2, 2], "ill": ["yes", "yes", "yes", "yes", "no"]})
    run = join(cli, release, release[["x", "y", "age"]].loc[[0] * 6 + [4] * 4], 10, "--sensitive", "ill")
    measures = {
        "k_anonymity": 2,
        "unique_share": 0,
        "prosecutor": 0.5,
        "journalist": 0.25,
        "marketer": 0.4,
        "l_diversity": 1,
    }
    assert run.json["anonymity"] == measures
    assert [step["pi_inferred"] for step in run.json["curve"]] == [0, 0.6]


def test_spatial_k_counts_the_addresses_as_close_as_the_true_one():
    from riskcore.attacks.join.anonymity import spatial_k
    from riskcore.core.geo import Positions

    street = Positions(np.arange(10) * 10.0, np.zeros(10), False)
    assert list(spatial_k(street[np.array([4, 0])], np.array([20.0, 10.0]), street)) == [5, 2]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--qids", "height"], "no column 'height'"),
        (["--crs", "EPSG:1"], "not a coordinate system"),
        (["--budget", 2], "pi_unique"),
        (["--coarsen", "age"], "COLUMN=bands"),
    ],
)
def test_bad_flags_are_bad_input(cli, flags, message):
    run = join(cli, people(50), people(50), 100, *flags)
    assert (run.status, run.out) == (2, "")
    assert message in run.err


def test_too_many_comparisons_are_refused(cli, monkeypatch):
    monkeypatch.setattr(errors, "MAX_COMPARISONS", 10_000)
    assert "smaller radius" in join(cli, people(), people(), 2000).err
