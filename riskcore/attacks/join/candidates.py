"""Count each target's candidates at every step of the curve in one pass, without listing a crowded place's pairs.

A join has no time to narrow its search, and few records survive its first attributes, so its loop stops at the step
where none is left. The trips' loop tests every fact on every pair: with the same question put as `Within` and `Near`,
it took 88 ms against 33 on the sample at 300 m, and 171 against 83 at 1 km.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from riskcore.attacks.matching import Neighbours, search_grid
from riskcore.core import errors
from riskcore.core.compiled import kernel
from riskcore.core.stats import Array, class_ids, offsets
from riskcore.core.table import codes
from riskcore.core.threads import in_parallel
from riskcore.kinds.points.table import Points

SLACK_M = 1e-6
NO_IDENTITY = -2  # a record's. It must differ from the -1 of a target who has none


def encode(records: Points, targets: Points, attribute: str) -> tuple[Array, Array]:
    """Return one attribute of both tables as shared codes, -1 if missing. 02139 matches a spreadsheet's 2139."""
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
    """Both tables, as the compiled loops read them.

    The records are sorted by cell. Where each target has its own reach, they are `in_line` by x within it.
    """

    x: Array
    y: Array
    z: Array
    reach_sq: Array
    codes: Array  # a row for each attribute
    starts: Array  # of each cell's records
    links: Array  # where each cell's part of `linked` starts
    linked: Array
    target_xyz: Array
    target_codes: Array
    target_cell: Array
    target_stretch_sq: Array
    in_line: bool
    widest_m: float


@dataclass(frozen=True, eq=False)
class Candidates:
    """How many people fit each target. Each array has a row per target and a column per step."""

    candidates: Array
    own: Array  # the target's own record is among them
    alike: Array  # there are some, and all share one sensitive value

    @property
    def in_reach(self) -> int:
        """How many targets have any record within reach."""
        return int(np.count_nonzero(self.candidates[:, 0]))

    def up_to(self, step: int) -> "Candidates":
        """Return the counts without those of later steps."""
        return Candidates(self.candidates[:, : step + 1], self.own[:, : step + 1], self.alike[:, : step + 1])

    def replaced(self, where: Array, other: "Candidates") -> "Candidates":
        """Return the counts with the other's in the marked places."""
        return Candidates(
            np.where(where, other.candidates, self.candidates),
            np.where(where, other.own, self.own),
            np.where(where, other.alike, self.alike),
        )

    def won_by_guessing(self, scored: bool) -> tuple[float, int]:
        """Return how often a guess among the last step's candidates is right, and among how many targets.

        Unless it is `scored` against the truth, a target with a candidate is taken to be in the release.
        """
        sizes = self.candidates[:, -1]
        odds = 1 / sizes[sizes > 0]
        if not len(odds):
            return 0, len(sizes)
        if not scored:
            return float(odds.mean()), len(odds)
        return float(odds[self.own[sizes > 0, -1]].sum() / self.in_reach), self.in_reach


def best_step(sizes: Array) -> tuple[int, Array]:
    """Return the last of the steps at which most targets have one candidate, and whether each target has."""
    unique_by_step = (sizes == 1).sum(axis=0)
    step = int(np.flatnonzero(unique_by_step == unique_by_step.max())[-1])
    return step, sizes[:, step] == 1


def best_per_target(releases: Sequence[Candidates]) -> Candidates:
    """Return, for each target and step, the counts of the release with the fewest candidates, but some."""
    best = releases[0]
    for other in releases[1:]:
        fewer = (best.candidates == 0) | (other.candidates < best.candidates)
        best = best.replaced(fewer & (other.candidates > 0), other)
    return best


