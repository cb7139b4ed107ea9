"""How well a release answers an analyst's questions, as a score and in their words."""

from typing import Any

import numpy as np

from riskcore.core.cache import cached
from riskcore.core.stats import Array, percent, share
from riskcore.protect.cost import Analysis, Answer, Cost, Question
from riskcore.protect.release import Release

ENOUGH = 20  # rows behind a figure before its error is quoted
VANISHED = 0.01  # of a true figure: spreading a neighbour over it leaves no more


@cached
def cost(release: Release[Any], analysis: Analysis) -> Cost:
    """Return the release's cost with its usefulness: the mean score of the questions to preserve.

    One that the release can't answer scores 0.
    """
    if not release.altered:
        return release.cost.replace(usefulness=1)
    if not len(release.rows):
        return release.cost.replace(usefulness=0)
    kind = release.source.kind
    answers = list(kind.answers(release, analysis))
    scores = [one.score for one in answers if one.question in analysis.preserve] or [one.score for one in answers]
    return release.cost.replace(
        usefulness=float(np.mean(scores)), answers=answers, loses_most=kind.who_loses_most(release)
    )


def compared(
    question: Question, what: str, unit: str, true: Array, shown: Array | None, behind: Array | None = None
) -> Answer:
    """Return the answer that the `shown` figures give, where `behind` counts each true one's rows.

    The score is 1 less the sum of the errors over the sum of the true figures.
    """
    if shown is None:
        return Answer(question=question, score=0, sentence=f"{what} can't be told.")
    error, size = abs(shown - true), abs(true) if behind is None else behind
    quoted = (size >= min(ENOUGH, size.max(initial=0))) & (true != 0)
    gone = quoted & (abs(shown) < VANISHED * abs(true))
    lost = share(gone.sum(), quoted.sum())
    quoted &= ~gone | (lost < 0.1)
    usual, most = np.quantile(error[quoted] / abs(true[quoted]), [0.5, 0.9]) if quoted.any() else (0, 0)
    brief = "exact" if most < 1e-9 else f"within {_rounded(most)}" if most < 0.25 else f"{_rounded(usual)} off"
    words = f"typically {brief}" if most >= 0.25 else f"{brief} for 9 {unit} in 10" if most >= 1e-9 else brief
    if lost >= 0.1:
        brief = f"{_rounded(lost)} vanish"
        words = f"missing for {_rounded(lost)} of {unit}" + (f", and otherwise {words}" if quoted.any() else "")
    elif most < 1e-9 < error.max(initial=0):
        words = f"exact for 9 {unit} in 10"
    score = max(1 - share(error.sum(), abs(true).sum()), 0)
    return Answer(question=question, score=score, brief=brief, sentence=f"{what} are {words}.")


def _rounded(error: float) -> str:
    return percent(np.ceil(error * 1000) / 1000 if error < 0.01 else np.ceil(error * 100) / 100)


def loss_in_words(release: Release[Any], lost: float) -> str:
    """Return a share that was lost, in words. Beside exact totals, a close figure would give the hidden ones back."""
    if release.private or not release.totals:
        return _rounded(lost)
    return "over half" if lost > 0.5 else "over a tenth" if lost > 0.1 else "a tenth or less"
