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
    tree, names, curve = KDTree(records.positions.xyz), list(records.attributes.columns), []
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
    result, start = data.outcome(Join), time.perf_counter()
    np.testing.assert_allclose(join_by_rows(result.records, result.targets, 300), [s.pi_unique for s in result.curve])
    return row("Escalation curve", ours_s, time.perf_counter() - start)


def _cover(cell: Array, low: Array, high: Array, cycle: int, cells: sparse.csr_array) -> sparse.csr_array:
    """A row for each interval, with a column for every (linked cell, window) that it covers."""
    size = high - low + 1
    rows = np.repeat(np.arange(len(low)), size)
    window = (low[rows] + np.arange(len(rows)) - np.repeat(np.cumsum(size) - size, size)) % cycle
    at, linked = cells[cell[rows]].nonzero()
    return sparse.csr_array(
        (np.ones(len(at), bool), (rows[at], linked * cycle + window[at])), shape=(len(low), cells.shape[0] * cycle)
    )


def colocation_in_sparse(model: Model) -> list[tuple[sparse.csr_array, sparse.csr_array]]:
    """Observed and expected from a toward b at each level. Stays, tiers and the population's rhythm come free."""
    stays, n = model.stays, model.stays.subjects
    first, last = stays.first - stays.first.min() + 1, stays.last - stays.first.min() + 1
    itself = sparse.eye_array(len(stays.cell_keys), dtype=bool, format="csr")
    owner = sparse.csr_array((np.ones(len(stays)), (np.arange(len(stays)), stays.subject)))
    horizon = int(last.max()) + 2
    near = (
        _cover(stays.cell, first - 1, last + 1, horizon, stays.touching)
        @ _cover(stays.cell, first, last, horizon, itself).T
        @ owner
    )
    keys, one, habit = np.unique(
        np.column_stack([stays.cell, first % 96, last - first]), axis=0, return_index=True, return_inverse=True
    )
    visits = (
        _cover(keys[:, 0], first[one] - 1, last[one] + 1, 96, stays.touching)
        @ _cover(stays.cell, first, last, 96, itself).T
        @ owner
    )

    counted = np.flatnonzero(model.tier >= 0)
    groups, member, group = np.unique(
        stays.subject[counted] * len(keys) + habit[counted], return_index=True, return_inverse=True
    )
    summed = sparse.csr_array((np.ones(len(counted)), (group, counted)), shape=(len(groups), len(stays)))
    a, its_habit, tier = *np.divmod(groups, len(keys)), model.tier[counted[member]]
    trials, rhythm, together, shared = summed.sum(axis=1), summed @ model.usual, summed @ near, visits[its_habit]
    company, others = together.sum(axis=1) - together[np.arange(len(a)), a], shared.sum(axis=1) - visits[its_habit, a]
    both = (shared + 1j * together).tocoo()
    g, b, by_b, with_b = both.row, both.col, both.data.real, both.data.imag
    local = (company[g] - with_b + trials[g]) / (others[g] - by_b + trials[g] / rhythm[g])
    due = np.minimum(by_b * np.where(np.diff(shared.indptr)[g] >= 12, local, rhythm[g]), trials[g])

    presence, levels = stays.presence, []
    observed = expected = sparse.csr_array((n, n))
    for level in (2, 1, 0):
        these = tier[g] == level
        sums = sparse.csr_array((due[these] + 1j * trials[g[these]], (a[g[these]], b[these])), shape=(n, n)).tocoo()
        both_in = np.clip(8 * (presence[sums.row] * presence[sums.col]).sum(axis=1), 1 / 3, 3) if level < 2 else 1
        expected = expected + sparse.csr_array(
            (np.minimum(sums.data.real * both_in, sums.data.imag), sums.coords), shape=(n, n)
        )
        observed = observed + owner[model.tier == level].T @ near[model.tier == level].astype(bool)
        levels.insert(0, (observed, expected))
    return levels


def colocation(shared: Path) -> dict[str, object]:
    data = source_data({"traces": [town(shared, "weekly,irregular")[0]]})
    ours_s = median_s(lambda radius_m: finding(data.set(setting(radius_m)).outcome(Colocation)), range(215, 199, -1))
    models = data.outcome(Colocation).before.models
    plain_s = median_s(colocation_in_sparse, models * 3)
    levels, (pairs, pooled, _) = colocation_in_sparse(models[0]), score_pairs(models, 0.3)
    np.testing.assert_allclose([[(m.sum() - m.trace()) / 2 for m in level] for level in levels], pooled)
    for level, its in pairs.groupby("level"):
        (observed, expected), a, b = levels[level], its["a"].to_numpy(), its["b"].to_numpy()
        np.testing.assert_allclose(
            np.minimum(observed[a, b] / expected[a, b], observed[b, a] / expected[b, a]), its["lambda"]
        )
    return row("Co-location", ours_s, plain_s)


def suppliers(shared: Path) -> dict[str, object]:
    frame, data = pd.read_csv(shared / UK_LEDGER), source_data({"ledger": [shared / UK_LEDGER]})
    ours_s = median_s(lambda k: data.set({"controls.ledger.k": k}).outcome(Suppliers).rounds, range(13, 0, -1))

    def unique_by_sets(_: object) -> int:
        return int((frame.groupby("supplier")["buyer"].agg(frozenset).value_counts() == 1).sum())

    np.testing.assert_equal(unique_by_sets(None), data.outcome(Suppliers).rounds[1].unique_suppliers)
    return row("Uniqueness tables", ours_s, median_s(unique_by_sets, range(6)))


def run(shared: Path) -> None:
    show([join(), colocation(shared), suppliers(shared)])
