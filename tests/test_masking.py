"""A finished file's mask is a claim: it must show, or the reviewer must vouch for it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from makers import Village, draft, people, rides

from riskcore import mask_points
from riskcore.attacks import gate
from riskcore.attacks.colocation.outcome import Colocation
from riskcore.attacks.identify.outcome import Identify
from riskcore.attacks.join.outcome import Join
from riskcore.attacks.outcome import attack
from riskcore.attacks.trips.outcome import TripJoin

HOMES = people(6000, 3000).drop(columns="age")
NAMELESS = HOMES.drop(columns="id")
EVENTS = Village(60, 14).live().frame()


def finished(tables, radius_m=300, mask="disc"):
    blur = {"radius_m": radius_m, "mask": mask, "window_min": 15}
    return draft(tables, finished=[next(iter(tables))], blur=blur)


def about_the_mask(made, kind):
    """What an export of the finished file would be told: to confirm the mask, that it is smaller, or nothing."""
    texts = " ".join(objection.text for objection in gate.objections(made.outcome(kind), whole_file=False))
    if "--confirm mask=" in texts:
        return "asked"
    return "smaller" if "smaller than stated" in texts else "shown"


def masked_trips(trips, radius_m, mask="disc"):
    changes = {name: trips[name].dt.floor("15min") for name in ("start_time", "end_time")}
    for seed, side in enumerate(("start", "end")):
        places = trips[[f"{side}_x", f"{side}_y"]].set_axis(["x", "y"], axis=1)
        changes |= mask_points(places, radius_m, mask=mask, seed=seed).add_prefix(f"{side}_")
    return trips.assign(**changes)


@pytest.mark.parametrize("exporting", [False, True])
@pytest.mark.parametrize(
    ("tables", "kind"),
    [({"points": NAMELESS}, Join), ({"trips": masked_trips(rides(side_m=600, hours=2), 0)}, TripJoin)],
)
def test_a_file_that_was_never_masked_passes_only_on_the_reviewer_s_word(tables, kind, exporting):
    made = finished(tables)
    finding = gate.finding(made.outcome(kind), exporting=exporting)
    assert (finding.verdict, finding.objections[0].question.key) == ("inconclusive", "mask=300")
    made.confirm(["mask"])
    finding = gate.finding(made.outcome(kind), exporting=exporting)
    assert finding.verdict == "pass"
    assert "The reviewer confirms that the positions really were masked at 300 m." in finding.warnings
    assert gate.finding(made.set({f"controls.{kind.form}.blur.radius_m": 250}).outcome(kind)).verdict == "inconclusive"


def test_control_a_mask_that_riskcore_applies_or_exported_is_not_asked_about():
    assert gate.finding(draft({"points": NAMELESS}).outcome(Join)).verdict == "pass"
    outcome = finished({"points": NAMELESS}).outcome(Join)
    assert gate.finding(attack(outcome.release, Join, replace(outcome.knowledge, exported=True))).verdict == "pass"


def test_control_zones_and_unmasked_positions_claim_no_mask():
    cell = (EVENTS["x"] // 500).astype(str) + "/" + (EVENTS["y"] // 500).astype(str)
    assert about_the_mask(finished({"traces": EVENTS[["subject", "timestamp"]].assign(cell=cell)}), Identify) == "shown"
    assert about_the_mask(finished({"points": NAMELESS}, radius_m=0), Join) == "shown"


@pytest.mark.parametrize(("real_m", "expected"), [(300, "shown"), (150, "smaller"), (0, "smaller")])
def test_a_grid_shows_its_own_size(real_m, expected):
    points, events = (mask_points(table, real_m, mask="grid") for table in (NAMELESS, EVENTS))
    assert about_the_mask(finished({"points": points}, mask="grid"), Join) == expected
    assert about_the_mask(finished({"traces": events}, mask="grid"), Identify) == expected


@pytest.mark.parametrize("mask", ["disc", "donut", "gaussian"])
@pytest.mark.parametrize(("real_m", "expected"), [(300, "shown"), (200, "smaller")])
def test_the_truth_shows_the_radius(mask, real_m, expected):
    points, events = (mask_points(table, real_m, mask=mask, seed=0) for table in (HOMES, EVENTS))
    assert about_the_mask(finished({"points": points, "targets": HOMES.head(500)}, mask=mask), Join) == expected
    for kind in (Identify, Colocation):
        assert about_the_mask(finished({"traces": events, "true_traces": EVENTS}, mask=mask), kind) == expected
    trips = rides(2000)
    made = finished({"trips": masked_trips(trips, real_m, mask), "true_trips": trips}, mask=mask)
    assert about_the_mask(made, TripJoin) == expected


def test_a_smaller_mask_is_no_pass_though_it_is_confirmed_and_hides_everyone():
    # Seed 0 made the homes, and would move each by an offset that follows from its position.
    made = finished({"points": mask_points(HOMES, 200, seed=1), "targets": HOMES})
    made.confirm(["mask"])
    finding = gate.finding(made.outcome(Join), exporting=True)
    assert (finding.verdict, "smaller than stated" in finding.reason) == ("inconclusive", True)
    assert (
        gate.finding(made.set({"controls.points.blur.radius_m": 200}).outcome(Join), exporting=True).verdict == "pass"
    )


def test_a_file_that_is_masked_only_in_part_does_not_show_its_mask():
    points = pd.concat([HOMES.head(1200), mask_points(HOMES.tail(4800), 300, seed=0)])
    assert about_the_mask(finished({"points": points, "targets": HOMES}), Join) == "smaller"


def test_targets_with_no_truth_show_the_mask_only_if_they_are_found_at_its_edge():
    town = people(6000, 3000).drop(columns="id")
    strangers = people(6000, 3000, seed=1).drop(columns="id")

    def judged(real_m, targets):
        return about_the_mask(finished({"points": mask_points(town, real_m, seed=0), "targets": targets}), Join)

    assert [judged(real_m, town) for real_m in (300, 240, 10)] == ["shown", "asked", "smaller"]
    assert judged(0, strangers) == judged(300, town[["x", "y"]]) == "asked"


def test_traces_with_no_truth_are_asked_about_by_both_attacks():
    made = finished({"traces": mask_points(EVENTS, 300, seed=0)})
    assert [about_the_mask(made, kind) for kind in (Identify, Colocation)] == ["asked", "asked"]


def test_true_trips_show_nothing_in_a_crowd_where_any_trip_fits():
    trips = rides(side_m=600, hours=2)
    made = finished({"trips": masked_trips(trips, 200), "true_trips": trips})
    assert about_the_mask(made, TripJoin) != "shown"


def test_a_wrong_guess_of_the_radius_does_not_change_what_the_file_shows():
    made = finished({"points": mask_points(HOMES, 300, seed=0), "targets": HOMES})
    shown_m = made.set({"adversary.assumed_radius_m": 40}).outcome(Join).shown_radius_m
    assert np.isclose(shown_m, 300, rtol=0.1)
