"""Count each target's candidates at every step of the curve in one pass, without listing a crowded place's pairs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from riskcore.core import errors
from riskcore.core.compiled import in_parallel, kernel
from riskcore.core.geo import Grid
from riskcore.core.stats import Array, class_ids, offsets
from riskcore.core.table import codes
from riskcore.kinds.points.table import Points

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
    """The records are sorted by cell. Where each target has its own reach, they are `in_line` by x within it."""

    x: Array
    y: Array
    z: Array
    reach_sq: Array
    codes: Array  # a row for each attribute
    starts: Array
    links: Array
    linked: Array
    target_xyz: Array
    target_codes: Array
    target_cell: Array
    target_stretch_sq: Array
    in_line: bool
    widest_m: float


@dataclass(frozen=True, eq=False)
class Candidates:
    """A row per target and a column per step."""

    candidates: Array
    own: Array  # the target's own record is among them
    alike: Array  # there are some, and all share one sensitive value


class Matcher:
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
        in_line = targets.stretch is not None
        axes = np.argsort(-targets.positions.xyz.std(axis=0)) if in_line and len(targets) else np.arange(3)
        order = np.argsort(records.positions.xyz[:, axes[0]]) if in_line else np.arange(len(records))
        order = order[np.argsort(record_cell[order].astype(np.min_scalar_type(len(cells))), kind="stable")]
        self.order = order
        mine, theirs = (np.zeros((len(table), len(attributes)), np.int32) for table in (records, targets))
        for column, attribute in enumerate(attributes):
            mine[:, column], theirs[:, column] = encode(records, targets, attribute)
        x, y, z = (records.positions.xyz[order, axis] for axis in axes)
        self._arrays = _Arrays(
            x,
            y,
            z,
            (np.broadcast_to(reach_m, len(records))[order] + SLACK_M) ** 2,
            np.ascontiguousarray(mine[order].T),
            starts,
            touching.indptr.astype(np.int64),
            touching.indices.astype(np.int64),
            np.ascontiguousarray(targets.positions.xyz[:, axes]),
            theirs,
            target_cell,
            stretch**2,
            in_line,
            float(np.max(reach_m, initial=0)) + SLACK_M,
        )

    def count(self, truth: Array | None, release: Array | None = None) -> Candidates:
        """Candidates are distinct people. With `release`, a person must match in each release that holds them."""
        records, order = self.records, self.order
        person = records.people
        shown = person if release is None else class_ids(person, release)
        needed = np.bincount(person[np.unique(shown, return_index=True)[1]]) if release is not None else None
        repeats = np.bincount(person).max(initial=0) > 1
        own = np.full(len(records), -2) if truth is None else np.where(codes(records.ids) < 0, -2, codes(records.ids))
        shape = (len(self.targets), self.steps)
        counts = Candidates(np.zeros(shape, np.int64), np.zeros(shape, bool), np.zeros(shape, bool))
        work = partial(
            _count,
            self._arrays,
            repeats,
            person[order],
            shown[order],
            np.ones(person.max(initial=0) + 1, np.int64) if needed is None else needed,
            own[order].astype(np.int32),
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
def _scan(on: _Arrays, target: int, cell: int, passed: Array, tally: Array) -> tuple[np.uint64, np.uint64]:
    """For a run of the cell's records, how many steps each has `passed`. It gives the run's start and length.

    One plain loop a step lets the processor compare several records at once.
    """
    x, y, z = on.target_xyz[target]
    begin, end, stretch_sq = on.starts[cell], on.starts[cell + 1], on.target_stretch_sq[target]
    if on.in_line:
        line, reach_m = on.x[begin:end], on.widest_m * np.sqrt(stretch_sq) + 1
        begin, end = begin + np.searchsorted(line, x - reach_m), begin + np.searchsorted(line, x + reach_m)
    first, size, left = np.uint64(begin), np.uint64(end - begin), np.int32(0)
    xs, ys, zs, reach_sq, codes = on.x, on.y, on.z, on.reach_sq, on.codes
    for i in range(size):
        r = first + i
        passed[i] = (xs[r] - x) ** 2 + (ys[r] - y) ** 2 + (zs[r] - z) ** 2 <= reach_sq[r] * stretch_sq
        left = np.int32(left + passed[i])
    if not left:
        return first, np.uint64(0)
    tally[0] += left
    for step in range(len(codes)):
        wanted, so_far, left = on.target_codes[target, step], np.int32(step + 1), np.int32(0)
        for i in range(size):
            value = codes[step, first + i]
            agrees = np.int32((passed[i] == so_far) & ((value == wanted) | (value < 0) | (wanted < 0)))
            passed[i] += agrees
            left = np.int32(left + agrees)
        if not left:
            break
        tally[step + 1] += left
    return first, size


@kernel
def _matches(on: _Arrays, target: int, step: int, passed: Array, record: Array, depth: Array) -> np.int64:
    """Fill in the records that match up to a step, and how many attributes in a row each agrees on."""
    found, cell, tally = np.uint64(0), on.target_cell[target], np.zeros(len(on.codes) + 1, np.int64)
    for other in on.linked[on.links[cell] : on.links[cell + 1]]:
        before = tally[step]
        first, size = _scan(on, target, other, passed, tally)
        for i in range(size if tally[step] > before else np.uint64(0)):
            record[found], depth[found] = first + i, passed[i] - 1
            found += np.uint64(passed[i] > step)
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
    passed = np.empty(len(person), np.int32)
    for t in targets:
        tally = candidates[t]
        if not repeats and not len(sensitive):  # then nothing needs listing
            cell, me, furthest = on.target_cell[t], np.int32(truth[t]), np.int32(0)
            for other in on.linked[on.links[cell] : on.links[cell + 1]]:
                first, size = _scan(on, t, other, passed, tally)
                for r in range(size):
                    furthest = max(furthest, passed[r] if identity[first + r] == me else np.int32(0))
            own[t, :furthest] = True
            continue
        found = _matches(on, t, np.int64(0), passed, record, depth)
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
    rows, used, passed = np.empty((len(on.x) + 1, 3), np.int64), 0, np.empty(len(on.x), np.int32)
    for t in targets:
        found = _matches(on, t, step, passed, record, depth)
        if used + found > len(rows):
            rows = np.concatenate((rows, rows))
        for i in range(found):
            rows[used + i, 0], rows[used + i, 1], rows[used + i, 2] = t, record[i], depth[i]
        used += found
    return rows[:used]
