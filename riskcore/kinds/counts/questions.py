"""What an analyst can still learn from counts."""

from dataclasses import replace

import numpy as np
import pandas as pd

from riskcore.core import periods
from riskcore.core.stats import class_ids, class_sizes
from riskcore.kinds.counts.table import CountTable
from riskcore.protect.totals import CellTable
from riskcore.usefulness.tally import Tally


def tallies_of_counts(table: CountTable, totals: CellTable, true: Tally) -> tuple[Tally, Tally]:
    """Return the tallies of the source and of one table's cells.

    The source is counted as the cells are: where they count people, all of one person's rows in a cell make one.
    """
    counted = table.counted
    if counted.measure == "people":
        visit = class_ids(table.source.table.contributors, counted.of_row)
        true = replace(true, weight=1 / class_sizes(visit))
    cells = totals.table
    places = [pd.Categorical(cells[heading]).remove_unused_categories() for heading in table.zone_headings]
    weight = cells.iloc[:, -1].to_numpy(float)
    local_s, width_s = table.periods_of(cells) or (None, 0)
    shown = Tally(
        true.areas,
        table.zones,
        places[0] if places else None,
        local_s,
        width_s,
        weight,
        journey=(places[0], places[1], weight) if len(places) == 2 else None,
        cycle_s=periods.FOLDS[table.span][1] if table.span and table.span in periods.FOLDS else np.inf,
        as_shares=totals.share_capped > 0,
    )
    is_of_journeys = type(table.source.table) is not type(table.source.original.table)
    return true, replace(shown, place=None, local_s=None) if is_of_journeys else shown
