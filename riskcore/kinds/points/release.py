"""A release of points: masked, coarsened, and without the classes that fewer than k people share."""

from dataclasses import replace

import numpy as np
import pandas as pd

from riskcore.core.cache import cached, cached_property
from riskcore.core.clock import DAY_S
from riskcore.core.errors import InputError
from riskcore.core.geo import Grid
from riskcore.core.masks import MASKS
from riskcore.core.settings import Blur, Coarsening
from riskcore.core.stats import Array, class_ids, class_sizes, generator
from riskcore.core.table import codes
from riskcore.io import times
from riskcore.io.parts import Part
from riskcore.io.roles import Role, find_column, match_column
from riskcore.kinds.points.adaptive import stretch_of
from riskcore.kinds.points.controls import PointControls
from riskcore.kinds.points.table import Points
from riskcore.protect.blur import DATE_PREFIXES, cloak, coarsened_attributes, mask
from riskcore.protect.cost import Cost, blur_cost
from riskcore.protect.release import Columns, Published, Rows, zone_heading
from riskcore.protect.source import Source

SPREAD = "spread_m"


def generalise(points: Points, window_min: int, rules: tuple[Coarsening, ...], like: Points | None = None) -> Points:
    """Cloak the times among the attributes, and coarsen the others. Doing it twice changes nothing.

    A date stays itself under any window of up to a day. One that a rule cuts to its year or month becomes a label.
    Bands take the labels that they have in `like`, the table that this one is compared with.
    """
    attributes = points.attributes.copy()
    for name in filter(points.is_time, attributes.columns):
        if name not in points.clocks and any(_cuts_dates(rule, name) for rule in rules):
            local = pd.to_datetime(points.times_in(name).local_s, unit="s")
            attributes[name] = pd.Categorical(local.strftime("%Y-%m-%d"))
        elif 60 * window_min > DAY_S or (points.times_in(name).local_s % DAY_S > 0).any():
            attributes[name] = cloak(attributes[name].to_numpy(), window_min, points.timezone_of(name))
    labelled = None if like is None else like.attributes
    return replace(points, attributes=coarsened_attributes(attributes, rules, labelled))


def _cuts_dates(rule: Coarsening, name: str) -> bool:
    return rule.rule == "prefix" and rule.size in DATE_PREFIXES.values() and bool(match_column(rule.column, [name]))


def point_classes(points: Points, blur: Blur) -> Array:
    """Return a number for each set of records that share a zone or suppression cell, and every attribute."""
    grid = Grid(blur.cell_m, points.positions.geographic)
    cells = grid.cells(points.positions) if points.zones is None else codes(points.zones)
    columns = [
        column.to_numpy() if points.is_time(name) else column.cat.codes.to_numpy()
        for name, column in points.attributes.items()
    ]
    return class_ids(cells, *columns)


@cached
def generalised_source(source: Source[Points], window_min: int, rules: tuple[Coarsening, ...]) -> Points:
    headings = [name for part in source.parts for name in part.cells.columns]
    for rule in rules:
        find_column(rule.column, headings, source.table.intake.name)
    return generalise(source.table, window_min, rules)


def _times_of_day(points: Points, rows: Array | slice) -> Array:
    """Return the times in every column that has more than dates."""
    columns = [points.attributes[name].iloc[rows].dropna() for name in points.time_columns]
    return np.concatenate([np.zeros(0), *(column for column in columns if (column[:1000] % DAY_S).any())])


