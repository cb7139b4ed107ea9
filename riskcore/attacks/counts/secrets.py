"""What exact counts give away of a sensitive column. The adversary knows all else that a person's cell goes by."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from riskcore.attacks.details import is_detail
from riskcore.attacks.questions import harmless_question
from riskcore.attacks.risk import Rate
from riskcore.core.secrets import FEWEST_HOLDERS, telling_share
from riskcore.core.stats import class_ids, spoken
from riskcore.core.table import codes
from riskcore.kinds.counts.cells import BLANK
from riskcore.protect.cells import PLURALS
from riskcore.protect.totals import CellTable


def holders(totals: CellTable, heading: str, sensitive: list[str]) -> pd.DataFrame:
    """Return how many `hold` each value of one of the `sensitive` columns, and how many of them are `given_away`.

    The shares are of what is published, so a hidden cell dilutes nothing.
    """
    cells = totals.cells
    value = codes(cells.keys[heading].array)
    crowd = class_ids(*(codes(column.array) for _, column in cells.keys.drop(columns=sensitive).items()))
    found = np.nan_to_num(totals.found)
    alike = class_ids(crowd, value)
    weight = np.bincount(alike, found)[alike] / np.maximum(np.bincount(crowd, found)[crowd], 1)
    usual = np.bincount(value, cells.values) / cells.values.sum()
    tells = totals.shown & (weight >= telling_share(usual)[value])
    contributions = pd.DataFrame({"value": value[cells.cell], "who": cells.who, "tells": tells[cells.cell]})
    by_holder = contributions.groupby(["value", "who"])["tells"].any()
    table = by_holder.groupby("value").agg(hold="size", given_away="sum")
    table = table.set_axis(cells.keys[heading].cat.categories[table.index]).drop(index=BLANK, errors="ignore")
    return table.sort_values("hold", ascending=False, kind="stable")


def rates(totals: CellTable, sensitive: list[str], harmless: set[str]) -> Iterator[Rate]:
    """Yield a rate for each value that is a secret, with the rare ones together. Of the commonest, it only asks."""
    for heading in sensitive:
        table = holders(totals, heading, sensitive)
        commonest = next(iter(table.index), None)
        table = table[~table.index.isin(harmless)]
        is_rare = table["hold"] < FEWEST_HOLDERS
        like = Rate("inferred", 0, 0, "Someone who knows where they were", PLURALS[totals.cells.unit], "who have it")
        for value, hold, given_away in table[~is_rare].itertuples():
            is_named = not is_detail(value)
            secret = f"the {spoken(heading)} '{value}' of" if is_named else f"one value of {spoken(heading)} of"
            remark = "Add noise or, if others may know that column, say so (--known COL)."
            rate = replace(like, value=given_away / hold, trials=hold, secret=secret, quotes_words=" " in value)
            if value == commonest and is_named:
                yield replace(rate, unless=harmless_question(value))
            else:
                yield replace(rate, remark=remark if given_away else "")
        if is_rare.any():
            hold, given_away = map(int, table[is_rare].sum())
            yield replace(like, value=given_away / hold, trials=hold, secret=f"a rare {spoken(heading)} of")
