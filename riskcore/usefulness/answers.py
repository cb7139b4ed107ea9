"""How well a release answers an analyst's questions, as a score and in their words."""

from typing import Any

import numpy as np

from riskcore.core.cache import cached
from riskcore.core.stats import Array, percent, share
from riskcore.protect.cost import Analysis, Answer, Cost, Question
from riskcore.protect.release import Release

ENOUGH = 20  # rows behind a figure before its error is quoted
VANISHED = 0.01  # of a true figure: spreading a neighbour over it leaves no more
MANY_VANISH = 0.1  # from this share of the figures, those that vanish are told apart from the rest
EXACT = 1e-9
FAR_OFF = 0.25  # from this error in the worst tenth, the typical one is quoted instead


@cached
def cost(release: Release[Any], analysis: Analysis) -> Cost:
    """Return the release's cost with its usefulness: the weighted mean score of the questions to preserve.

    One that the release can't answer scores 0.
    """
    if not release.altered:
        return release.cost.replace(usefulness=1, useful=True)
    if not len(release.rows):
        return release.cost.replace(usefulness=0)
    kind = release.source.kind
    answers = list(kind.answers(release, analysis))
    chosen, weights = zip(*analysis.chosen(answers), strict=True)
    return release.cost.replace(
        usefulness=float(np.average([answer.score for answer in chosen], weights=weights)),
        useful=any(answer.useful for answer in chosen),
        answers=answers,
        loses_most=kind.who_loses_most(release, analysis),
    )


def share_left(question: Question, left: float, sentence: str, brief: str | None = None) -> Answer:
    """Return the answer to a question of how much of something is left. Half of it is useful."""
    brief = (percent(left) if left else "") if brief is None else brief
    return Answer(question=question, score=left, brief=brief, sentence=sentence, useful=left >= 0.5)


def compared(
    question: Question,
    what: str,
    unit: str,
    true: Array,
    shown: Array | None,
    behind: Array | None = None,
    *,
    even: Array | int | None = None,
) -> Answer:
    """Return the answer that the `shown` figures give, where `behind` counts each true one's rows.

    The score is 1 less the sum of the errors over the sum of the true figures. An even spread is over the figures
    given, or over so many as `even` says, or is those `even` figures.
    """
    if shown is None:
        return Answer(question=question, score=0, sentence=f"{what} can't be told.")
    error = abs(shown - true)
    size = abs(true) if behind is None else behind
    quoted = (size >= min(ENOUGH, size.max(initial=0))) & (true != 0)
    gone = quoted & (abs(shown) < VANISHED * abs(true))
    lost = share(gone.sum(), quoted.sum())
    if lost >= MANY_VANISH:
        quoted &= ~gone
    usual, most = np.quantile(error[quoted] / abs(true[quoted]), [0.5, 0.9]) if quoted.any() else (0, 0)
    brief, words = _error_in_words(usual, most, unit)
    if lost >= MANY_VANISH:
        brief = f"{_rounded(lost)} vanish"
        otherwise = f", and otherwise {words}" if quoted.any() else ""
        words = f"missing for {_rounded(lost)} of {unit}{otherwise}"
    elif most < EXACT < error.max(initial=0):
        words = f"exact for 9 {unit} in 10"
    off = share(error.sum(), abs(true).sum())
    return Answer(
        question=question,
        score=max(1 - off, 0),
        brief=brief,
        sentence=f"{what} are {words}.",
        useful=_halves_the_error(true, shown, len(true) if even is None else even),
        what=what,
        error=off,
    )


def _halves_the_error(true: Array, shown: Array, even: Array | int) -> bool:
    """Return whether the figures, as shares, are off by at most half as much as an even spread is."""
    if not shown.any() or not true.any() or np.size(true) < 2:
        return False
    if not isinstance(even, int):
        return bool(abs(shown - true).sum() <= abs(even - true).sum() / 2)
    true = abs(true) / abs(true).sum()
    evenly_off = abs(true - 1 / even).sum() + max(even - len(true), 0) / even
    return bool(even > 1 and abs(abs(shown) / abs(shown).sum() - true).sum() <= evenly_off / 2 + EXACT)


def _error_in_words(usual: float, most: float, unit: str) -> tuple[str, str]:
    """Return brief words and full ones for a median error, and for the `most` that 9 figures in 10 are off by."""
    if most < EXACT:
        return "exact", "exact"
    if most < FAR_OFF:
        return f"within {_rounded(most)}", f"within {_rounded(most)} for 9 {unit} in 10"
    return f"{_rounded(usual)} off", f"typically {_rounded(usual)} off"


def _rounded(error: float) -> str:
    """Return an error as a percentage, rounded up."""
    steps = 1000 if error < 0.01 else 100
    return percent(np.ceil(error * steps) / steps)


def loss_in_words(release: Release[Any], lost: float) -> str:
    """Return a share that was lost, in words. Beside exact totals, a close figure would give the hidden ones back."""
    if release.private or not release.totals:
        return _rounded(lost)
    if lost > 0.5:
        return "over half"
    return "over a tenth" if lost > 0.1 else "a tenth or less"