class PointRelease(Rows[Points]):
    controls: PointControls

    @property
    def shares_places(self) -> bool:
        return super().shares_places or self.controls.is_grouped or self.source.table.spread_m is not None

    @property
    def suppresses(self) -> bool:
        return self.controls.k > 1

    @property
    def usual_spread_m(self) -> float:
        spread_m = self.blurred.spread_m
        return 0 if spread_m is None else float(np.median(spread_m))

    @cached_property
    def generalised(self) -> Points:
        """Every row, with its attributes as they are published, and its true position."""
        return generalised_source(self.source, self.window_min, self.controls.coarsen)

    @cached_property
    def blurred(self) -> Points:
        """Every row as it would be published, before any is suppressed."""
        if self.source.finished:
            return self.generalised
        positions = self.generalised.positions
        stretch = stretch_of(self.source, self.blur.radius_m, positions) if self.adaptive else None
        return replace(self.generalised, positions=mask(positions, self.blur, generator(self.seed, 1), stretch))

    @property
    def adaptive(self) -> bool:
        """Whether the mask grows where addresses are sparse."""
        if self.controls.places == "adaptive" and not MASKS[self.blur.mask].scatter:
            raise InputError("A grid can't grow where addresses are sparse. Choose another shape of mask.")
        return bool(self.controls.places == "adaptive" and self.blur.radius_m)

    @cached_property
    def rows(self) -> Array:
        """The rows whose class has at least k people. Each file is suppressed on its own."""
        if not self.suppresses:
            return np.arange(len(self.source.table))
        classes = class_ids(point_classes(self.blurred, self.blur), self.source.part_of)
        return np.flatnonzero(class_sizes(classes, self.blurred.people) >= self.controls.k)

    @cached_property
    def table(self) -> Points:
        return self.blurred if len(self.rows) == len(self.blurred) else self.blurred.take(self.rows)

    @cached_property
    def cost(self) -> Cost:
        return self._cost_of_blur()

    def _cost_of_blur(self) -> Cost:
        times_s = _times_of_day(self.source.table, slice(None)), _times_of_day(self.blurred, self.rows)
        return blur_cost(self.source.table, self.blurred, self.rows, self.share_kept, times_s, self.window_min)

    @property
    def altered(self) -> bool:
        """Whether it differs from the files that were read.

        Bands that a finished file already has only tell the adversary how to band their own table.
        """
        stands = self.source.finished and self.controls.k == 1
        withholds = any(not rule.size for rule in self.controls.coarsen)
        return not stands or withholds or not self.generalised.attributes.equals(self.source.table.attributes)

    def published_columns(self, part: Part) -> dict[str, Role]:
        """Return the columns that reach the release. The truth does only as a pseudonym, where there is no other."""
        columns = super().published_columns(part).items()
        return {name: role for name, role in columns if not (role == "id" and part.layout.one("pseudonym"))}

    def files(self) -> list[Published]:
        pseudonyms = self.pseudonyms(self.table.people, "p")
        files = []
        for number, part in enumerate(self.source.parts):
            rows = self.rows_of(number)
            files.append(self._file(part, self.table.take(rows), pseudonyms[rows]))
        return files

    def _file(self, part: Part, records: Points, pseudonyms: Array) -> Published:
        columns: Columns = {}
        if identifier := part.layout.one("pseudonym") or part.layout.one("id"):
            heading = identifier if "pseudonym" in part.cells.columns else "pseudonym"
            columns[heading] = "pseudonym", pseudonyms
        columns |= self.copied(part, records.rows, "attribute", "sensitive", "publish")
        for heading in [heading for heading, (role, _) in columns.items() if role == "attribute"]:
            name = match_column(heading, records.attributes.columns) or heading
            cells = records.attributes[name].to_numpy()
            if name in records.clocks:
                columns[heading] = "attribute", np.asarray(pd.to_datetime(cells, unit="s").strftime("%H:%M:%S"))
            elif records.is_time(name):
                columns[heading] = "attribute", times.written(cells, records.timezone_of(name))
            elif self.coarsening(heading):
                columns[heading] = "attribute", cells
            elif records.spread_m is not None:
                columns[heading] = "attribute", np.where(pd.isna(cells), None, columns[heading][1])
        if records.spread_m is not None:
            columns = {f"{name} (source)" if name == SPREAD else name: column for name, column in columns.items()}
            columns[SPREAD] = "spread", records.spread_m.astype(np.int64)
        if records.zones is None:
            return Published(part, columns, records.positions)
        columns[zone_heading(columns)] = "zone", np.asarray(records.zones)
        return Published(part, columns)
