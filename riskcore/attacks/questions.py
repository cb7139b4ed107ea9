"""What a file can't show, and so the reviewer must confirm before it passes.

A statement is listed in the report that circulates, so it names no person and no position.
"""

import hashlib
from collections.abc import Iterable

from riskcore.core.verdict import Question
from riskcore.io.parts import Part
from riskcore.protect.cells import FEWEST_IN_CELL

# Each may be followed by `=` and what it is about.
KEYS = (
    "mask",
    "outside",
    "values",
    "gaps",
    "harmless",
    "coresidents",
    "routines",
    "pool",
    "unweighed",
    "differences",
    "not-names",
    "not-homes",
    "not-accounts",
    "not-a-person",
    "not-copies",
    "a-person-each",
)

OUTSIDE_THE_ZONES = Question("outside", "nearly all of the data really lies outside the zones")
CORESIDENTS = Question("coresidents", "the release may show who shares a home")
ROUTINES = Question("routines", "the release may show who keeps the same hours, as shifts and colleagues do")
POOL = Question("pool", f"the supplier 'other' stands for at least {FEWEST_IN_CELL} firms at each of its buyers")
UNWEIGHED = Question("unweighed", "the suppliers who stand out hold no more of the spend than the budget allows")


def mask_question(radius_m: float) -> Question:
    """Return the question whether the mask is real. The radius is in the key, so that stating another asks again."""
    return Question(f"mask={radius_m:g}", f"the positions really were masked at {radius_m:g} m")


def values_question(column: str) -> Question:
    """Return the question whether the targets' other values are other people's, and not other spellings."""
    return Question(f"values={column}", f"both tables write '{column}' in the same way")


def harmless_question(value: str) -> Question:
    """Return the question whether one value of the sensitive column is no secret."""
    return Question(f"harmless={value}", f"it does no harm to learn that someone's sensitive value is '{value}'")


def differences_question(parts: Iterable[Part]) -> Question:
    """Return the question about these files' differing totals. They are in the key, so that other files ask again."""
    files = hashlib.sha256("".join(sorted(part.file.sha256 for part in parts)).encode()).hexdigest()[:8]
    statement = f"at least {FEWEST_IN_CELL} firms, none dominant, make up each difference from the public totals"
    return Question(f"differences={files}", statement)
