"""A release of points: masked, coarsened, and without the classes that fewer than k people share."""

from dataclasses import replace

import numpy as np
import pandas as pd

from riskcore.cache import cached, cached_property
from riskcore.cost import Cost, located_cost
from riskcore.errors import InputError
from riskcore.geo import Grid
from riskcore.inputs import times
from riskcore.inputs.roles import Role, find_column, match_column
from riskcore.inputs.source import Part, Source
from riskcore.masks import MASKS
from riskcore.protect.adaptive import stretch_of
from riskcore.protect.blur import generalise, mask
from riskcore.protect.release import Columns, Published, Release, zone_heading
from riskcore.settings import Blur, Coarsening
from riskcore.stats import Array, class_ids, class_sizes, generator
from riskcore.tables import Points, codes


def point_classes(points: Points, blur: Blur) -> Array:
    """Records that share a zone or suppression cell, and every attribute."""
    grid = Grid(blur.cell_m, points.positions.geographic)
    cells = grid.cells(points.positions) if points.zones is None else codes(points.zones)
    columns = (c.to_numpy() if points.is_time(n) else c.cat.codes.to_numpy() for n, c in points.attributes.items())
    return class_ids(cells, *columns)


@cached
def _generalised(source: Source[Points], window_min: int, rules: tuple[Coarsening, ...]) -> Points:
    for how in rules:
        find_column(
            how.column, [name for part in source.parts for name in part.cells.columns], source.table.intake.name
        )
    return generalise(source.table, window_min, rules)


class PointRelease(Release[Points]):
    @cached_property
    def generalised(self) -> Points:
        """Every row, with its attributes as they are published, and its true position."""
        return _generalised(self.source, self.window_min, self.controls.points.coarsen)

    @cached_property
    def blurred(self) -> Points:
        if self.source.finished:
            return self.generalised
        positions = self.generalised.positions
        stretch = stretch_of(self.source, self.blur.radius_m, positions) if self.adaptive else None
        return replace(self.generalised, positions=mask(positions, self.blur, generator(self.seed, 1), stretch))

    @property
    def adaptive(self) -> bool:
        if self.chosen.places == "adaptive" and not MASKS[self.blur.mask].scatter:
            raise InputError("A grid can't grow where addresses are sparse. Choose another shape of mask.")
        return bool(self.chosen.places == "adaptive" and self.blur.radius_m)

    @cached_property
    def rows(self) -> Array:
        """Each file is suppressed on its own."""
        if self.controls.points.k == 1:
            return np.arange(len(self.source.table))
        classes = class_ids(point_classes(self.blurred, self.blur), self.source.part_of)
        return np.flatnonzero(class_sizes(classes, self.blurred.people) >= self.controls.points.k)

    @cached_property
    def table(self) -> Points:
        return self.blurred if len(self.rows) == len(self.blurred) else self.blurred.take(self.rows)

    @cached_property
    def cost(self) -> Cost:
        return located_cost(self.source.table, self.blurred, self.rows, self.share_kept, self.window_min)

    @property
    def altered(self) -> bool:
        """Bands that a finished file already has only tell the adversary how to band their own table."""
        stands = self.source.finished and self.controls.points.k == 1
        withholds = any(not how.size for how in self.controls.points.coarsen)
        return not stands or withholds or not self.generalised.attributes.equals(self.source.table.attributes)

    def published_columns(self, part: Part) -> dict[str, Role]:
        """The truth is published only as a new pseudonym, and only where there is no other."""
        columns = super().published_columns(part).items()
        return {name: role for name, role in columns if not (role == "id" and part.layout.one("pseudonym"))}

    def files(self) -> list[Published]:
        names, files = self.pseudonyms(self.table.people, "p"), []
        for number, part in enumerate(self.source.parts):
            rows = self.rows_of(number)
            records, columns = self.table.take(rows), Columns()
            if identifier := part.layout.one("pseudonym") or part.layout.one("id"):
                columns[identifier if "pseudonym" in part.cells.columns else "pseudonym"] = "pseudonym", names[rows]
            columns |= self.copied(part, records.rows, "attribute", "sensitive", "publish")
            for name in [name for name, (role, _) in columns.items() if role == "attribute"]:
                held = match_column(name, records.attributes.columns) or name
                cells = records.attributes[held].to_numpy()
                if held in records.clocks:
                    columns[name] = "attribute", np.asarray(pd.to_datetime(cells, unit="s").strftime("%H:%M:%S"))
                elif records.is_time(held):
                    columns[name] = "attribute", times.written(cells, records.zone_of(held))
                elif self.coarsening(name):
                    columns[name] = "attribute", cells
            if records.zones is not None:
                columns[zone_heading(columns)] = "zone", np.asarray(records.zones)
            files.append(Published(part, columns, records.positions if records.zones is None else None))
        return files
