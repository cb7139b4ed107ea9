"""Each attack against the plain way of computing the same figures. Unequal figures stop the run."""

import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial import KDTree

from benchmarks.common import UK_LEDGER, median_s, setting, show, source_data, town
from riskcore.attacks.colocation.habits import Model
from riskcore.attacks.colocation.outcome import Colocation
from riskcore.attacks.colocation.score import score_pairs
from riskcore.attacks.gate import finding
from riskcore.attacks.join.outcome import Join
from riskcore.attacks.suppliers.outcome import Suppliers
from riskcore.core.stats import Array
from riskcore.kinds.points.table import Points
from riskcore.review.workspace import SAMPLE_REVIEW


def row(work: str, ours_s: float, plain_s: float) -> dict[str, object]:
    return {"Work": work, "Riskcore (s)": ours_s, "Plain (s)": plain_s, "Times faster": round(plain_s / ours_s, 1)}


def join_by_rows(records: Points, targets: Points, radius_m: float) -> list[float]:
    """Return the share picked out at each step, with a k-d tree and a filter for each target."""
    tree = KDTree(records.positions.xyz)
    names = list(records.attributes.columns)
    curve = []
    for step in range(len(names) + 1):
        unique = 0
        for position, (_, target) in zip(targets.positions.xyz, targets.attributes.iterrows(), strict=True):
            near = records.attributes.iloc[tree.query_ball_point(position, radius_m)]
            for name in names[:step]:
                near = near[near[name] == target[name]]
            unique += len(near) == 1
        curve.append(unique / len(targets))
    return curve


def join() -> dict[str, object]:
    folder = SAMPLE_REVIEW.parent
    data = source_data(
        {"points": [folder / "synthetic_subjects.csv.gz"], "targets": [folder / "synthetic_targets.csv.gz"]}
    )
    ours_s = median_s(
        lambda radius_m: finding(data.set(setting(radius_m)).outcome(Join)), np.arange(3060, 2999, -1) / 10
    )
    result = data.outcome(Join)
    start = time.perf_counter()
    np.testing.assert_allclose(
        join_by_rows(result.records, result.targets, 300), [step.pi_unique for step in result.curve]
    )
    return row("Escalation curve", ours_s, time.perf_counter() - start)


def _cover(cell: Array, low: Array, high: Array, cycle: int, cells: sparse.csr_array) -> sparse.csr_array:
    """Return a row for each interval, with a column for every (linked cell, window) that it covers."""
    size = high - low + 1
    rows = np.repeat(np.arange(len(low)), size)
    window = (low[rows] + np.arange(len(rows)) - np.repeat(np.cumsum(size) - size, size)) % cycle
    at, linked = cells[cell[rows]].nonzero()
    return sparse.csr_array(
        (np.ones(len(at), bool), (rows[at], linked * cycle + window[at])), shape=(len(low), cells.shape[0] * cycle)
    )


