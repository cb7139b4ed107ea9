"""The budget lines of co-location."""

from collections.abc import Iterator

from riskcore.attacks.colocation.figures import ColocationFigures
from riskcore.attacks.colocation.pairs import EXPOSED, LIKELY
from riskcore.core.stats import counted, percent
from riskcore.core.verdict import Line

NOBODY = "No pair of people meets more often than their own habits explain."
NOBODY_EXPOSED = Line("Exposed pairs", 0, 0, NOBODY)


def budget_lines(result: ColocationFigures) -> Iterator[Line]:
    """Yield the line on exposed pairs, which allows none, and the line on those who probably know each other."""
    notable = len(result.having(LIKELY)) + result.under_threshold
    sentence = NOBODY
    detail = ""
    if result.exposed_pairs:
        clearest = result.having(EXPOSED).iloc[0]
        pairs = counted(result.exposed_pairs, "pair")
        sentence = f"The release shows {pairs} of people meeting far more often than chance allows."
        detail = f" The clearest met {clearest['observed']} times, where chance gives {clearest['expected']:.1f}."
    elif notable:
        sentence = f"No pair is exposed, though {counted(notable, 'pair')} met more often than their habits explain."
    proven = not result.knowledge.thinned  # with no "before", a pair can't be told from an artefact
    yield Line("Exposed pairs", result.exposed_pairs, 0, sentence + detail, proven=proven, discreet=sentence)
    sentence = f"{percent(result.tail_share)} of all pairs probably know each other, which is over the budget."
    yield Line("Tail share", result.tail_share, result.knowledge.budget.tail_share, sentence, proven=proven)
