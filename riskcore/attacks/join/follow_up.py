"""Questions that follow a join's verdict: which column costs most, which radius would do, and who is picked out."""

from functools import cache

import numpy as np
import pandas as pd
import shapely

from riskcore.attacks.gate import finding
from riskcore.attacks.join.candidates import Matcher
from riskcore.attacks.join.lines import best_step
from riskcore.attacks.join.outcome import Join
from riskcore.attacks.outcome import cached_by_settings
from riskcore.core.areas import SIDES_M, areas_of
from riskcore.core.cache import cached
from riskcore.core.geo import Grid, Positions
from riskcore.core.stats import Array
from riskcore.core.table import codes

RADII_M = (25, 50, 100, 150, 200, 300, 400, 500, 750, 1000, 1500, 2000)
MOST_SQUARES = 1500
ONE_PLACE_M = 3000


@cached
def column_costs(join: Join) -> pd.DataFrame:
    """The attributes in the worst-case order, each chosen to raise `pi_unique` most.

    `alone` is the risk with the address and that attribute, and `without` the risk with all but it.
    """

    @cache
    def risk(attributes: frozenset[str]) -> float:
        return float((join.count(sorted(attributes)).candidates[:, -1] == 1).mean())

    rows, known, every = [], frozenset[str](), frozenset(join.attributes)
    while left := [name for name in join.attributes if name not in known]:
        name = max(left, key=lambda candidate: risk(known | {candidate}))
        before, known = risk(known), known | {name}
        rows.append([name, risk(known) - before, risk(known), risk(frozenset({name})), risk(every - {name})])
    return pd.DataFrame(rows, columns=["attribute", "adds", "pi_unique", "alone", "without"])


@cached
def radius_curve(join: Join) -> pd.DataFrame:
    """Risk and verdict at each radius. Risk need not fall steadily, so every one is tried."""
    rows, controls = [], join.release.controls
    for radius_m in sorted({*RADII_M, controls.blur.radius_m}):
        one = join.under(controls.put("blur.radius_m", radius_m))
        step = one.chosen
        rows.append(
            [radius_m, step.pi_unique, *step.intervals["pi_unique"], one.release.cost.kept, finding(one).verdict]
        )
    return pd.DataFrame(rows, columns=["radius_m", "pi_unique", "low", "high", "kept", "verdict"])


def examples(join: Join) -> Array:
    """The targets to walk through: first those who are rightly picked out, and of those, ones with many neighbours."""
    sizes = join.counts.candidates[:, : len(join.known) + 1]
    alone = (sizes[:, -1] == 1) & (join.truth is None or join.counts.own[:, len(join.known)])
    usual = np.percentile(sizes[alone if alone.any() else slice(None), 0], 80)
    return np.lexsort(
        (abs(sizes[:, 0] - usual), -np.minimum((np.diff(sizes) < 0).sum(axis=1), 3) * alone, sizes[:, -1] == 0, ~alone)
    )


def reach_of(join: Join, target: int) -> float:
    """How far from a target the adversary searches. An adaptive mask makes that differ."""
    return float(join.assumed.reach_m * (1 if join.targets.stretch is None else join.targets.stretch[target]))


def one_target(join: Join, target: int) -> pd.DataFrame:
    """The people in reach of a target, best fit first: their `record`, its metres `east` and `north`, and if `own`."""
    one, reach_m = join.targets.take(np.array([target])), join.assumed.reach_m
    rows = np.flatnonzero(join.records.positions.distance_m(one.positions) <= reach_of(join, target) + 1)
    records = join.records.take(rows)
    near = Matcher(records, one, join.known, reach_m).listed(np.array([0]), 0)
    found = near["record"].to_numpy()
    east, north = records.positions[found].offset_m(one.positions)
    own = False if join.truth is None or join.truth[target] < 0 else codes(records.ids)[found] == join.truth[target]
    near = near.assign(record=rows[found], east=east, north=north, own=own, person=records.people[found])
    return near.sort_values(["depth", "own"], ascending=False, kind="stable").drop_duplicates("person")


