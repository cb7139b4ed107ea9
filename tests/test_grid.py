import pytest

from riskcore.kinds.traces.controls import TraceControls
from riskcore.review.grid import SettingsGrid

RADII_M = (500, 750, 1000)
ROTATIONS = ("week", "day", "outing")


def searched(is_safe, safest_first):
    """The settings in the order that they are tried, where each is less useful than the milder ones."""
    ladders = [
        [[TraceControls(rotate=rotate).put("blur.radius_m", radius_m) for rotate in ROTATIONS]] for radius_m in RADII_M
    ]
    grid = SettingsGrid(ladders, safest_first)
    tried = []
    best = -1
    while (at := grid.choose(best)) is not None:
        setting = grid.settings[at].blur.radius_m, grid.settings[at].rotate
        worth = 1 - setting[0] / 10_000 - ROTATIONS.index(setting[1]) / 5
        if not grid.valued[at]:
            grid.is_worth(at, worth)
            continue
        tried.append(setting)
        grid.settled[at] = True
        if is_safe(*setting):
            grid.is_safe(at)
            best = worth
        else:
            grid.is_unsafe(at)
    return tried


def test_a_form_that_never_passes_is_attacked_once_if_the_safest_comes_first():
    assert searched(lambda *_: False, safest_first=True) == [(1000, "outing")]
    assert len(searched(lambda *_: False, safest_first=False)) > 1


@pytest.mark.parametrize("safest_first", [False, True])
@pytest.mark.parametrize("mildest", [(radius_m, rotate) for radius_m in RADII_M for rotate in ROTATIONS])
def test_either_order_ends_on_the_mildest_setting_that_passes(mildest, safest_first):
    def is_safe(radius_m, rotate):
        return radius_m >= mildest[0] and ROTATIONS.index(rotate) >= ROTATIONS.index(mildest[1])

    assert [one for one in searched(is_safe, safest_first) if is_safe(*one)][-1] == mildest