class Matcher:
    """Records and targets, ready to be matched on these attributes in turn. `reach_m` may differ by record."""

    def __init__(self, records: Points, targets: Points, attributes: Sequence[str], reach_m: float | Array) -> None:
        self.records = records
        self.targets = targets
        self.steps = len(attributes) + 1
        if records.stretch is not None:
            reach_m = reach_m * records.stretch
        stretch = np.ones(len(targets)) if targets.stretch is None else targets.stretch
        widest_m = float(np.max(reach_m, initial=0) * np.max(stretch, initial=0))
        grid = search_grid(widest_m, records.positions.geographic)
        cells = Neighbours.on_grid(grid, grid.cells(targets.positions), grid.cells(records.positions))
        errors.check_limit(
            cells.comparisons(),
            errors.MAX_COMPARISONS,
            "records to compare with targets",
            "Use a smaller radius, or a random sample of the targets.",
        )

        in_line = targets.stretch is not None
        axes = np.argsort(-targets.positions.xyz.std(axis=0)) if in_line and len(targets) else np.arange(3)
        order = np.argsort(records.positions.xyz[:, axes[0]]) if in_line else np.arange(len(records))
        # numpy sorts small integers by radix.
        order = order[np.argsort(cells.of_record[order].astype(np.min_scalar_type(cells.count)), kind="stable")]
        self.order = order

        record_codes = np.zeros((len(records), len(attributes)), np.int32)
        target_codes = np.zeros((len(targets), len(attributes)), np.int32)
        for column, attribute in enumerate(attributes):
            record_codes[:, column], target_codes[:, column] = encode(records, targets, attribute)
        x, y, z = (records.positions.xyz[order, axis] for axis in axes)
        self._arrays = _Arrays(
            x=x,
            y=y,
            z=z,
            reach_sq=(np.broadcast_to(reach_m, len(records))[order] + SLACK_M) ** 2,
            codes=np.ascontiguousarray(record_codes[order].T),
            starts=offsets(cells.of_record, cells.count),
            links=cells.links,
            linked=cells.linked,
            target_xyz=np.ascontiguousarray(targets.positions.xyz[:, axes]),
            target_codes=target_codes,
            target_cell=cells.of_target,
            target_stretch_sq=stretch**2,
            in_line=in_line,
            widest_m=float(np.max(reach_m, initial=0)) + SLACK_M,
        )

    def count(self, truth: Array | None, release: Array | None = None) -> Candidates:
        """Count the distinct people who fit each target, at each step.

        Given each record's `release`, a person must match in every release that holds them.
        """
        records = self.records
        order = self.order
        person = records.people
        if release is None:
            appearance = person
            needed = np.ones(person.max(initial=0) + 1, np.int64)
        else:
            appearance = class_ids(person, release)
            needed = np.bincount(person[np.unique(appearance, return_index=True)[1]])
        repeats = np.bincount(person).max(initial=0) > 1
        if truth is None:
            identity = np.full(len(records), NO_IDENTITY)
            truth = np.full(len(self.targets), -1)
        else:
            identity = np.where(codes(records.ids) < 0, NO_IDENTITY, codes(records.ids))
        shape = (len(self.targets), self.steps)
        counts = Candidates(np.zeros(shape, np.int64), np.zeros(shape, bool), np.zeros(shape, bool))
        work = partial(
            _count,
            self._arrays,
            repeats,
            person[order],
            appearance[order],
            needed,
            identity[order].astype(np.int32),
            truth.astype(np.int64),
            np.zeros(0, np.int64) if records.sensitive is None else codes(records.sensitive)[order],
            counts.candidates,
            counts.own,
            counts.alike,
        )
        in_parallel(work, np.argsort(self._arrays.target_cell, kind="stable"))
        return counts

    def listed(self, targets: Array, step: int) -> pd.DataFrame:
        """Return a few targets' matches up to a step: `target`, `record`, `distance_m` and `depth` (steps survived)."""
        target, record, depth = _list(self._arrays, targets.astype(np.int64), step).T
        record = self.order[record]
        distance_m = np.linalg.norm(self.targets.positions.xyz[target] - self.records.positions.xyz[record], axis=1)
        return pd.DataFrame({"target": target, "record": record, "distance_m": distance_m, "depth": depth})


@kernel
def _scan(tables: _Arrays, target: int, cell: int, passed: Array, tally: Array) -> tuple[np.uint64, np.uint64]:
    """Fill in how many steps each of a run of the cell's records has `passed`, and return its start and length.

    One plain loop a step lets the processor compare several records at once.
    """
    x, y, z = tables.target_xyz[target]
    begin = tables.starts[cell]
    end = tables.starts[cell + 1]
    stretch_sq = tables.target_stretch_sq[target]
    if tables.in_line:
        line = tables.x[begin:end]
        reach_m = tables.widest_m * np.sqrt(stretch_sq) + 1
        begin, end = begin + np.searchsorted(line, x - reach_m), begin + np.searchsorted(line, x + reach_m)
    first = np.uint64(begin)
    size = np.uint64(end - begin)
    fitting = np.int32(0)
    xs = tables.x
    ys = tables.y
    zs = tables.z
    reach_sq = tables.reach_sq
    codes = tables.codes
    for i in range(size):
        record = first + i
        passed[i] = (xs[record] - x) ** 2 + (ys[record] - y) ** 2 + (zs[record] - z) ** 2 <= reach_sq[
            record
        ] * stretch_sq
        fitting = np.int32(fitting + passed[i])
    if not fitting:
        return first, np.uint64(0)
    tally[0] += fitting
    for step in range(len(codes)):
        wanted = tables.target_codes[target, step]
        so_far = np.int32(step + 1)
        fitting = np.int32(0)
        for i in range(size):
            value = codes[step, first + i]
            agrees = np.int32((passed[i] == so_far) & ((value == wanted) | (value < 0) | (wanted < 0)))
            passed[i] += agrees
            fitting = np.int32(fitting + agrees)
        if not fitting:
            break
        tally[step + 1] += fitting
    return first, size


