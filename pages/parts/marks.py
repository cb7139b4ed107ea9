"""A setting that has been judged, as the browser draws it."""

from typing import Any

from riskcore.review.candidate import Candidate


def mark(tried: Candidate | None) -> dict[str, Any] | None:
    """Return its verdict, its risk as a multiple of the budget, and its usefulness, each with its words."""
    if tried is None:
        return None
    return {
        "verdict": tried.verdict,
        "risk": round(tried.risk, 3),
        "figure": figure(tried),
        "usefulness": round(tried.usefulness, 3),
        "useful": f"{100 * tried.usefulness:.0f} %",
    }


def figure(tried: Candidate) -> str:
    """Return the figure that decides, unless something other than a figure does."""
    if not tried.cost.kept:
        return "nothing is left"
    if tried.line is None or (tried.verdict == "fail" and tried.risk <= 1):
        return "not because of a figure"
    return tried.line.brief
