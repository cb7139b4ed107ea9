"""The answers of singling out to the four questions. Traces hold no secret but themselves, so nothing is inferred."""

from collections.abc import Iterator

import numpy as np

from riskcore.attacks import worst_off
from riskcore.attacks.identify.figures import IdentifyFigures
from riskcore.attacks.identify.truth import Success
from riskcore.attacks.risk import Key, Rate
from riskcore.core.stats import Array, counted, in_100
from riskcore.core.verdict import Line


def rates(result: IdentifyFigures) -> Iterator[Rate]:
    """Yield the rates by known points, and by home and work where anyone has both."""
    points = result.knowledge.facts.known_points
    who = f"Someone who knows where a person was at {counted(points, 'moment')}"
    yield from _of_adversary(result, who, result.by_known_points[points - 1])
    if result.home_and_work:
        yield from _of_adversary(result, "Someone who knows a person's home and workplace", result.home_and_work)


def _of_adversary(result: IdentifyFigures, who: str, success: Success) -> Iterator[Rate]:
    tried = len(success.people)
    yield Rate("picked_out", success.singled_out, tried, who)
    yield Rate("guessed", success.guessed, tried, who, about="by taking the likeliest trace")
    yield from _worst_off(result, "worst_group", who, success.people, success.is_singled_out)
    yield from _worst_off(result, "worst_group_guessed", who, success.people, success.is_guessed)


def _worst_off(result: IdentifyFigures, key: Key, who: str, people: Array, successes: Array) -> Iterator[Rate]:
    everyone = result.truth.people
    hits = np.bincount(people, successes, everyone.max() + 1)[everyone]
    groups = worst_off.by_group(result.groupings, [hits], np.isin(everyone, people).astype(float))
    return worst_off.worst(groups, [Rate(key, 0, 0, who, unit="people seen")])


def relinking_line(result: IdentifyFigures) -> Line:
    """Return the line on pseudonyms that change, which is this attack's own."""
    share = float(result.rejoined.mean())
    sentence = f"Changing pseudonyms does not hold: {in_100(share)} are rightly joined to the person's next one."
    if result.joins_are_unscored:
        sentence = (
            f"The pseudonyms seem to change over time, and {in_100(share)} can be joined to a later one. "
            "Supply the true traces (--aux, or on the Data page) to see how many rightly."
        )
    limit = result.knowledge.budget.singled_out
    return Line("Relinked", share, limit, sentence, len(result.rejoined), proven=not result.joins_are_unscored)
