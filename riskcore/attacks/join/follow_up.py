"""Questions that follow a join's verdict: which column costs most, which radius would do, and who is picked out."""

from functools import cache

import numpy as np
import pandas as pd
import shapely

from riskcore.attacks.gate import finding
from riskcore.attacks.join.areas import SIDES_M
from riskcore.attacks.join.candidates import Search
from riskcore.attacks.join.lines import best_step
from riskcore.attacks.join.outcome import Join
from riskcore.cache import cached
from riskcore.geo import Grid, Positions
from riskcore.stats import Array
from riskcore.tables import codes

RADII_M = (25, 50, 100, 150, 200, 300, 400, 500, 750, 1000, 1500, 2000)
MOST_SQUARES = 1500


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
    return np.lexsort((abs(sizes[:, 0] - usual), -(sizes > 1).sum(axis=1) * alone, sizes[:, -1] == 0, ~alone))


def one_target(join: Join, target: int) -> pd.DataFrame:
    """The people in reach of a target, best fit first: their `record`, its metres `east` and `north`, and if `own`."""
    one, reach_m = join.targets.take(np.array([target])), join.assumed.reach_m
    rows = np.flatnonzero(join.records.positions.distance_m(one.positions) <= reach_m + 1)
    records = join.records.take(rows)
    near = Search(records, one, join.known, reach_m).listed(np.array([0]), 0)
    found = near["record"].to_numpy()
    east, north = records.positions[found].offset_m(one.positions)
    own = False if join.truth is None or join.truth[target] < 0 else codes(records.ids)[found] == join.truth[target]
    near = near.assign(record=rows[found], east=east, north=north, own=own, person=records.people[found])
    return near.sort_values(["depth", "own"], ascending=False, kind="stable").drop_duplicates("person")


def picked_out(join: Join) -> pd.DataFrame:
    """Each `target` that the best strategy picks out, its `area` (a row of `by_area`), and whether it is `right`."""
    counts, area = join.best_strategy.counts, np.full(len(join.targets), -1)
    step, picked = best_step(counts.candidates)
    for number, members in enumerate(join.by_area[0]["members"]):
        area[members] = number
    right = None if join.truth is None else counts.own[picked, step]
    return pd.DataFrame({"target": np.flatnonzero(picked), "area": area[picked], "right": right})


def target_names(join: Join, targets: Array) -> list[str]:
    """Their identifiers or, with none, where to find them in the file that they came from."""
    table, source = join.targets, join.source.table
    if table.ids is not None:
        return list(map(str, table.ids[targets]))
    copied = not join.knowledge.aids
    if copied and source.ids is not None and join.truth is not None:
        return [str(source.ids.categories[n]) if n >= 0 else "not in the release" for n in join.truth[targets]]
    name = (
        (join.knowledge.origin.table if join.knowledge.origin else source).intake.name if copied else table.intake.name
    )
    return [f"row {row} of {name}" for row in table.rows[targets]]


def area_middles(join: Join) -> tuple[Positions, Array]:
    """The middle of each area's targets, and how far from it the furthest is."""
    areas = [join.targets.positions[its] for its in join.by_area[0]["members"]]
    middles = [area.means(np.zeros(len(area), int)) for area in areas]
    reach_m = [area.distance_m(middle).max() for area, middle in zip(areas, middles, strict=True)]
    return Positions.joined(middles), np.array(reach_m)


@cached
def area_shapes(join: Join) -> Array:
    """Each area's square, less the smaller areas in it and the land, a kilometre or more across, where no target is."""
    positions = join.targets.positions

    def squares(side_m: float, members: Positions) -> Array:
        grid = Grid(side_m, members.geographic)
        centres = grid.centres(np.unique(grid.cells(members)))
        half = np.full(len(centres), 0.505 * side_m)  # on the globe a cell is a little wider than its side
        low, high = centres.moved(-half, -half), centres.moved(half, half)
        return np.asarray(shapely.box(low.x, low.y, high.x, high.y))

    def around(members: Positions) -> shapely.Geometry:
        return next((found[0] for side_m in SIDES_M if len(found := squares(side_m, members)) == 1), land)

    coarse = (squares(side_m, positions) for side_m in SIDES_M if side_m >= 1000)
    land = shapely.union_all(
        next((found for found in coarse if len(found) <= MOST_SQUARES), squares(SIDES_M[-1], positions))
    )
    shapes, taken = np.array([around(positions[its]) for its in join.by_area[0]["members"]]), shapely.Polygon()
    for area in np.argsort(shapely.area(shapes), kind="stable"):
        shapes[area], taken = shapes[area].intersection(land).difference(taken), taken.union(shapes[area])
    return shapes
