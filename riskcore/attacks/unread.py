"""The rows of a finished file that its reader set aside. They are published and not attacked, so they are exposed."""

from dataclasses import replace

from riskcore.core.stats import percent
from riskcore.core.verdict import Line

SHARES_EXPOSED = ("Picked out", "Won by guessing", "Known points", "Known points, by guessing", "Spend exposed")


def with_unread(line: Line, unread: float) -> Line:
    """Return the line with this share of the data counted as exposed, if it is a line of that kind."""
    if not unread or line.name not in SHARES_EXPOSED:
        return line
    value = unread + (1 - unread) * line.value
    addition = f" With the rows that could not be read, which count as exposed, that is {percent(value)}."
    discreet = f"{line.discreet} Rows that could not be read count as exposed too." if line.discreet else ""
    return replace(line, value=value, sentence=line.sentence + addition, discreet=discreet)
