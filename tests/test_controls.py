import numpy as np
import pandas as pd
import pyproj
import pytest
from scipy import stats

import riskcore
from riskcore.core.geo import Grid, Positions
from riskcore.core.settings import Blur
from riskcore.core.stats import drift, percent, wilson
from riskcore.protect.blur import mask

GEOD = pyproj.Geod(ellps="WGS84")
PLACES = [(-1.5, 53.8), (179.999, -17), (25, 78), (-70, 0.001)]


def masked_offsets(mask, lon, lat, count=4000):
    """Bearings and ground distances, by another library."""
    moved = riskcore.mask_points(pd.DataFrame({"lon": [lon] * count, "lat": lat}), 500, mask=mask, seed=1)
    bearing, _, distance = GEOD.inv(np.full(count, lon), np.full(count, lat), moved["lon"], moved["lat"])
    return bearing % 360, distance


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(
    ("mask", "cdf"),
    [
        ("disc", lambda d: (d / 500) ** 2),
        ("donut", lambda d: ((d / 500) ** 2 - 0.25) / 0.75),
        ("gaussian", stats.rayleigh(scale=250).cdf),
    ],
)
def test_masks_have_their_distribution_in_ground_metres(mask, cdf, place):
    bearing, distance = masked_offsets(mask, *place)
    assert stats.kstest(distance, cdf).pvalue > 0.01
    assert stats.kstest(bearing / 360, "uniform").pvalue > 0.01
    assert (distance.max() <= 500) == (mask != "gaussian")


def scattered(lon, lat, count=3000, spread_m=20_000):
    return Positions(np.full(count, lon), np.full(count, lat), True).moved(
        *np.random.default_rng(0).uniform(-spread_m, spread_m, (2, count))
    )


@pytest.mark.parametrize("place", PLACES)
def test_snapping_moves_no_further_than_the_radius(place):
    before = scattered(*place)
    after = mask(before, Blur(radius_m=500, mask="grid"), None)
    assert 450 < GEOD.inv(before.x, before.y, after.x, after.y)[2].max() <= 500
    assert len(set(zip(after.x, after.y, strict=True))) < 2200


@pytest.mark.parametrize("place", PLACES)
def test_distances_agree_with_geodesics(place):
    one = scattered(*place)[:1000]
    other = scattered(*place)[1000:2000]
    assert one.distance_m(other) == pytest.approx(GEOD.inv(one.x, one.y, other.x, other.y)[2], rel=1e-5)


@pytest.mark.parametrize("place", PLACES)
def test_points_within_a_side_are_in_touching_cells(place):
    one = scattered(*place, spread_m=60_000)
    turn = np.linspace(0, 500, 3000)
    grid = Grid(1000, True)
    cells, index = np.unique(
        np.r_[grid.cells(one), grid.cells(one.moved(999 * np.sin(turn), 999 * np.cos(turn)))], return_inverse=True
    )
    assert grid.touching(cells)[index[:3000], index[3000:]].all()
    assert grid.touching(cells).sum(axis=1).max() <= 11


def test_a_seed_scales_one_draw_and_no_seed_draws_afresh():
    origin = pd.DataFrame({"x": np.zeros(50), "y": 0})
    near, far = (riskcore.mask_points(origin, radius_m, seed=0) for radius_m in (100, 200))
    assert far.to_numpy() == pytest.approx(2 * near.to_numpy(), rel=1e-3)
    assert not riskcore.mask_points(origin, 100).equals(riskcore.mask_points(origin, 100))


def test_suppression_counts_distinct_subjects():
    taps = pd.DataFrame({"subject": list("aaabcd"), "cell": list("xxxyyy"), "window": [1, 1, 1, 1, 1, 2]})
    assert list(riskcore.suppress_rare_cells(taps, 2)["subject"]) == ["b", "c"]


def test_statistics():
    assert wilson(1.0, 20) == pytest.approx((0.8389, 1), abs=1e-4)
    assert wilson(0.3, 50) == pytest.approx(tuple(stats.binomtest(15, 50).proportion_ci(method="wilson")))
    assert drift(np.array([1, 1, 2, 2]), np.array([1, 3])) == 0.5
    assert [percent(v) for v in (0, 1e-6, 0.09, 0.99999, 1)] == ["0 %", "under 0.1 %", "9 %", "over 99.9 %", "100 %"]
