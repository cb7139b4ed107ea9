"""Subtracting tables of hexagons of two sizes. Children don't tile their parent, so some points change parent."""

import h3
import numpy as np
import pandas as pd
import pytest
from makers import MONDAY, counting

from riskcore.attacks.counts.outcome import Counts

VILLAGE = h3.cell_to_latlng(h3.latlng_to_cell(48.5, 11.9, 8))


def city(count=8000):
    lat, lon = np.random.default_rng(0).uniform(0, 0.06, (2, count))
    return list(zip(48.1 + lat, 11.5 + lon, strict=True))


def at_stations(spots):
    """Each moves to the middle of its small hexagon, which is inside that hexagon's parent."""
    return [h3.cell_to_latlng(h3.latlng_to_cell(*spot, 9)) for spot in spots]


def subtracted(spots, earlier_spots, resolution, earlier_resolution, k=1):
    events = pd.DataFrame(spots, columns=["lat", "lon"]).assign(subject=range(len(spots)), timestamp=MONDAY)
    counts = pd.Series([h3.latlng_to_cell(*spot, earlier_resolution) for spot in earlier_spots]).value_counts()
    earlier = pd.DataFrame({"zone": counts.index, "period": "all", "people": counts.to_numpy()})
    made = counting(events, side_tables={"earlier_counts": earlier}, resolution=resolution, k=k)
    outcome = made.outcome(Counts)
    table = outcome.table
    assert not any(getattr(measure, "effect", "") == "doubt" for measure in table.by_subtraction(outcome.source))
    return table.subtracted


@pytest.mark.parametrize("resolutions", [(9, 8), (8, 9), (10, 8)])
def test_points_that_change_parent_give_nobody_away(resolutions):
    assert subtracted(city(), city(), *resolutions, k=3).count == 0


@pytest.mark.parametrize("resolutions", [(9, 8), (8, 9)])
def test_a_newcomer_is_found_where_no_point_changes_parent(resolutions):
    spots = at_stations(city())
    before, after = (spots[1:], spots) if resolutions == (8, 9) else (spots, spots[1:])
    assert subtracted(after, before, *resolutions).small == 1


def test_a_hidden_cell_is_recovered_where_no_point_changes_parent():
    spots = at_stations(city())
    assert subtracted(spots, spots, 9, 8, k=5).recovered.any()


def test_a_village_far_from_any_border_is_subtracted_beside_a_city():
    assert subtracted(city() + [VILLAGE] * 20, city() + [VILLAGE] * 21, 9, 8).small == 1


def test_tables_of_one_resolution_are_subtracted_however_much_they_differ():
    assert subtracted(city()[300:], city()[:-300], 8, 8).small > 5