@kernel
def _matches(tables: _Arrays, target: int, step: int, passed: Array, record: Array, depth: Array) -> np.int64:
    """Fill in the records that match up to a step and how many attributes in a row each agrees on. Return how many."""
    matches = np.uint64(0)
    cell = tables.target_cell[target]
    tally = np.zeros(len(tables.codes) + 1, np.int64)
    for neighbour in tables.linked[tables.links[cell] : tables.links[cell + 1]]:
        before = tally[step]
        first, size = _scan(tables, target, neighbour, passed, tally)
        if tally[step] == before:
            continue
        for i in range(size):  # each is written, and kept only if it matches, so that the loop has no branch
            record[matches] = first + i
            depth[matches] = passed[i] - 1
            matches += np.uint64(passed[i] > step)
    return np.int64(matches)


@kernel
def _count(
    tables: _Arrays,
    repeats: bool,
    person: Array,
    appearance: Array,
    needed: Array,
    identity: Array,
    truth: Array,
    sensitive: Array,
    candidates: Array,
    own: Array,
    alike: Array,
    targets: Array,
) -> None:
    """Fill in `candidates`, `own` and `alike` for these targets.

    `appearance` numbers each person's appearance in each release, and `needed` is how many appearances each has.
    """
    steps = candidates.shape[1]
    record = np.empty(len(person) + 1, np.int64)
    depth = np.empty(len(person) + 1, np.int64)
    best = np.full(appearance.max() + 1 if repeats else 0, -1)
    seen = np.zeros(len(needed), np.int64)
    weakest = np.full(len(needed), steps)
    passed = np.empty(len(person), np.int32)
    for target in targets:
        tally = candidates[target]
        if not repeats and not len(sensitive):  # then nothing needs listing
            cell = tables.target_cell[target]
            wanted = np.int32(truth[target])
            furthest = np.int32(0)
            for neighbour in tables.linked[tables.links[cell] : tables.links[cell + 1]]:
                first, size = _scan(tables, target, neighbour, passed, tally)
                for r in range(size):
                    furthest = max(furthest, passed[r] if identity[first + r] == wanted else np.int32(0))
            own[target, :furthest] = True
            continue
        matches = _matches(tables, target, np.int64(0), passed, record, depth)
        if repeats:  # a person gets as far as their best record does in their weakest appearance
            for i in range(matches):
                best[appearance[record[i]]] = max(best[appearance[record[i]]], depth[i])
            for r in record[:matches]:
                if best[appearance[r]] >= 0:
                    seen[person[r]] += 1
                    weakest[person[r]] = min(weakest[person[r]], best[appearance[r]])
                    best[appearance[r]] = -1
            for i in range(matches):
                who = person[record[i]]
                depth[i] = min(depth[i], weakest[who]) if seen[who] == needed[who] else -1
            for r in record[:matches]:
                if seen[person[r]] == needed[person[r]]:
                    tally[weakest[person[r]]] += 1
                seen[person[r]] = 0
                weakest[person[r]] = steps
        else:
            for i in range(matches):
                tally[depth[i]] += 1
        for step in range(steps - 2, -1, -1):
            tally[step] += tally[step + 1]
        for i in range(matches):
            if identity[record[i]] == truth[target]:
                own[target, : depth[i] + 1] = True
        if not len(sensitive):
            continue
        for step in range(steps):
            value = -1
            for i in range(matches):
                secret = sensitive[record[i]]
                if depth[i] >= step and secret >= 0 and secret != value:
                    alike[target, step] = value < 0
                    value = secret
                    if not alike[target, step]:
                        break


@kernel
def _list(tables: _Arrays, targets: Array, step: int) -> Array:
    """Return a row of (target, record, depth) for each match up to a step."""
    record = np.empty(len(tables.x) + 1, np.int64)
    depth = np.empty(len(tables.x) + 1, np.int64)
    rows = np.empty((len(tables.x) + 1, 3), np.int64)
    used = 0
    passed = np.empty(len(tables.x), np.int32)
    for target in targets:
        matches = _matches(tables, target, step, passed, record, depth)
        if used + matches > len(rows):
            rows = np.concatenate((rows, rows))
        for i in range(matches):
            rows[used + i, 0], rows[used + i, 1], rows[used + i, 2] = target, record[i], depth[i]
        used += matches
    return rows[:used]