def picked_out(join: Join, targets: Array) -> pd.DataFrame:
    """Each `target` among these that the best strategy picks out, and whether it is `right`."""
    counts = join.best_strategy.counts
    step, picked = best_step(counts.candidates)
    targets = targets[picked[targets]]
    return pd.DataFrame({"target": targets, "right": None if join.truth is None else counts.own[targets, step]})


def target_names(join: Join, targets: Array) -> list[str]:
    """Their identifiers or, with none, where to find them in the file that they came from."""
    table, source = join.targets, join.source.table
    if table.ids is not None:
        return list(map(str, table.ids[targets]))
    copied = not join.knowledge.side_tables
    if copied and source.ids is not None and join.truth is not None:
        return [str(source.ids.categories[n]) if n >= 0 else "not in the release" for n in join.truth[targets]]
    name = (
        (join.knowledge.origin.table if join.knowledge.origin else source).intake.name if copied else table.intake.name
    )
    return [f"row {row} of {name}" for row in table.rows[targets]]


@cached
def area_shapes(join: Join) -> pd.DataFrame:
    """For each area, its `whole` shape, and its `own`: what no smaller area has.

    A square, which has no name, also has the `x` and `y` of its targets' middle if they lie close together.
    """
    members, targets, polygons = join.by_area[0]["members"], join.targets, join.source.zones
    tried = targets.take(np.unique(np.concatenate(members.tolist())))
    table = pd.DataFrame({"x": np.nan, "y": np.nan}, members.index)
    if polygons and len(areas_of(tried.positions, tried.zones, polygons)) > 1:
        zone = targets.zones if join.source.placed is polygons else polygons.of(targets.positions)
        assert zone is not None
        outlines = polygons.outlines(zone.categories)
        whole = np.array([shapely.union_all(outlines[np.unique(zone.codes[its])]) for its in members])
    else:
        land = _land(targets.positions)
        whole = shapely.intersection([_square_around(targets.positions[its]) or land for its in members], land)
        for area, its in enumerate(members):
            middle = targets.positions[its].means(np.zeros(len(its), int))
            if targets.positions[its].distance_m(middle).max() < ONE_PLACE_M:
                table.iloc[area] = middle.x[0], middle.y[0]
    own, taken = whole.copy(), shapely.Polygon()
    for area in np.argsort(shapely.area(whole), kind="stable"):
        own[area], taken = whole[area].difference(taken), taken.union(whole[area])
    return table.assign(whole=whole, own=own)


def _squares(side_m: float, positions: Positions) -> Array:
    """Those of a grid that hold any of the positions. They overlap a little, so that no crack shows between them."""
    grid = Grid(side_m, positions.geographic)
    centres = grid.centres(np.unique(grid.cells(positions)))
    half = np.full(len(centres), 0.505 * side_m)
    low, high = centres.moved(-half, -half), centres.moved(half, half)
    return np.asarray(shapely.box(low.x, low.y, high.x, high.y))


def _square_around(positions: Positions) -> shapely.Polygon | None:
    return next((found[0] for side_m in SIDES_M if len(found := _squares(side_m, positions)) == 1), None)


def _land(positions: Positions) -> shapely.Geometry:
    """Where there are targets, to a kilometre at best."""
    for side_m in SIDES_M[SIDES_M.index(1000) :]:
        if len(squares := _squares(side_m, positions)) <= MOST_SQUARES:
            break
    return shapely.union_all(squares)


@cached_by_settings
def telling_columns(join: Join) -> list[str]:
    """Those from the step at which the curve passes the budget. None if the address alone does."""
    over = [step.pi_unique > join.knowledge.budget.pi_unique for step in join.curve[: len(join.known) + 1]]
    return list(join.known[over.index(True) - 1 :]) if any(over) and not over[0] else []
