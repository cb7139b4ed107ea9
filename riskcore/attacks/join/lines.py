"""The join's budget lines, under the adversary's best strategy."""

import shlex
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from riskcore.attacks.join.candidates import best_step
from riskcore.attacks.join.figures import JoinFigures
from riskcore.attacks.join.inference import harmless_values
from riskcore.attacks.join.strategies import Strategy, unique_both_ways
from riskcore.attacks.join.wording import who_knows
from riskcore.attacks.outcome import Measures
from riskcore.attacks.questions import harmless_question
from riskcore.core.stats import in_100, percent
from riskcore.core.verdict import Line

WORST_AREAS = 3


def budget_lines(join: JoinFigures) -> Iterator[Line]:
    """Yield the lines on picking out, on guessing and on the worst areas. The headline is the highest rate found.

    A release that has already failed waits for no costlier attack.
    """
    budget = join.knowledge.budget
    step = join.chosen
    who = who_knows(join, step.attributes)
    sentence = f"{who} picks out {in_100(step.pi_unique)} people."
    plain = Line("Picked out", step.pi_unique, budget.pi_unique, sentence, step.targets)
    if step.intervals["pi_unique"][0] > budget.pi_unique:
        yield plain

    guesses = [_guessing(join, strategy, who) for strategy in join.strategies]
    best_guess = max((line for line in guesses if line.proven), key=lambda line: (line.value, line.trials))
    others = [line for strategy in join.strategies for line in _picked_out(join, strategy)]
    if best_guess.interval(best_guess.value)[0] <= budget.pi_guess:
        others += _beyond_counting(join, plain)
    yield from sorted((line for line in others if line.value > plain.value), key=lambda line: -line.value)
    yield plain
    yield best_guess
    yield from (line for line in guesses if line.value > best_guess.value)
    yield from _in_areas(join, who)


def _picked_out(join: JoinFigures, strategy: Strategy) -> Iterator[Line]:
    """Yield the rate among the targets in reach, and among the records. Absent targets dilute it and protect nobody."""
    sizes = strategy.counts.candidates
    limit = join.knowledge.budget.pi_unique
    step, unique = best_step(sizes)
    who = who_knows(join, join.known[:step])
    how = "" if strategy is join.strategies[0] else f" ({strategy.name.lower()})"
    # A small search finds few targets by chance, so who is in reach is a matter of the stated mask.
    in_reach = int(np.count_nonzero(sizes[:, 0] + join.counts.candidates[:, 0]))
    if in_reach:
        rate = unique.sum() / in_reach
        among = " with a record nearby" if in_reach < 0.99 * len(sizes) else ""
        sentence = f"{who} picks out {in_100(rate)} people{among}{how}."
        yield Line("Picked out", rate, limit, sentence, in_reach, proven=strategy.proven)
    people = len(np.unique(strategy.records.people))
    if unique.sum() > people * join.chosen.pi_unique:
        rate = unique_both_ways(strategy, join.targets, join.known[:step], unique)
        sentence = f"{who} puts one name, and only one, to {in_100(rate)} people in the release{how}."
        yield Line("Picked out", rate, limit, sentence, people, surely=True, proven=strategy.proven)


def _beyond_counting(join: JoinFigures, plain: Line) -> Iterator[Line]:
    """Yield the stronger attacks' rates. An export has no truth, so a what-if is also held to those that need none."""
    counting = f"Counting candidates picks out {in_100(plain.value)} people"
    in_reach = max(join.counts.in_reach, 1)

    def line(attack: str, share: float, proven: bool) -> Line:
        rate = min(share * len(join.targets) / in_reach, 1)
        sentence = f"{counting}, but a stronger attack ({attack.lower()}) names {in_100(rate)}."
        if in_100(rate) == in_100(plain.value):
            sentence = plain.sentence
        return Line("Picked out", rate, plain.limit, sentence, in_reach, proven=proven)

    for result in join.stronger:
        if result.correct is not None:
            yield line(result.attack, result.correct, proven=True)
        if result.correct is None or join.release.altered:
            yield line(result.attack, result.named, proven=False)


def _guessing(join: JoinFigures, strategy: Strategy, who: str) -> Line:
    limit = join.knowledge.budget.pi_guess
    rate, tried = strategy.counts.won_by_guessing(scored=join.truth is not None and not join.release.altered)
    sentence = f"{who} guesses right among the candidates for {in_100(rate)} people."
    sentence += f" Guessing has a budget of {percent(limit)}."
    return Line("Won by guessing", rate, limit, sentence, tried, proven=strategy.proven)


def _in_areas(join: JoinFigures, who: str) -> Iterator[Line]:
    limit = join.knowledge.budget.pi_unique_area
    proven = join.best_strategy.proven
    for table in join.by_area:
        for name, targets, rate in table[["name", "targets", "pi_unique"]].to_numpy()[:WORST_AREAS]:
            sentence = f"In {name}, {who[0].lower()}{who[1:]} picks out {in_100(rate)} people."
            yield Line("Picked out in an area", rate, limit, sentence, targets, surely=True, proven=proven)


def inference_lines(join: JoinFigures) -> Measures:
    """Yield a line for each secret, the worst first. The commonest value is often no secret, so there it asks."""
    limit = join.knowledge.budget.pi_unique
    harmless = harmless_values(join)
    for secret in sorted(join.secrets, key=lambda secret: -secret.inferred):
        what = "a rare sensitive value" if secret.value is None else f"the sensitive value '{secret.value}'"
        sentence = f"{who_knows(join, join.known)} learns {what} of {in_100(secret.inferred)} people who have it."
        line = Line("Inferred", secret.inferred, limit, sentence, secret.holders, surely=True)
        if secret.value is None:
            yield line
        elif secret.value in harmless:
            yield harmless_question(secret.value).answered()
        elif secret is join.secrets[0] and line.interval(line.value)[0] > limit:
            yield harmless_question(secret.value).asked(sentence)
        else:
            flag = f"--confirm {shlex.quote(harmless_question(secret.value).key)}"
            yield replace(line, sentence=f"{sentence} If that is no secret, name it harmless ({flag}).")
