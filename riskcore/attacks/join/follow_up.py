"""Questions that follow a join's verdict: which column costs most, which radius would do, and who is picked out."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
import shapely

from riskcore.attacks.gate import finding
from riskcore.attacks.join import stronger
from riskcore.attacks.join.candidates import Matcher, best_step
from riskcore.attacks.join.outcome import Join
from riskcore.attacks.outcome import cached_by_settings
from riskcore.attacks.variants import Variant, compared
from riskcore.core.areas import SIDES_M, areas_of
from riskcore.core.cache import cached
from riskcore.core.geo import Grid, Positions
from riskcore.core.stats import Array
from riskcore.core.table import codes

RADII_M = (25, 50, 100, 150, 200, 300, 400, 500, 750, 1000, 1500, 2000)
MOST_SQUARES = 1500
ONE_PLACE_M = 3000
SMALL_SPATIAL_K = 5


@dataclass(frozen=True)
class Stage:
    """The records that fit a target once the adversary also knows an `attribute`. At first they know the address."""

    attribute: str | None
    fitting: int
    own_fits: bool  # whether the target's own record is among them


@dataclass(frozen=True)
class SpatialK:
    """How many addresses are as close to a masked point as its true one."""

    worst: int
    mean: float
    share_small: float  # of the records, those under `SMALL_SPATIAL_K`


@cached
def column_costs(join: Join) -> pd.DataFrame:
    """Return the attributes in the worst-case order, each chosen to raise `pi_unique` most.

    `alone` is the risk with the address and that attribute, and `without` the risk with all but it.
    """

    @cache
    def risk(attributes: frozenset[str]) -> float:
        return float((join.count(sorted(attributes)).candidates[:, -1] == 1).mean())

    rows = []
    known = frozenset[str]()
    every = frozenset(join.attributes)
    while left := [name for name in join.attributes if name not in known]:
        name = max(left, key=lambda attribute: risk(known | {attribute}))
        before = risk(known)
        known |= {name}
        rows.append([name, risk(known) - before, risk(known), risk(frozenset({name})), risk(every - {name})])
    return pd.DataFrame(rows, columns=["attribute", "adds", "pi_unique", "alone", "without"])


def radii(join: Join) -> list[Variant]:
    """Return the controls at each radius, the present one among them. Risk need not fall steadily, so all are tried."""
    now = join.release.controls
    radii_m = sorted({*RADII_M, now.blur.radius_m})
    return [Variant(f"{radius_m:,g} m", now.put("blur.radius_m", radius_m)) for radius_m in radii_m]


@cached
def radius_curve(join: Join) -> pd.DataFrame:
    """Return the risk with its interval, the share kept and the verdict at each of the `radii`."""

    def figures(variant: Variant, outcome: Join) -> dict[str, object]:
        radius_m = variant.controls.stated_blur.radius_m
        low, high = outcome.chosen.intervals["pi_unique"]
        return {
            "radius_m": int(radius_m) if radius_m in RADII_M else radius_m,
            "pi_unique": outcome.chosen.pi_unique,
            "low": low,
            "high": high,
            "kept": outcome.release.cost.kept,
            "verdict": finding(outcome).verdict,
        }

    return compared(join, radii(join), figures)


def strategies(join: Join) -> pd.DataFrame:
    """Return the figures of plain counting, and then of each stronger attack."""
    step = join.curve[len(join.known)]
    counting = stronger.Stronger("Counting candidates", step.pi_unique, step.pi_correct)
    return pd.DataFrame([vars(counting), *join.every_attack])


def spatial_k(join: Join) -> SpatialK:
    k = join.hiding_places["spatial_k"]
    return SpatialK(k.min(), k.mean(), (k < SMALL_SPATIAL_K).mean())


def can_be_banded(join: Join, column: str) -> bool:
    """Return whether a column of labels holds any number."""
    labels = join.source.table.attributes[column].cat.categories
    return bool(pd.to_numeric(labels, errors="coerce").notna().any())


def examples(join: Join) -> Array:
    """Return targets to walk through: first the rightly picked out, and of those, ones with many neighbours."""
    sizes = join.counts.candidates[:, : len(join.known) + 1]
    neighbours = sizes[:, 0]
    alone = sizes[:, -1] == 1
    if join.truth is not None:
        alone &= join.counts.own[:, len(join.known)]
    many = np.percentile(neighbours[alone] if alone.any() else neighbours, 80)
    telling_facts = np.minimum((np.diff(sizes) < 0).sum(axis=1), 3)
    unmatched = sizes[:, -1] == 0
    return np.lexsort((abs(neighbours - many), np.where(alone, -telling_facts, 0), unmatched, ~alone))


def stages(join: Join, target: int) -> list[Stage]:
    """Return how the records that fit a target dwindle. Attributes that rule nobody out are passed over."""
    sizes = join.counts.candidates[target]
    own_fits = join.counts.own[target]
    dwindling = [Stage(None, int(sizes[0]), bool(own_fits[0]))]
    for step, attribute in enumerate(join.known, 1):
        if sizes[step] != sizes[step - 1]:
            dwindling.append(Stage(attribute, int(sizes[step]), bool(own_fits[step])))
    return dwindling


def has_one_candidate(join: Join, target: int) -> bool:
    return bool(join.counts.candidates[target, len(join.known)] == 1)


def reach_of(join: Join, target: int) -> float:
    """Return how far from a target the adversary searches, in metres. An adaptive mask makes that differ."""
    stretch = 1 if join.targets.stretch is None else join.targets.stretch[target]
    return float(join.assumed.reach_m * stretch)


def one_target(join: Join, target: int) -> pd.DataFrame:
    """Return the people in reach of a target, best fit first: their `record`, metres `east` and `north`, and `own`."""
    alone = join.targets.take(np.array([target]))
    rows = np.flatnonzero(join.records.positions.distance_m(alone.positions) <= reach_of(join, target) + 1)
    records = join.records.take(rows)
    near = Matcher(records, alone, join.known, join.assumed.reach_m).listed(np.array([0]), 0)
    matched = near["record"].to_numpy()
    east, north = records.positions[matched].offset_m(alone.positions)
    near = near.assign(record=rows[matched], east=east, north=north, own=False, person=records.people[matched])
    if join.truth is not None and join.truth[target] >= 0:
        near["own"] = codes(records.ids)[matched] == join.truth[target]
    return near.sort_values(["depth", "own"], ascending=False, kind="stable").drop_duplicates("person")


def picked_out(join: Join, targets: Array) -> pd.DataFrame:
    """Return each `target` among these that the best strategy picks out, and whether it is `right`."""
    counts = join.best_strategy.counts
    step, picked = best_step(counts.candidates)
    targets = targets[picked[targets]]
    return pd.DataFrame({"target": targets, "right": None if join.truth is None else counts.own[targets, step]})


def target_names(join: Join, targets: Array) -> list[str]:
    """Return their identifiers or, with none, where to find them in the file that they came from."""
    table = join.targets
    source = join.source.table
    if table.ids is not None:
        return list(map(str, table.ids[targets]))
    if join.knowledge.side_tables:
        file = table.intake.name
    elif source.ids is not None and join.truth is not None:
        return [str(source.ids.categories[code]) if code >= 0 else "not in the release" for code in join.truth[targets]]
    else:
        file = (join.knowledge.origin or join.source).table.intake.name
    return [f"row {row} of {file}" for row in table.rows[targets]]


@cached
def area_shapes(join: Join) -> pd.DataFrame:
    """Return each area's `whole` shape, and its `own`: what no smaller area has.

    A square, which has no name, also has the `x` and `y` of its targets' middle if they lie close together.
    """
    members = join.by_area[0]["members"]
    targets = join.targets
    polygons = join.source.zones
    tried = targets.take(np.unique(np.concatenate(members.tolist())))
    table = pd.DataFrame({"x": np.nan, "y": np.nan}, members.index)
    if polygons and len(areas_of(tried.positions, tried.zones, polygons)) > 1:
        zone = targets.zones if join.source.placed is polygons else polygons.of(targets.positions)
        assert zone is not None
        outlines = polygons.outlines(zone.categories)
        whole = np.array([shapely.union_all(outlines[np.unique(zone.codes[rows])]) for rows in members])
    else:
        land = _land(targets.positions)
        whole = shapely.intersection([_square_around(targets.positions[rows]) or land for rows in members], land)
        for area, rows in enumerate(members):
            middle = targets.positions[rows].means(np.zeros(len(rows), int))
            if targets.positions[rows].distance_m(middle).max() < ONE_PLACE_M:
                table.iloc[area] = middle.x[0], middle.y[0]
    return table.assign(whole=whole, own=_without_smaller(whole))


def _without_smaller(shapes: Array) -> Array:
    """Return each shape less all that are smaller."""
    remainders = shapes.copy()
    taken = shapely.Polygon()
    for number in np.argsort(shapely.area(shapes), kind="stable"):
        remainders[number] = shapes[number].difference(taken)
        taken = taken.union(shapes[number])
    return remainders


def _squares(side_m: float, positions: Positions) -> Array:
    """Return the squares of a grid that hold any position. They overlap a little, so that no crack shows."""
    grid = Grid(side_m, positions.geographic)
    centres = grid.centres(np.unique(grid.cells(positions)))
    half_m = np.full(len(centres), 0.505 * side_m)
    low = centres.moved(-half_m, -half_m)
    high = centres.moved(half_m, half_m)
    return np.asarray(shapely.box(low.x, low.y, high.x, high.y))


def _square_around(positions: Positions) -> shapely.Polygon | None:
    """Return the smallest square that holds them all, if any does."""
    for side_m in SIDES_M:
        squares = _squares(side_m, positions)
        if len(squares) == 1:
            return squares[0]
    return None


def _land(positions: Positions) -> shapely.Geometry:
    """Return where there are targets, to a kilometre at best."""
    for side_m in SIDES_M[SIDES_M.index(1000) :]:
        squares = _squares(side_m, positions)
        if len(squares) <= MOST_SQUARES:
            break
    return shapely.union_all(squares)


@cached_by_settings
def telling_columns(join: Join) -> list[str]:
    """Return the columns from the step at which the curve passes the budget on, or none if the address alone does."""
    over = [step.pi_unique > join.knowledge.budget.pi_unique for step in join.curve[: len(join.known) + 1]]
    if over[0] or not any(over):
        return []
    return list(join.known[over.index(True) - 1 :])
