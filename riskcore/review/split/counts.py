"""Counts, some people at a time. Each piece finds what its people put into which cell, and nothing else comes back."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from riskcore.attacks.counts.outcome import Counts
from riskcore.core.cache import cached_property
from riskcore.core.errors import InputError
from riskcore.core.stats import Array, class_ids, first_of_each, share
from riskcore.core.table import codes
from riskcore.kinds.counts.release import CountRelease
from riskcore.kinds.traces.table import Traces
from riskcore.protect.cells import Cells
from riskcore.protect.cost import Cost
from riskcore.review.split import pieces
from riskcore.review.split.cluster import Workers


@dataclass(frozen=True, eq=False, kw_only=True)
class Whole(CountRelease):
    """A few rows stand for the source. Its cells are `given`, with so many rows `behind` each."""

    given: Cells
    behind: Array

    reproducible = False

    @cached_property
    def counted(self) -> Cells:
        return self.given

    @cached_property
    def rows(self) -> Array:
        return np.arange(min(self.rows_shown, len(self.source.table)))

    @property
    def rows_shown(self) -> int:
        return int(self.behind[self.summed.shown].sum())

    @cached_property
    def cost(self) -> Cost:
        values = self.given.values
        kept = share(values[self.summed.shown].sum(), values.sum()) * (self.behind.sum() / self.source.rows_read)
        return Cost(kept=kept, figures={"kept": kept, "capped": self.summed.share_capped})


class WholeCounts(Counts):
    @property
    def unprotected(self) -> Any:
        return None


def _counted(job: pieces.Job, piece: int) -> tuple[Cells, Array, Any] | None:
    """Its cells, the rows in each, and what puts its people in the order that one table would have them in."""
    table = (source := job.loaded(piece)).table
    try:
        cells = CountRelease(source, job.controls, 0).counted
    except InputError:  # none of these people lies between the first day and the last
        return None
    finally:
        source.cache.clear()
    rows, order = np.flatnonzero(cells.of_row >= 0), None
    if cells.unit == "person":
        owner = codes(table.subjects) if isinstance(table, Traces) else table.people
        first = rows[first_of_each(class_ids(owner[rows]))]
        order = np.asarray(table.subjects[first]) if isinstance(table, Traces) else table.rows[first]
    small = {
        "who": cells.who.astype(np.int32),
        "cell": cells.cell.astype(np.int32),
        "size": cells.size.astype(np.int32),
    }
    return replace(cells, of_row=rows[:0], **small), np.bincount(cells.of_row[rows]), order


def counted(workers: Workers, job: pieces.Job, seed: int) -> Whole:
    found = list(filter(None, workers.map(_counted, job, job.pieces)))
    if not found:
        raise InputError("Nothing in the files lies between the first day and the last. Check those dates.")
    parts, behind, orders = zip(*found, strict=True)
    keys = pieces.stacked([one.keys for one in parts])
    cell = class_ids(*(codes(column.array) for _, column in keys.items())).astype(np.int32)
    keys = keys.iloc[first_of_each(cell)].reset_index(drop=True)
    people, filled = (np.cumsum([0, *sizes]).tolist() for sizes in ((one.everyone for one in parts), map(len, parts)))
    who = np.concatenate([one.who + before for one, before in zip(parts, people, strict=False)])
    cells = replace(
        parts[0],
        keys=keys,
        who=who if orders[0] is None else pd.factorize(np.concatenate(orders), sort=True)[0][who],
        cell=np.concatenate([cell[one.cell + before] for one, before in zip(parts, filled, strict=False)]),
        size=np.concatenate([one.size for one in parts], dtype=float),
    )
    some = job.loaded(job.pieces[0])
    source = pieces.with_every_heading(job, job.source([pieces.shard(some, np.arange(min(len(some.table), 1000)))]))
    return Whole(source, job.controls, seed, given=cells, behind=np.bincount(cell, np.concatenate(behind)))
