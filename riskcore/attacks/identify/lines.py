"""The budget lines of singling out in traces."""

from collections.abc import Iterator

from riskcore.attacks.identify.figures import IdentifyFigures
from riskcore.attacks.identify.home_and_work import Success
from riskcore.core.settings import Budget
from riskcore.core.stats import counted, in_100
from riskcore.core.verdict import Line


def budget_lines(result: IdentifyFigures) -> Iterator[Line]:
    """Yield the lines on known points, on home and work, and on relinking, where each had something to try."""
    budget = result.knowledge.budget
    points = result.knowledge.facts.known_points
    shares = result.known_points.iloc[points - 1]
    by_points = Success(len(result.truth.people), shares["singled_out"], shares["guessed"])
    who = f"Someone who knows where a person was at {counted(points, 'moment')}"
    yield from _singling_out("Known points", who, by_points, budget)
    if result.home_and_work:
        who = "Someone who knows a person's home and workplace"
        yield from _singling_out("Home and work", who, result.home_and_work, budget)
    if len(result.rejoined):
        yield _relinking(result)


def _singling_out(name: str, who: str, success: Success, budget: Budget) -> Iterator[Line]:
    sentence = f"{who} picks out the trace of {in_100(success.singled_out)} people."
    yield Line(name, success.singled_out, budget.singled_out, sentence, success.people)
    if success.singled_out <= budget.singled_out:
        sentence = f"{who} and takes the likeliest trace is right for {in_100(success.guessed)} people."
        limit = max(budget.pi_guess, budget.singled_out)
        yield Line(f"{name}, by guessing", success.guessed, limit, sentence, success.people)


def _relinking(result: IdentifyFigures) -> Line:
    share = float(result.rejoined.mean())
    sentence = f"Changing pseudonyms does not hold: {in_100(share)} are rightly joined to the person's next one."
    if result.joins_are_unscored:
        sentence = (
            f"The pseudonyms seem to change over time, and {in_100(share)} can be joined to a later one. "
            "Supply the true traces (--aux, or on the Data page) to see how many rightly."
        )
    limit = result.knowledge.budget.singled_out
    return Line("Relinked", share, limit, sentence, len(result.rejoined), proven=not result.joins_are_unscored)
