"""A release of traces: masked, cloaked, under pseudonyms that may rotate, and with some events removed."""

from dataclasses import replace

import numpy as np
import pandas as pd

from riskcore.core.cache import cached, cached_property
from riskcore.core.clock import DAY_S, on_local_clock
from riskcore.core.errors import InputError
from riskcore.core.geo import Grid
from riskcore.core.settings import Blur
from riskcore.core.stats import Array, class_ids, class_sizes, first_of_each, generator
from riskcore.core.table import codes
from riskcore.io import times
from riskcore.io.roles import Role
from riskcore.kinds.traces.anchors import at_home_and_work, at_stay_places, outings
from riskcore.kinds.traces.controls import Rotation, TraceControls
from riskcore.kinds.traces.table import Traces
from riskcore.protect.blur import cloak, mask
from riskcore.protect.cost import Cost, blur_cost
from riskcore.protect.release import Columns, Published, Rows, zone_heading
from riskcore.protect.source import Source


def blur_traces(traces: Traces, blur: Blur, rng: np.random.Generator) -> Traces:
    """Mask and cloak the events. Labels have no position to mask, and only times can be cloaked."""
    positions = None if traces.positions is None else mask(traces.positions, blur, rng)
    time = cloak(traces.time, blur.window_min, traces.timezone) if traces.window_names is None else traces.time
    return replace(traces, positions=positions, time=time)


@cached
def _blurred(source: Source[Traces], blur: Blur, seed: int) -> Traces:
    return source.table if source.finished else blur_traces(source.table, blur, generator(seed, 2))


def _timed(source: Source[Traces], task: str) -> Traces:
    """Return the traces, or refuse a `task` that needs their windows to be times."""
    if source.table.window_names is not None:
        raise InputError(f"{task} from window labels that are not times.")
    return source.table


@cached
def _at_anchors(source: Source[Traces], anchor_m: float) -> Array:
    home, work = at_home_and_work(_timed(source, "Homes and workplaces can't be found"), 2 * anchor_m)
    return np.asarray(home | work)


@cached
def _at_stays(source: Source[Traces], anchor_m: float) -> Array:
    return at_stay_places(_timed(source, "The places where people stay can't be found"), 2 * anchor_m)


@cached
def _rotated(
    source: Source[Traces], window_min: int, rotate: Rotation, anchor_m: float
) -> tuple[pd.Categorical, pd.Categorical | None]:
    """Return the new subjects and households. Days go by the published time, or a change would date an event."""
    traces = _timed(source, "Weeks, days and outings can't be told")
    if rotate == "outing":
        period = outings(traces, 2 * anchor_m)
    else:
        day = on_local_clock(cloak(traces.time, window_min, traces.timezone), traces.timezone) // DAY_S
        period = (day + 3) // 7 if rotate == "week" else day  # 1970 began on a Thursday

    def renamed(column: pd.Categorical) -> pd.Categorical:
        ids = class_ids(codes(column), period)
        old = pd.Series(column[first_of_each(ids)]).astype("str").fillna("")
        names = old + " #" + (old.groupby(old).cumcount() + 1).astype("str")
        return pd.Categorical.from_codes(np.where(column.isna(), -1, ids), pd.Index(names))

    households = None if traces.households is None else renamed(traces.households)
    return renamed(traces.subjects), households


def _rotated_cost(cost: Cost, person: Array, pseudonym: Array) -> Cost:
    """Return the cost with the share of pairs of one person's events that are still under one pseudonym."""
    linked, pairs = (float(size @ (size - 1)) for size in map(np.bincount, (pseudonym, person)))
    history = linked / pairs if pairs else 1.0
    return cost.replace(figures=cost.figures | {"history_kept": history})


class TraceRelease(Rows[Traces]):
    controls: TraceControls

    @cached_property
    def blurred(self) -> Traces:
        """Every event under its published pseudonym, before any is removed."""
        controls = self.controls
        events = _blurred(self.source, self.blur, self.seed)
        if controls.rotate == "never":
            return events
        subjects, households = _rotated(self.source, self.window_min, controls.rotate, controls.anchor_m)
        return replace(events, subjects=subjects, households=households)

    @property
    def reach_m(self) -> float:
        """How far from a true position an adversary searches. Labels are not moved."""
        return 0.0 if self.source.table.positions is None else self.controls.blur.reach_m

    @cached_property
    def rows(self) -> Array:
        """The events that are not removed, and whose slot has at least k people. Each file is suppressed on its own."""
        controls = self.controls
        rows = np.arange(len(self.source.table))
        if controls.remove_anchors:
            rows = rows[~_at_anchors(self.source, controls.anchor_m)]
        if controls.remove_stays:
            rows = rows[~_at_stays(self.source, controls.anchor_m)[rows]]
        if controls.k == 1 or not len(rows):
            return rows
        events = self.blurred.take(rows)
        if events.positions is None:
            cell = codes(events.cells)
            window = events.time
        else:
            cell = Grid(controls.blur.cell_m, events.positions.geographic).cells(events.positions)
            window = cloak(events.time, controls.blur.window_min, events.timezone)
        slots = class_ids(cell, window, self.source.part_of[rows])
        return rows[class_sizes(slots, codes(self.source.table.subjects)[rows]) >= controls.k]

    @cached_property
    def table(self) -> Traces:
        return self.blurred if len(self.rows) == len(self.blurred) else self.blurred.take(self.rows)

    @property
    def altered(self) -> bool:
        rotated = self.controls.rotate != "never"
        return not self.source.finished or rotated or len(self.rows) < len(self.blurred)

    @property
    def guide(self) -> list[str]:
        if self.controls.rotate == "never":
            return super().guide
        return [*super().guide, f"Everyone has a new pseudonym each {self.controls.rotate}, so don't count pseudonyms."]

    @cached_property
    def cost(self) -> Cost:
        before = self.source.table.time_of_day_s
        after = self.blurred.time_of_day_s
        times_s = (np.zeros(0), np.zeros(0)) if before is None or after is None else (before, after[self.rows])
        cost = blur_cost(self.source.table, self.blurred, self.rows, self.share_kept, times_s, self.window_min)
        if self.controls.rotate == "never":
            return cost
        return _rotated_cost(cost, codes(self.source.table.subjects)[self.rows], codes(self.table.subjects))

    def files(self) -> list[Published]:
        subjects = self.pseudonyms(codes(self.table.subjects), "s")
        households = self.pseudonyms(codes(self.table.households), "h")
        files = []
        for number, part in enumerate(self.source.parts):
            rows = self.rows_of(number)
            layout = part.layout
            events = self.table.take(rows)
            columns: Columns = {layout.all("subject")[0]: ("subject", subjects[rows])}
            columns |= self.copied(part, events.rows, "cell", "publish")
            if self.source.raw:
                columns[zone_heading(columns)] = "cell", np.asarray(events.cells)
            role: Role = "window" if events.cells is not None and layout.one("window") else "time"
            when = layout.all(role)[0]
            if events.window_names is None:
                columns[when] = role, times.written(events.time, events.timezone)
            else:
                columns[when] = role, np.asarray(events.window_names[events.time])
            if household := layout.one("household"):
                columns[household] = "household", households[rows]
            files.append(Published(part, columns, events.positions))
        return files
