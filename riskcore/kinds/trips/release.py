"""A release of trips: in zones or masked, in windows, and with k trips or people at each end."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, cast

import numpy as np
import pandas as pd

from riskcore.core.cache import cached, cached_property
from riskcore.core.geo import Grid
from riskcore.core.settings import Blur, Coarsening
from riskcore.core.stats import Array, class_ids, generator, percent
from riskcore.core.table import codes
from riskcore.io import times
from riskcore.io.parts import Part
from riskcore.io.roles import Role, find_column
from riskcore.kinds.trips.controls import WideningControls
from riskcore.kinds.trips.table import End, Trips
from riskcore.kinds.trips.widening import DROPPED, windows_min
from riskcore.protect.blur import coarsened_attributes, mask
from riskcore.protect.controls import DatasetControls
from riskcore.protect.cost import Cost
from riskcore.protect.release import Columns, Published, Rows
from riskcore.protect.sliders import duration
from riskcore.protect.source import Source

if TYPE_CHECKING:
    from riskcore.kinds.trips.days import Days

MOSTLY = 0.9


@cached
def _placed(source: Source[Trips], blur: Blur, seed: int, side: int) -> End:
    """Return one end at its published places.

    Masked positions are rounded as they will be written, so that k is counted on what a reader finds.
    """
    end = source.table.ends[side]
    if end.zones is not None or end.positions is None:
        return replace(end, positions=None)
    if source.finished:
        return end
    return replace(end, positions=mask(end.positions, blur, generator(seed, 10, side)).rounded())


@cached
def _blurred(source: Source[Trips], blur: Blur, rules: tuple[Coarsening, ...], seed: int) -> Trips:
    trips = source.table
    for rule in rules:
        find_column(rule.column, source.parts[0].cells.columns, trips.intake.name)
    start, end = (_placed(source, blur, seed, side) for side in (0, 1))
    return replace(trips, start=start, end=end, attributes=coarsened_attributes(trips.attributes, rules))


def places_at(trips: Trips, blur: Blur) -> list[Array]:
    """Return each end's zone, or else its suppression cell."""
    return [
        codes(end.zones) if end.positions is None else Grid(blur.cell_m, end.positions.geographic).cells(end.positions)
        for end in trips.ends
    ]


def trips_by_window(windows_min: Array) -> pd.Series:
    """Count trips by the minutes of their window."""
    return pd.Series(windows_min).value_counts().sort_index()


