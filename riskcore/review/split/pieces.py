"""Read each file once, put its rows in zones, and deal them out to pieces on disk: trips by day, counts by person."""

import math
import pickle
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from riskcore.core import spelling
from riskcore.core.cache import Cache
from riskcore.core.clock import Offsets, TimeZone, on_local_clock
from riskcore.core.errors import InputError
from riskcore.core.geo import Positions
from riskcore.core.intake import Intake, joined_intake
from riskcore.core.settings import ZONED
from riskcore.core.stats import Array, counted
from riskcore.core.zones import Polygons, Zones, zones_named
from riskcore.io import chunks, times
from riskcore.io.file_types import FileKind
from riskcore.io.parts import File, Input, Part
from riskcore.io.roles import Layout, match_column
from riskcore.io.sheets import Sheet
from riskcore.kinds import KINDS, Dataset
from riskcore.kinds.traces.table import Traces
from riskcore.kinds.trips.table import End, Trips
from riskcore.protect import protect
from riskcore.protect.source import Source, read_source
from riskcore.review.extent import Census, nearest
from riskcore.review.file import Review
from riskcore.review.split.cluster import put

MOST_NOTES = 4
KEPT_CELLS = ("attribute", "vehicle", "publish")


def splits(review: Review) -> bool:
    """Whether it publishes one dataset, as trips in zones or as counts of trips or traces."""
    if review.datasets not in (["trips"], ["traces"]):
        return False
    dataset, roles = review.datasets[0], set(review.of(*review.datasets)[0].layout.columns.values())
    if review.controls.form(dataset) == "counts":
        return "window" not in roles
    zoned = review.get("controls.trips.places") in ZONED or "start_zone" in roles
    return dataset == "trips" and zoned and dataset not in review.finished and "window_min" not in roles


class Held(File):
    """A file whose table is already at hand."""

    def __init__(self, name: str, cells: pd.DataFrame, table: Any, sha256: str = "") -> None:
        super().__init__(Sheet(name, cells), sha256)
        self._table = table

    def table(self, kind: FileKind, layout: Layout) -> Any:
        return self._table


@dataclass(frozen=True, eq=False)
class Seen:
    """What reading found, of a chunk or of many. `lasted` counts trips by their seconds.

    `clock` has how far the local clock was ahead at the first and the last moment, and on either side of each change.

    `placed` is the grid that positions were put in or, of the whole, whichever zones the `names` refer to.
    """

    census: Census
    intake: Intake
    names: pd.Index
    clock: pd.Series
    timezone: TimeZone
    lasted: pd.Series
    positioned: bool
    placed: Zones | None

    def __add__(self, other: "Seen") -> "Seen":
        one, two = self.intake, other.intake
        both = joined_intake([one, two])
        intake = replace(
            both,
            name=one.name,
            notes=tuple(dict.fromkeys(both.notes))[:MOST_NOTES],
            doubts=tuple(dict.fromkeys(both.doubts)),
            unusable=one.unusable + two.unusable,
        )
        return replace(
            self,
            census=self.census + other.census,
            intake=intake,
            names=spelling.identifiers(pd.Series(self.names.append(other.names))).categories.sort_values(),
            clock=pd.concat([self.clock, other.clock]),
            timezone=self.timezone if isinstance(self.timezone, Offsets) else other.timezone,
            lasted=self.lasted.add(other.lasted, fill_value=0),
        )


