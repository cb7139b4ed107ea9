"""The fast code against the slow one, in small towns that between them reach every rule."""

import numpy as np
import oracle_colocation
import pandas as pd
import pytest
from makers import Village

import riskcore
from riskcore.attacks.colocation import habits
from riskcore.attacks.colocation.score import LEVELS


def busy_days(seed, days=10):
    """Stays that cross midnight, outings, people who come and go, a crowd, and a stray date."""
    village = Village(26, days, seed, side_m=1500)
    village.habit(village.everyone, [300, 300], 9, 0.7, 20).habit(village.everyone, [900, 900], 9.6, 0.3, 20)
    village.habit(village.everyone, village.spots(26), 23.9, 0.5, 40).meet(0, 1, times=min(days, 5))
    village.add(village.rng.integers(26, 30, size=150), village.spots(150), village.rng.uniform(0, 3 * 1440, 150))
    return village.add(np.arange(40), [-4000, 0], village.rng.normal(2300, 3, 40)).add([3], [300, 300], [-90 * 1440])


def routines(seed):
    """A shift, a crew, a weekly crew, colleagues, neighbours, a couple, a gym's weekly regulars, and some secrets."""
    village = Village(60, 70, seed, side_m=20_000)
    day = np.arange(70)
    village.habit(np.arange(13), [0, -3000], 5, 0.9 * (day // 2 % 6 == 0), 4)
    village.habit(np.arange(13, 26), [0, -3000], 5, 0.9 * (day // 2 % 6 == 3), 4)
    village.habit(np.arange(26, 30), [4000, -3000], 7, 0.9 * (day // 2 % 4 == 1), 4)
    village.habit(np.arange(30, 35), [8000, -3000], 11, 0.95 * (day % 7 == 5), 3)
    village.habit(np.arange(35, 37), [12_000, -3000], 9, 0.95 * (day % 4 == 0), 3)
    village.habit(np.arange(42, 48), [12_000, -3000], 9, 0.1, 8)
    village.habit(np.arange(35, 37), village.homes[35:37], 20, 0.4, 30)
    village.habit(np.arange(37, 39), [[16_000, -3000], [16_170, -3000]], 3, 0.95 * (day % 3 == 0), 3)
    village.habit(np.arange(39, 41), [20_000, -3000], 22, 0.98 * (day % 8 < 3), 3)
    village.habit(np.arange(48, 60), [24_000, -3000], 18, 0.95 * (day % 7 == np.arange(12)[:, None] % 4), 6)
    village.meet(0, 1).meet(26, 27, place=[4000, -3000]).meet(50, 51, weekly=True, times=10).meet(44, 45, times=3)
    return village.meet(52, 53, lag_min=45).meet(46, 47, times=2).meet(54, 55, times=2)


def in_labels(events):
    cell = (events["x"] // 2500).astype(str) + "/" + ((events["y"] + 70) // 2500).astype(str)
    return pd.DataFrame({"subject": events["subject"], "cell": cell, "window": events["timestamp"].dt.floor("30min")})


def compared(events, radius_m, window_min, lag_min=0):
    """The fast code's pairs, once they have equalled the oracle's."""
    events = in_labels(events) if radius_m == 0 else riskcore.mask_points(events, radius_m, seed=0)
    slow = oracle_colocation.colocation(events, radius_m, window_min, lag_min)
    fast = riskcore.encounter_strength(events, radius_m=radius_m, window_min=window_min, lag_min=lag_min)
    assert len(slow) == len(fast) > 100
    for pair in fast.itertuples():
        score = slow[pair.subject_a, pair.subject_b]
        assert (pair.observed, pair.expected) == pytest.approx((score.observed, score.expected)), pair
        assert pair.evidence == pytest.approx(score.evidence, abs=1e-6), pair
        assert (pair.status, pair.scored_at) == (score.status, LEVELS[3 * score.nearness + score.tier]), pair
    return fast


@pytest.mark.parametrize(
    ("seed", "days", "radius_m", "window_min", "lag_min"),
    [(0, 10, 100, 15, 0), (1, 10, 400, 60, 90), (2, 4, 100, 15, 0), (3, 10, 0, 30, 60)],
)
def test_the_fast_score_equals_the_oracle(seed, days, radius_m, window_min, lag_min):
    compared(busy_days(seed, days).frame(), radius_m, window_min, lag_min)


def test_habits_score_the_same_from_lists_as_from_a_table(monkeypatch):
    events = riskcore.mask_points(busy_days(1).frame(), 400, seed=0)
    rows = []
    spread = habits._spread
    monkeypatch.setattr(habits, "_spread", lambda *given: (rows.extend(given[-1]), spread(*given)))
    with_table = riskcore.encounter_strength(events, radius_m=400, window_min=60)
    tabled = len(rows)
    monkeypatch.setattr(habits, "WIDELY_SHARED", 1)
    pd.testing.assert_frame_equal(riskcore.encounter_strength(events, radius_m=400, window_min=60), with_table)
    assert len(rows) == tabled > 0


@pytest.mark.parametrize(
    ("seed", "radius_m", "window_min", "lag_min", "statuses", "level"),
    [
        (0, 100, 15, 0, {"exposed", "cohort", "neighbours", "co-residents", "likely"}, "rarest places"),
        (1, 100, 15, 60, {"exposed", "cohort", "neighbours", "co-residents"}, "rarest places, with lag"),
        (2, 400, 60, 0, {"exposed", "cohort"}, "rarest places, close up"),
        (3, 0, 30, 0, {"exposed", "cohort"}, "rarest places"),
    ],
)
def test_the_fast_statuses_equal_the_oracle(seed, radius_m, window_min, lag_min, statuses, level):
    fast = compared(routines(seed).frame(), radius_m, window_min, lag_min)
    assert statuses <= set(fast["status"])
    assert level in set(fast["scored_at"])
