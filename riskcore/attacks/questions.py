"""What a file can't show, and so the reviewer must confirm before it passes."""

from riskcore.verdict import Question

KEYS: tuple[str, ...] = ("mask",)  # each may be followed by `=` and what it is about
KEYS += ("not-names", "not-homes", "not-accounts")


def mask_question(radius_m: float) -> Question:
    """The radius is in the key, so that stating another one asks again."""
    return Question(f"mask={radius_m:g}", f"the positions really were masked at {radius_m:g} m")