@dataclass(frozen=True, eq=False)
class Job:
    """What every task needs. Shards lie in `folder`. People are dealt to so many `hands`."""

    review: Review
    zoning: Part | None
    square_m: float
    folder: Path
    hands: int
    seen: Seen | None = None

    @property
    def dataset(self) -> Dataset:
        return self.review.datasets[0]

    @property
    def span_s(self) -> int:
        """The length of a piece of trips: a day, or as many as it takes to end with a window."""
        return 60 * math.lcm(self.review.controls.of(self.dataset).stated_blur.window_min or 1, 1440)

    @property
    def controls(self) -> Any:
        """Withheld columns are not even read."""
        controls = self.review.controls.of(self.dataset).in_force()
        return controls.replace(coarsen=[rule for rule in controls.rules if rule.size]) if controls.rules else controls

    def entry(self, reviewed: Input) -> Input:
        counts, roles = self.review.controls.form(self.dataset) == "counts", reviewed.layout.columns
        withheld = [how.column for how in self.review.controls.of(self.dataset).rules if not how.size]
        unread = [name for name in roles if roles[name] in KEPT_CELLS and (counts or match_column(name, withheld))]
        return reviewed.put("layout.columns", roles | dict.fromkeys(unread, "withhold"))

    @property
    def pieces(self) -> list[int]:
        return sorted(int(path.name) for path in self.folder.iterdir())

    def loaded(self, piece: int) -> Source[Any]:
        return self.source([pickle.loads(path.read_bytes()) for path in sorted(self.folder.glob(f"{piece}/[0-9]*"))])

    def source(self, shards: Sequence[tuple[Any, pd.DataFrame]]) -> Source[Any]:
        """The shards' tables as one, in the zones and on the clock of the whole. Their cells go by `rows`."""
        seen = self.seen
        assert seen is not None
        table, cells = stacked([table for table, _ in shards]), pd.concat([cells for _, cells in shards])

        def named(zones: pd.Categorical) -> pd.Categorical:
            return pd.Categorical.from_codes(spelling.locate(zones.categories, seen.names)[zones.codes], seen.names)

        if isinstance(table, Trips):
            start, end = (replace(one, zones=named(one.zones)) for one in table.ends)
            table = replace(table, start=start, end=end)
        else:
            table = replace(table, cells=named(table.cells))
        timezone = seen.timezone
        if isinstance(timezone, Offsets):
            timezone = times.zone_shown(seen.clock.index.to_numpy() + seen.clock.to_numpy(), seen.clock.to_numpy())[0]
        table = replace(table, intake=seen.intake, timezone=timezone)
        entry = self.entry(self.review.of(self.dataset)[0]).replace(name=seen.intake.name, sha256="")
        part, one_file = Part(entry, Held(entry.name, cells, table)), np.zeros(len(table), np.int8)
        source = Source(KINDS[self.dataset], (part,), table, one_file, False, False, Cache(), self.zoning, seen.placed)
        return replace(source, raw=source) if seen.positioned else source


def shard(source: Source[Any], rows: Array) -> tuple[Any, pd.DataFrame]:
    return source.table.take(rows), source.parts[0].cells.iloc[rows]


def with_every_heading(job: Job, source: Source[Any]) -> Source[Any]:
    """For the checks and the account of the columns."""
    part = source.parts[0]
    cells = part.cells.reindex(columns=list(job.review.of(job.dataset)[0].layout.columns))
    return replace(source, parts=(Part(part.entry, Held(part.name, cells, source.table)),))


def stacked(items: Sequence[Any]) -> Any:
    """Tables, or their columns, one below the other."""
    first = items[0]
    if isinstance(first, Trips | Traces | End | Positions):
        return replace(first, **{one.name: stacked([getattr(its, one.name) for its in items]) for one in fields(first)})
    if isinstance(first, pd.DataFrame):
        columns = {name: stacked([its[name].array for its in items]) for name in first}
        return pd.DataFrame(columns, pd.RangeIndex(sum(map(len, items))))
    if isinstance(first, pd.Categorical):
        return pd.api.types.union_categoricals(items, sort_categories=True)
    return np.concatenate(items) if isinstance(first, np.ndarray) else first


