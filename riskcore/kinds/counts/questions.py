"""What an analyst can still learn from counts."""

from dataclasses import replace

import pandas as pd

from riskcore.core.stats import class_ids, class_sizes
from riskcore.kinds.counts.release import CountRelease
from riskcore.usefulness.tally import Tally


def tallies_of_counts(release: CountRelease, true: Tally) -> tuple[Tally, Tally]:
    """Return the tallies of the source and of the cells.

    The source is counted as the cells are: where they count people, all of one person's rows in a cell make one.
    """
    counted = release.counted
    if counted.measure == "people":
        visit = class_ids(release.source.table.contributors, counted.of_row)
        true = replace(true, weight=1 / class_sizes(visit))
    cells = release.cells
    *zone_headings, _period, measure = cells.columns
    places = [pd.Categorical(cells[heading]).remove_unused_categories() for heading in zone_headings]
    weight = cells[measure].to_numpy(float)
    local_s, width_s = release.periods_of(cells) or (None, 0)
    journey = (places[0], places[1], weight) if len(places) == 2 else None
    return true, Tally(true.areas, release.zones, places[0], local_s, width_s, weight, journey)
