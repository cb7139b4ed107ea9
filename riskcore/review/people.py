"""Who is in a file, as far as its identifiers say."""

import numpy as np
import pandas as pd

from riskcore.core import spelling
from riskcore.core.stats import Array
from riskcore.io.parts import Part
from riskcore.io.roles import Layout


def identifier(layout: Layout) -> str | None:
    """Return the column that says whose a row is."""
    return layout.one("subject") or layout.one("pseudonym") or layout.one("id")


def hashed(identifiers: pd.Series) -> Array:
    """Return a number for each identifier, which is the same in every file, however it is spelt."""
    return pd.util.hash_array(spelling.unpadded(identifiers).to_numpy(object))


def in_file(part: Part) -> Array:
    """Return the hashes of a file's identifiers. There are none if no column has any."""
    column = identifier(part.layout)
    return hashed(spelling.distinct(part.cells[column])[1]) if column else np.zeros(0, np.uint64)