def read(job: Job, numbered: tuple[int, Path]) -> tuple[list[str], Seen | None]:
    """The file's headings and, unless they differ from the reviewed ones, what it holds."""
    (number, path), reviewed, found = numbered, job.review.of(job.dataset), []
    for sheet in chunks.sheets(path, [column for entry in reviewed for column in entry.layout.columns]):
        entry, added, missing = nearest(reviewed, sheet.cells.columns)
        if added or missing:
            return list(sheet.cells.columns), None
        found.append(_dealt(job, Part(job.entry(entry), File(sheet)), number))
    return list(sheet.cells.columns), reduce(Seen.__add__, found)


def _dealt(job: Job, part: Part, number: int) -> Seen:
    """A row is known from here on by its file's number and its own."""
    raw = read_source(KINDS[job.dataset], [part], False, False, job.zoning, Cache())
    census, source = (
        Census.of(raw, job.square_m, job.review.controls.of(job.dataset).is_noisy),
        protect(raw, job.controls, 0).source,
    )
    raw.cache.clear()
    table, spelt = source.table, job.entry(job.review.of(job.dataset)[0]).layout.columns
    if table.window_labels is not None:
        raise InputError(f"{part.name} has no times that can be read. Give dates, or count one file at a time.")
    names = {name: match_column(name, spelt) or name for name in part.cells.columns}
    cells = part.cells[[name for name, role in part.layout.columns.items() if role in KEPT_CELLS]].loc[table.rows]
    cells, who = cells.astype("str").rename(columns=names).set_axis(ids := (number << 40) + table.rows), None
    if subject := part.layout.one("subject"):
        row, texts = spelling.distinct(part.cells[subject].loc[table.rows])
        who = pd.Categorical(spelling.fold(texts))[row]
    hashed = None if who is None else pd.util.hash_array(who).view(np.int64)
    if isinstance(table, Trips):
        attributes, seconds = table.attributes.rename(columns=names), table.end.time
        table = replace(table, attributes=attributes, people=hashed, rider_names=None, vehicle=names.get(table.vehicle))
    else:
        table, seconds = replace(table, subjects=who, households=None), table.time
    table, lasted = replace(table, rows=ids, intake=None), pd.Series(dtype=float)
    if job.controls.is_totals:
        hands = [np.full(len(ids), ids[0]) if hashed is None else hashed % job.hands]
    else:
        hands, lasted = days_of(job, table), pd.Series(table.end.time - table.start.time).value_counts()
    for piece, rows in _members(hands):
        (folder := job.folder / str(piece)).mkdir(exist_ok=True)
        put(folder / f"{ids.min():020}", pickle.dumps((table.take(rows), cells.iloc[rows])))
    ahead = pd.Series(on_local_clock(seconds, table.timezone) - seconds, seconds).sort_index()
    clock = ahead[(ahead.diff() != 0) | (ahead.diff(-1) != 0)]
    positioned = raw.table.zone_names is None
    grid = source.placed if positioned and not isinstance(source.placed, Polygons) else None
    intake = replace(raw.table.intake, set_aside={})
    return Seen(census, intake, table.zone_names, clock, table.timezone, lasted, positioned, grid)


def days_of(job: Job, trips: Trips) -> list[Array]:
    """The piece in which each trip starts, and the one in which it ends. It is dealt to both."""
    return [(end.time // job.span_s).astype(np.int64) for end in trips.ends]


def _members(hands: list[Array]) -> Iterator[tuple[int, Array]]:
    for piece in pd.unique(np.concatenate(hands)):
        yield piece, np.flatnonzero(np.any([hand == piece for hand in hands], axis=0))


def whole(found: Sequence[Seen], polygons: Polygons | None) -> Seen:
    """Of many files, the first few notes stand for all."""
    seen = reduce(Seen.__add__, found)
    name, notes = f"The data in {counted(len(found), 'file')}", seen.intake.notes
    if seen.intake.unusable:
        notes = (f"{name}: {counted(seen.intake.unusable, 'row')} set aside in all.", *notes)
    placed = seen.placed or zones_named(seen.names, polygons)
    return replace(seen, placed=placed, intake=replace(seen.intake, name=name, notes=notes))
