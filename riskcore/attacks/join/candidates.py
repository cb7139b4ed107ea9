"""Count each target's candidates at every step of the curve in one pass, without listing a crowded place's pairs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from riskcore import errors
from riskcore.compiled import in_parallel, kernel
from riskcore.geo import Grid
from riskcore.stats import Array, class_ids, offsets
from riskcore.tables import Points, codes

SLACK_M = 1e-6
SMALLEST_CELL_M = 100  # finer cells take longer to link up than they save


def encode(records: Points, targets: Points, attribute: str) -> tuple[Array, Array]:
    """One attribute of both tables as shared codes, with -1 for missing. 02139 matches a spreadsheet's 2139."""
    columns = records.attributes[attribute], targets.attributes[attribute]
    if records.is_time(attribute) and targets.is_time(attribute):
        both = pd.factorize(np.concatenate(columns))[0]
        return both[: len(records)], both[len(records) :]
    shared: dict[str, int] = {}

    def recoded(labels: pd.Categorical) -> Array:
        names = (name.lstrip("0") if name.isdecimal() else name for name in map(str, labels.categories.tolist()))
        return np.array([*(shared.setdefault(name, len(shared)) for name in names), -1])[labels.codes]

    return recoded(pd.Categorical(columns[0])), recoded(pd.Categorical(columns[1]))


class _Arrays(NamedTuple):
    """The records are sorted by cell."""

    x: Array
    y: Array
    z: Array
    reach_sq: Array
    codes: Array
    starts: Array
    links: Array
    linked: Array
    target_xyz: Array
    target_codes: Array
    target_cell: Array
    target_stretch_sq: Array


@dataclass(frozen=True, eq=False)
class Counts:
    """A row per target and a column per step."""

    candidates: Array
    own: Array  # the target's own record is among them
    alike: Array  # there are some, and all share one sensitive value


class Search:
    """Records and targets, ready to be matched on these attributes in turn. `reach_m` may differ by record."""

    def __init__(self, records: Points, targets: Points, attributes: Sequence[str], reach_m: float | Array) -> None:
        self.records, self.targets, self.steps = records, targets, len(attributes) + 1
        reach_m = reach_m if records.stretch is None else reach_m * records.stretch
        stretch = np.ones(len(targets)) if targets.stretch is None else targets.stretch
        widest_m = float(np.max(reach_m, initial=0) * np.max(stretch, initial=0))
        grid = Grid(max(widest_m * 1.001, SMALLEST_CELL_M), records.positions.geographic)
        cell, cells = pd.factorize(np.concatenate([grid.cells(t.positions) for t in (records, targets)]), sort=True)
        record_cell, target_cell = cell[: len(records)], cell[len(records) :]
        touching, starts = grid.touching(cells), offsets(record_cell, len(cells))
        errors.check_limit(
            (touching @ np.diff(starts))[target_cell].sum(),
            errors.MAX_COMPARISONS,
            "records to compare with targets",
            "Use a smaller radius, or a random sample of the targets.",
        )
        self.order = order = np.argsort(record_cell.astype(np.min_scalar_type(len(cells))), kind="stable")
        mine, theirs = (np.zeros((len(table), len(attributes)), np.int32) for table in (records, targets))
        for column, attribute in enumerate(attributes):
            mine[:, column], theirs[:, column] = encode(records, targets, attribute)
        x, y, z = (records.positions.xyz[order, axis] for axis in range(3))
        self._arrays = _Arrays(
            x,
            y,
            z,
            (np.broadcast_to(reach_m, len(records))[order] + SLACK_M) ** 2,
            mine[order],
            starts,
            touching.indptr.astype(np.int64),
            touching.indices.astype(np.int64),
            targets.positions.xyz,
            theirs,
            target_cell,
            stretch**2,
        )

    def count(self, truth: Array | None, release: Array | None = None) -> Counts:
        """Candidates are distinct people. With `release`, a person must match in each release that holds them."""
        records, order = self.records, self.order
        person = records.people
        shown = person if release is None else class_ids(person, release)
        needed = np.bincount(person[np.unique(shown, return_index=True)[1]]) if release is not None else None
        repeats = np.bincount(person).max(initial=0) > 1
        own = np.full(len(records), -2) if truth is None else np.where(codes(records.ids) < 0, -2, codes(records.ids))
        shape = (len(self.targets), self.steps)
        counts = Counts(np.zeros(shape, np.int64), np.zeros(shape, bool), np.zeros(shape, bool))
        work = partial(
            _count,
            self._arrays,
            repeats,
            person[order],
            shown[order],
            np.ones(person.max(initial=0) + 1, np.int64) if needed is None else needed,
            own[order],
            np.full(len(self.targets), -1) if truth is None else truth.astype(np.int64),
            np.zeros(0, np.int64) if records.sensitive is None else codes(records.sensitive)[order],
            counts.candidates,
            counts.own,
            counts.alike,
        )
        in_parallel(work, np.argsort(self._arrays.target_cell, kind="stable"))
        return counts

    def listed(self, targets: Array, step: int) -> pd.DataFrame:
        """The matches of a few targets up to a step: `target`, `record`, `distance_m` and `depth` (steps survived)."""
        target, record, depth = _list(self._arrays, targets.astype(np.int64), step).T
        record = self.order[record]
        distance_m = np.linalg.norm(self.targets.positions.xyz[target] - self.records.positions.xyz[record], axis=1)
        return pd.DataFrame({"target": target, "record": record, "distance_m": distance_m, "depth": depth})


