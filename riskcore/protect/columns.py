"""Any column of a source's files, with a label for each row of its table."""

from typing import Any

import numpy as np
import pandas as pd

from riskcore.core.cache import cached
from riskcore.core.settings import Coarsening
from riskcore.io import values
from riskcore.io.roles import match_column
from riskcore.protect.blur import coarsened
from riskcore.protect.source import Source


@cached
def labels_of(source: Source[Any], name: str, rule: Coarsening | None) -> pd.Series:
    """Return a column's labels in every row of the source, under its rule if it has one."""
    if rule:
        return pd.Series(coarsened(labels_of(source, name, None), rule))
    attributes = source.kind.attributes(source)
    if name in attributes and attributes[name].dtype == "category":
        return attributes[name]
    cells = []
    for number, part in enumerate(source.parts):
        rows = np.flatnonzero(source.part_of == number)
        column = part.cells.get(match_column(name, part.cells.columns), pd.Series(index=part.cells.index))
        cells.append(column.loc[source.table.rows[rows]].set_axis(rows))
    return pd.Series(values.labels(pd.concat(cells).sort_index()))