def colocation_in_sparse(model: Model) -> list[tuple[sparse.csr_array, sparse.csr_array]]:
    """Return observed and expected from a toward b at each level. Stays, tiers and the rhythm come free."""
    stays = model.stays
    subjects = model.stays.subjects
    first = stays.first - stays.first.min() + 1
    last = stays.last - stays.first.min() + 1
    itself = sparse.eye_array(len(stays.cell_keys), dtype=bool, format="csr")
    owner = sparse.csr_array((np.ones(len(stays)), (np.arange(len(stays)), stays.subject)))
    horizon = int(last.max()) + 2
    near = (
        _cover(stays.cell, first - 1, last + 1, horizon, stays.touching)
        @ _cover(stays.cell, first, last, horizon, itself).T
        @ owner
    )
    keys, example, habit = np.unique(
        np.column_stack([stays.cell, first % 96, last - first]), axis=0, return_index=True, return_inverse=True
    )
    visits = (
        _cover(keys[:, 0], first[example] - 1, last[example] + 1, 96, stays.touching)
        @ _cover(stays.cell, first, last, 96, itself).T
        @ owner
    )

    counted = np.flatnonzero(model.tier >= 0)
    groups, member, group = np.unique(
        stays.subject[counted] * len(keys) + habit[counted], return_index=True, return_inverse=True
    )
    summed = sparse.csr_array((np.ones(len(counted)), (group, counted)), shape=(len(groups), len(stays)))
    a, group_habit = np.divmod(groups, len(keys))
    tier = model.tier[counted[member]]
    trials = summed.sum(axis=1)
    rhythm = summed @ model.usual
    together = summed @ near
    shared = visits[group_habit]
    company = together.sum(axis=1) - together[np.arange(len(a)), a]
    others = shared.sum(axis=1) - visits[group_habit, a]
    # A complex sum lines up the entries of two sparse matrices.
    both = (shared + 1j * together).tocoo()
    entry_group = both.row
    b = both.col
    by_b = both.data.real
    with_b = both.data.imag
    local = (company[entry_group] - with_b + trials[entry_group]) / (
        others[entry_group] - by_b + trials[entry_group] / rhythm[entry_group]
    )
    due = np.minimum(
        by_b * np.where(np.diff(shared.indptr)[entry_group] >= 12, local, rhythm[entry_group]), trials[entry_group]
    )

    presence = stays.presence
    levels = []
    observed = expected = sparse.csr_array((subjects, subjects))
    for level in (2, 1, 0):
        these = tier[entry_group] == level
        sums = sparse.csr_array(
            (due[these] + 1j * trials[entry_group[these]], (a[entry_group[these]], b[these])),
            shape=(subjects, subjects),
        ).tocoo()
        both_in = np.clip(8 * (presence[sums.row] * presence[sums.col]).sum(axis=1), 1 / 3, 3) if level < 2 else 1
        expected = expected + sparse.csr_array(
            (np.minimum(sums.data.real * both_in, sums.data.imag), sums.coords), shape=(subjects, subjects)
        )
        observed = observed + owner[model.tier == level].T @ near[model.tier == level].astype(bool)
        levels.insert(0, (observed, expected))
    return levels


def colocation(shared: Path) -> dict[str, object]:
    data = source_data({"traces": [town(shared, "weekly,irregular")[0]]})
    ours_s = median_s(lambda radius_m: finding(data.set(setting(radius_m)).outcome(Colocation)), range(215, 199, -1))
    models = data.outcome(Colocation).before.models
    plain_s = median_s(colocation_in_sparse, models * 3)
    levels = colocation_in_sparse(models[0])
    pairs, pooled, _ = score_pairs(models, 0.3)
    np.testing.assert_allclose([[(matrix.sum() - matrix.trace()) / 2 for matrix in level] for level in levels], pooled)
    for level, at_level in pairs.groupby("level"):
        observed, expected = levels[level]
        a = at_level["a"].to_numpy()
        b = at_level["b"].to_numpy()
        np.testing.assert_allclose(
            np.minimum(observed[a, b] / expected[a, b], observed[b, a] / expected[b, a]), at_level["lambda"]
        )
    return row("Co-location", ours_s, plain_s)


def suppliers(shared: Path) -> dict[str, object]:
    frame = pd.read_csv(shared / UK_LEDGER)
    data = source_data({"ledger": [shared / UK_LEDGER]})
    ours_s = median_s(lambda k: data.set({"controls.ledger.k": k}).outcome(Suppliers).rounds, range(13, 0, -1))

    def unique_by_sets(_: object) -> int:
        return int((frame.groupby("supplier")["buyer"].agg(frozenset).value_counts() == 1).sum())

    np.testing.assert_equal(unique_by_sets(None), data.outcome(Suppliers).rounds[1].unique_suppliers)
    return row("Uniqueness tables", ours_s, median_s(unique_by_sets, range(6)))


def run(shared: Path) -> None:
    show([join(), colocation(shared), suppliers(shared)])