@kernel
def _matches(on: _Arrays, target: int, record: Array, depth: Array) -> np.int64:
    """Fill in the records within reach, and how many attributes in a row each agrees on."""
    x, y, z = on.target_xyz[target]
    found, cell, wanted = np.uint64(0), on.target_cell[target], on.target_codes[target]
    stretch_sq = on.target_stretch_sq[target]
    for other in on.linked[on.links[cell] : on.links[cell + 1]]:
        for r in range(np.uint64(on.starts[other]), np.uint64(on.starts[other + 1])):
            record[found] = r
            square = (on.x[r] - x) ** 2 + (on.y[r] - y) ** 2 + (on.z[r] - z) ** 2
            found += np.uint64(square <= on.reach_sq[r] * stretch_sq)
    for i in range(found):
        row, agreed, so_far = np.uint64(record[i]), 0, True
        for step in range(len(wanted)):
            value = on.codes[row, step]
            so_far &= (value == wanted[step]) | (value < 0) | (wanted[step] < 0)
            agreed += so_far
        depth[i] = agreed
    return np.int64(found)


@kernel
def _count(
    on: _Arrays,
    repeats: bool,
    person: Array,
    shown: Array,
    needed: Array,
    identity: Array,
    truth: Array,
    sensitive: Array,
    candidates: Array,
    own: Array,
    alike: Array,
    targets: Array,
) -> None:
    """`shown` numbers each person's appearance in each release, and `needed` is how many appearances each has."""
    steps = candidates.shape[1]
    record, depth = np.empty(len(person) + 1, np.int64), np.empty(len(person) + 1, np.int64)
    best = np.full(shown.max() + 1 if repeats else 0, -1)
    seen, weakest = np.zeros(len(needed), np.int64), np.full(len(needed), steps)
    for t in targets:
        found, tally = _matches(on, t, record, depth), candidates[t]
        if repeats:
            for i in range(found):
                best[shown[record[i]]] = max(best[shown[record[i]]], depth[i])
            for r in record[:found]:
                if best[shown[r]] >= 0:
                    seen[person[r]] += 1
                    weakest[person[r]], best[shown[r]] = min(weakest[person[r]], best[shown[r]]), -1
            for i in range(found):
                p = person[record[i]]
                depth[i] = min(depth[i], weakest[p]) if seen[p] == needed[p] else -1
            for r in record[:found]:
                if seen[person[r]] == needed[person[r]]:
                    tally[weakest[person[r]]] += 1
                seen[person[r]], weakest[person[r]] = 0, steps
        else:
            for i in range(found):
                tally[depth[i]] += 1
        for step in range(steps - 2, -1, -1):
            tally[step] += tally[step + 1]
        for i in range(found):
            if identity[record[i]] == truth[t]:
                own[t, : depth[i] + 1] = True
        for step in range(steps if len(sensitive) else 0):
            value = -1
            for i in range(found):
                its = sensitive[record[i]]
                if depth[i] >= step and its >= 0 and its != value:
                    alike[t, step], value = value < 0, its
                    if not alike[t, step]:
                        break


@kernel
def _list(on: _Arrays, targets: Array, step: int) -> Array:
    record, depth = np.empty(len(on.x) + 1, np.int64), np.empty(len(on.x) + 1, np.int64)
    rows, used = np.empty((len(on.x) + 1, 3), np.int64), 0
    for t in targets:
        found = _matches(on, t, record, depth)
        if used + found > len(rows):
            rows = np.concatenate((rows, rows))
        for i in range(found):
            if depth[i] >= step:
                rows[used, 0], rows[used, 1], rows[used, 2] = t, record[i], depth[i]
                used += 1
    return rows[:used]
