"""The join's budget lines, under the adversary's best strategy."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from riskcore.attacks.join.curve import knowledge
from riskcore.attacks.join.strategies import Strategy, unique_both_ways
from riskcore.core.stats import Array, in_100, percent
from riskcore.core.verdict import Line

if TYPE_CHECKING:
    from riskcore.attacks.join.outcome import Join


def best_step(sizes: Array) -> tuple[int, Array]:
    """The last of the steps at which most targets have one candidate, and those targets."""
    step = sizes.shape[1] - 1 - int((sizes == 1).sum(axis=0)[::-1].argmax())
    return step, sizes[:, step] == 1


def budget_lines(join: "Join") -> Iterator[Line]:
    """The headline is the highest rate found. A release that has already failed waits for no costlier attack."""
    budget, step = join.knowledge.budget, join.chosen
    who = f"{join.who.name} who knows {knowledge(step.attributes)}"
    plain = Line(
        "Picked out",
        step.pi_unique,
        budget.pi_unique,
        f"{who} picks out {in_100(step.pi_unique)} people.",
        step.targets,
    )
    if step.intervals["pi_unique"][0] > budget.pi_unique:
        yield plain
    guesses = [_guessing(join, strategy, who) for strategy in join.strategies]
    guessing = max((line for line in guesses if line.proven), key=lambda line: (line.value, line.trials))
    lines = [plain, *(line for strategy in join.strategies for line in _picked_out(join, strategy))]
    if guessing.interval(guessing.value)[0] <= budget.pi_guess:
        lines += _beyond_counting(join, plain)
    yield from sorted(
        (line for line in lines if line is plain or line.value > plain.value), key=lambda line: -line.value
    )
    yield guessing
    yield from (line for line in guesses if line.value > guessing.value)
    proven = join.best_strategy.proven
    for name, targets, rate in (
        row for table in join.by_area for row in table[["name", "targets", "pi_unique"]].to_numpy()[:3]
    ):
        sentence = f"In {name}, {who[0].lower()}{who[1:]} picks out {in_100(rate)} people."
        yield Line("Picked out in an area", rate, budget.pi_unique_area, sentence, targets, surely=True, proven=proven)


def _picked_out(join: "Join", strategy: Strategy) -> Iterator[Line]:
    """Absent targets dilute a rate and protect nobody, so it is also taken without them, and over the records."""
    sizes, limit = strategy.counts.candidates, join.knowledge.budget.pi_unique
    step, unique = best_step(sizes)
    who = f"{join.who.name} who knows {knowledge(join.known[:step])}"
    how = "" if strategy is join.strategies[0] else f" ({strategy.name.lower()})"
    # A small search finds few targets by chance, so who is in reach is a matter of the stated mask.
    in_reach = int(np.count_nonzero(sizes[:, 0] + join.counts.candidates[:, 0]))
    if in_reach:
        rate, among = unique.sum() / in_reach, " with a record nearby" if in_reach < 0.99 * len(sizes) else ""
        yield Line(
            "Picked out",
            rate,
            limit,
            f"{who} picks out {in_100(rate)} people{among}{how}.",
            in_reach,
            proven=strategy.proven,
        )
    people = len(np.unique(strategy.records.people))
    if unique.sum() > people * join.chosen.pi_unique:
        rate = unique_both_ways(strategy, join.targets, join.known[:step], unique)
        sentence = f"{who} puts one name, and only one, to {in_100(rate)} people in the release{how}."
        yield Line("Picked out", rate, limit, sentence, people, surely=True, proven=strategy.proven)


def _beyond_counting(join: "Join", plain: Line) -> Iterator[Line]:
    """An exported file has no truth, so a what-if is also held to the figures that need none."""
    counting = f"Counting candidates picks out {in_100(plain.value)} people"
    in_reach = max(int(np.count_nonzero(join.counts.candidates[:, 0])), 1)
    for found in join.stronger:
        rates = [] if found.correct is None else [(found.correct, True)]
        rates += [(found.named, False)] if found.correct is None or join.release.altered else []
        for share, proven in rates:
            rate = min(share * len(join.targets) / in_reach, 1)
            sentence = f"{counting}, but a stronger attack ({found.attack.lower()}) names {in_100(rate)}."
            sentence = plain.sentence if in_100(rate) == in_100(plain.value) else sentence
            yield Line("Picked out", rate, plain.limit, sentence, in_reach, proven=proven)


def _guessing(join: "Join", strategy: Strategy, who: str) -> Line:
    limit = join.knowledge.budget.pi_guess
    guess, tried = _guessed(join, strategy)
    sentence = f"{who} guesses right among the candidates for {in_100(guess)} people."
    sentence += f" Guessing has a budget of {percent(limit)}."
    return Line("Won by guessing", guess, limit, sentence, tried, proven=strategy.proven)


def _guessed(join: "Join", strategy: Strategy) -> tuple[float, int]:
    """What guessing wins, and among how many targets. With no truth, a target with a candidate is taken to be in."""
    sizes, own = strategy.counts.candidates[:, -1], strategy.counts.own[:, -1]
    odds, in_reach = 1 / sizes[sizes > 0], int(np.count_nonzero(strategy.counts.candidates[:, 0]))
    if not len(odds):
        return 0, len(sizes)
    if join.truth is None or join.release.altered:
        return float(odds.mean()), len(odds)
    return float(odds[own[sizes > 0]].sum() / in_reach), in_reach
