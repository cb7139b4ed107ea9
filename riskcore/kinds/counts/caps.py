"""The cap that suits a table. Too low a one leaves most of the data out, and too high a one drowns it in noise."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from riskcore.core.errors import InputError
from riskcore.core.stats import share
from riskcore.kinds.counts.table import CountTable, shares_of_noise, tables_of
from riskcore.kinds.kind import AnyControls
from riskcore.protect import protect
from riskcore.protect.source import Source

CAPS = (1, 2, 3, 5, 8, 12, 20, 30, 45, 60, 90, 130, 200, 300, 500, 1000)
PATIENCE = 3  # caps in a row that do no better, after which no higher one is tried


def with_best_caps(source: Source[Any], controls: AnyControls) -> AnyControls:
    """Return the controls with the cap under which each table of people comes out nearest the truth.

    That looks at the data, as the choice of any setting does. The review then holds the cap, for all later data.
    """
    if not controls.is_noisy or not source.table.places or not source.table.intake.owner:
        return controls
    tables = tables_of(protect(source, controls, 0).source, controls.counts, controls.in_force().rules)
    first, *rest = (_best_cap(tables, number) for number in range(len(tables)))
    more = [table.replace(cap=cap) for table, cap in zip(controls.counts.more, rest, strict=True)]
    return controls.replace(counts=controls.counts.replace(cap=first, more=more))


def _best_cap(tables: list[CountTable], number: int) -> int:
    cells = tables[number].counted
    most = np.bincount(cells.who, cells.size).max()
    errors: dict[int, float] = {}
    for cap in CAPS:
        capped = [replace(table, counting=table.counting.replace(cap=cap)) for table in tables]
        with suppress(InputError):
            errors[cap] = _error(capped, number)
        best = min(errors, key=errors.__getitem__, default=cap)
        if cap >= most or CAPS.index(cap) - CAPS.index(best) >= PATIENCE:
            break
    return best


def _error(tables: list[CountTable], number: int) -> float:
    """Return how far a preview of one table is off: as counts, and as shares, which a cap spoils less."""
    totals = tables[number].summed(0, shares_of_noise(tables)[number])
    true = totals.cells.values
    found = np.nan_to_num(totals.found)
    published = float(totals.table.iloc[:, -1].sum())
    in_empty_cells = published - found.sum()
    scales = 1, share(true.sum(), published)
    return float(sum(abs(scale * found - true).sum() + scale * in_empty_cells for scale in scales) / true.sum())