@dataclass(frozen=True, eq=False)
class TripRelease(Rows[Trips]):
    """Trips as they are published.

    One day of a release in pieces is given its windows, `settled_min`, as they depend on the days around it.
    """

    controls: WideningControls
    settled_min: Array | None = None

    @property
    def days(self) -> "Days | None":
        """The source's pieces, if it lies in pieces."""
        return cast("Days | None", self.source.pieces)

    @cached_property
    def blurred(self) -> Trips:
        """Every trip at its published places and with its published attributes, but still at its own times."""
        return _blurred(self.source, self.blur.replace(window_min=0), self.coarsen, self.seed)

    @cached_property
    def windows_min(self) -> Array:
        """The window of every trip of the source, or `DROPPED`. Each file is counted on its own."""
        if self.settled_min is not None:
            return self.settled_min
        trips = self.blurred
        if self.controls.k == 1:
            return np.full(len(trips), self.blur.window_min)
        places = places_at(trips, self.blur)
        if len(self.source.parts) > 1:
            places = [class_ids(place, self.source.part_of) for place in places]
        return windows_min(trips, places, self.blur.window_min, self.controls.k, self.controls.widen)

    @cached_property
    def rows(self) -> Array:
        return np.flatnonzero(self.windows_min != DROPPED)

    @cached_property
    def table(self) -> Trips:
        trips = self.blurred if len(self.rows) == len(self.blurred) else self.blurred.take(self.rows)
        if self.source.finished and self.controls.k == 1:
            return trips
        window_min = self.windows_min[self.rows]
        ended = (
            trips.window_starts(trips.end.time, 60 * self.blur.window_min) if self.blur.window_min else trips.end.time
        )
        ended = np.where(window_min > self.blur.window_min, np.nan, ended)
        window_s = 60 * window_min
        started = trips.window_starts(trips.start.time, window_s)
        if trips.window_s is not None:
            window_s = np.maximum(window_s, trips.window_s)
        start = replace(trips.start, time=started)
        end = replace(trips.end, time=ended)
        return replace(trips, start=start, end=end, window_s=window_s)

    @property
    def row_count(self) -> int:
        return int(self.days.trips_by_window.sum()) if self.days else len(self.rows)

    @property
    def windows(self) -> pd.DataFrame:
        """How many `trips` have each `window_min`, and their `share` of the source."""
        if self.days:
            counts = self.days.trips_by_window
        elif self.table.window_s is None:
            counts = trips_by_window(self.windows_min[self.rows])
        else:
            counts = trips_by_window(self.table.window_s // 60)
        shares = counts.array / self.source.row_count
        return pd.DataFrame({"window_min": counts.index, "trips": counts.array, "share": shares})

    def in_words(self, controls: DatasetControls) -> str:
        """Return what was done, with the windows that the trips really have where many were widened."""
        words = super().in_words(controls)
        windows = self.windows
        shares = windows["trips"] / max(windows["trips"].sum(), 1)
        if len(windows) < 2 or shares.iloc[0] >= MOSTLY:
            return words
        each = (
            f"{duration(minutes)} for {percent(part)}"
            for minutes, part in zip(windows["window_min"], shares, strict=True)
        )
        stated = f"{self.blur.window_min} min windows" if self.blur.window_min else "exact times"
        return words.replace(stated, f"windows of mixed length ({', '.join(each)})")

    @property
    def guide(self) -> list[str]:
        widened = (
            "Rare trips have a wider window, and no `end_time`. So never count rows by the hour of `start_time`: "
            "spread each row evenly over the `window_min` minutes that follow its `start_time`, and add up the parts."
        )
        return [*super().guide, widened] if self.controls.k > 1 and self.controls.widen else super().guide

    @property
    def altered(self) -> bool:
        """Whether it differs from the files. Bands that they have already only tell the adversary how to band."""
        stands = self.source.finished and self.source.raw is None and self.controls.k == 1
        return not stands or not self.blurred.attributes.equals(self.source.table.attributes)

    @property
    def share_kept(self) -> float:
        """The share of the rows that were read or, of traces, of the trips that were cut from them."""
        trips = self.source.rows_read if self.source.dataset == "trips" else self.source.row_count
        return self.row_count / trips

    @cached_property
    def cost(self) -> Cost:
        return Cost(kept=self.share_kept, figures={"kept": self.share_kept})

    def published_columns(self, part: Part) -> dict[str, Role]:
        """Return the columns that reach the release. Who made a trip never does."""
        left_out = ("subject", "household", "publish") if part.entry.kind == "traces" else ("subject",)
        return {name: role for name, role in super().published_columns(part).items() if role not in left_out}

    def files(self) -> list[Published]:
        assert not self.days, "Trips in pieces are written day by day."
        return [
            self._file(part, self.table.take(self.rows_of(number))) for number, part in enumerate(self.source.parts)
        ]

    def _file(self, part: Part, trips: Trips) -> Published:
        columns: Columns = {role: (role, cells) for role, cells in _places_and_times(trips)}
        for name, (role, cells) in self.copied(part, trips.rows, "attribute", "vehicle", "publish").items():
            if self.coarsening(name) and name in trips.attributes:
                cells = trips.attributes[name].to_numpy()
            heading = f"{name} (source)" if name in columns else name
            columns[heading] = role, cells
        return Published(part, columns)


def _places_and_times(trips: Trips) -> Iterator[tuple[Role, Array]]:
    """Yield the columns that every file of trips has, each with its role, which is also its heading."""
    for side, end in zip(("start", "end"), trips.ends, strict=True):
        if end.positions is None:
            yield f"{side}_zone", np.asarray(end.zones)
            continue
        east, north = ("lon", "lat") if end.positions.geographic else ("x", "y")
        yield f"{side}_{north}", end.positions.y
        yield f"{side}_{east}", end.positions.x
    yield "start_time", times.written(trips.start.time, trips.timezone)
    yield "end_time", times.written(trips.end.time, trips.timezone)
    if trips.window_s is not None:
        yield "window_min", trips.window_s // 60
