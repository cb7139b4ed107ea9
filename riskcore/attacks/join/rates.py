"""The join's answers to the four questions: a rate for each way in which its adversary can try."""

import shlex
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from riskcore.attacks import worst_off
from riskcore.attacks.details import is_detail
from riskcore.attacks.join import gaps, stronger
from riskcore.attacks.join.candidates import Candidates, best_step
from riskcore.attacks.join.figures import JoinFigures
from riskcore.attacks.join.inference import harmless_values
from riskcore.attacks.join.strategies import Strategy, unique_both_ways
from riskcore.attacks.join.wording import counted_as, who_knows
from riskcore.attacks.questions import harmless_question
from riskcore.attacks.risk import Rate
from riskcore.core.stats import Array, in_100, share


def rates(join: JoinFigures) -> Iterator[Rate]:
    """Yield every rate, the cheapest first."""
    return (replace(rate, unit=counted_as(join)) for rate in _rates(join))


def _rates(join: JoinFigures) -> Iterator[Rate]:
    step = join.chosen
    yield Rate("picked_out", step.pi_unique, step.targets, who_knows(join, step.attributes))
    for strategy in join.strategies:
        yield from _picked_out(join, strategy)
    for strategy in join.strategies:
        yield replace(_guessed_at_random(join, strategy.counts), proven=strategy.proven)
    yield from _among_sound_targets(join)
    for attack, counts in join.recounts.items():
        yield from _named(join, attack, counts.candidates[:, -1] == 1, counts.own[:, -1])
        yield replace(_guessed_at_random(join, counts), about=f"({attack.lower()})")
    yield from _named(join, stronger.BEST_GUESS, join.guesses.named, join.guesses.right)
    yield from _best_guess(join)
    yield from _worst_off(join)
    yield from _inferred(join)


def _is_scored(join: JoinFigures) -> bool:
    """Return whether the truth decides. An export has none, so a what-if is held to the figures that need none."""
    return join.truth is not None and not join.release.altered


def _picked_out(join: JoinFigures, strategy: Strategy) -> Iterator[Rate]:
    """Yield the rate among the targets in reach, and among the records. Absent targets dilute it and protect nobody."""
    sizes = strategy.counts.candidates
    step, unique = best_step(sizes)
    who = who_knows(join, join.known[:step])
    how = "" if strategy is join.strategies[0] else f" ({strategy.name.lower()})"
    # A small search finds few targets by chance, so who is in reach is a matter of the stated mask.
    in_reach = int(np.count_nonzero(sizes[:, 0] + join.counts.candidates[:, 0]))
    if in_reach:
        among = "with a record nearby" if in_reach < 0.99 * len(sizes) else ""
        about = f"{among}{how}".strip()
        yield Rate("picked_out", float(unique.sum() / in_reach), in_reach, who, about=about, proven=strategy.proven)
    people = len(np.unique(strategy.records.people))
    if unique.sum() > people * join.chosen.pi_unique:
        both_ways = unique_both_ways(strategy, join.targets, join.known[:step], unique)
        about = f"in the release, each under one name only{how}"
        yield Rate("picked_out", both_ways, people, who, about=about, proven=strategy.proven, surely=True)


def _guessed_at_random(join: JoinFigures, counts: Candidates) -> Rate:
    value, tried = counts.won_by_guessing(_is_scored(join))
    about = ""
    if tried <= 0.99 * len(join.targets):
        about = "in the release" if _is_scored(join) else "who have a candidate"
    return Rate("guessed", value, tried, who_knows(join, join.known), about=about)


def _among_sound_targets(join: JoinFigures) -> Iterator[Rate]:
    """Yield the rates among the targets whose rows are filled in and spelt as the release is.

    Another adversary's table has no such gaps, so they protect nobody.
    """
    sound = gaps.sound_targets(join)
    strategy = join.best_strategy
    rows = np.flatnonzero(sound & (strategy.counts.candidates[:, 0] + join.counts.candidates[:, 0] > 0))
    if sound.mean() > 0.99 or not len(rows):
        return
    step, unique = best_step(strategy.counts.candidates[rows])
    like = Rate("picked_out", 0, len(rows), who_knows(join, join.known[:step]), about="whose row is complete")
    yield replace(like, value=float(unique.mean()), proven=strategy.proven)
    for hits, weight in _scorings(join):
        if tried := round(weight[rows].sum()):
            guessed = min(share(hits[rows].sum(), weight[rows].sum()), 1)
            yield replace(like, key="guessed", value=guessed, trials=tried, who=who_knows(join, join.known))


def _named(join: JoinFigures, attack: str, named: Array, right: Array) -> Iterator[Rate]:
    """Yield how many an attack names rightly and, unless the truth decides, how many it names at all."""
    in_reach = max(join.counts.in_reach, 1)
    rate = Rate("picked_out", 0, in_reach, who_knows(join, join.known), about=f"({attack.lower()})")
    if join.truth is not None:
        yield replace(rate, value=min(float(named @ right.astype(float)) / in_reach, 1))
    if not _is_scored(join):
        yield replace(rate, value=min(float(named.sum()) / in_reach, 1), proven=False)


def _best_guess(join: JoinFigures) -> Iterator[Rate]:
    """Yield how often the best guess is right for those in the release: by the truth, and by its own confidence."""
    who = who_knows(join, join.known)
    for hits, weight in _scorings(join):
        if weight.any():
            base = "in the release " if weight.sum() < 0.99 * len(join.targets) else ""
            about = f"{base}({stronger.BEST_GUESS.lower()})"
            yield Rate(
                "guessed", min(share(hits.sum(), weight.sum()), 1), max(round(weight.sum()), 1), who, about=about
            )


def _scorings(join: JoinFigures) -> Iterator[tuple[Array, Array]]:
    """Yield each target's chance of a right guess and of being in the release, in each way that can be told."""
    if join.present is not None:
        yield join.guesses.right, join.present.astype(float)
    if not _is_scored(join):
        yield join.guesses.confidence, join.guesses.presence


def _worst_off(join: JoinFigures) -> Iterator[Rate]:
    """Yield the worst groups, for picking out and for guessing."""
    strategy = join.best_strategy
    sizes = strategy.counts.candidates
    named = join.guesses.named * join.guesses.right if _is_scored(join) else join.guesses.named
    picked = np.maximum(best_step(sizes)[1], named)
    for counts in join.recounts.values():
        picked = np.maximum(picked, (counts.candidates[:, -1] == 1) & (counts.own[:, -1] | (join.truth is None)))
    in_reach = (sizes[:, 0] > 0) | (picked > 0)
    like = Rate("worst_group", 0, 0, who_knows(join, join.known), proven=strategy.proven)
    yield from _worst_groups(join, picked.astype(float), in_reach.astype(float), like)
    for hits, weight in _scorings(join):
        yield from _worst_groups(join, hits, weight, replace(like, key="worst_group_guessed", proven=True))


def _worst_groups(join: JoinFigures, hits: Array, weight: Array, like: Rate) -> Iterator[Rate]:
    tables = [worst_off.by_group(join.groupings, [hits], weight)]
    for heading, column in join.published_values.items():
        tables.append(worst_off.pooled(heading, worst_off.by_value(column, [hits], weight)))
    return worst_off.worst(pd.concat(tables), [like])


def _inferred(join: JoinFigures) -> Iterator[Rate]:
    """Yield a rate for each secret, the worst first. The commonest value is often no secret, so there it asks."""
    harmless = harmless_values(join)
    for secret in sorted(join.secrets, key=lambda secret: -secret.inferred):
        if secret.value in harmless:
            continue
        what = f"the sensitive value '{secret.value}'"
        if secret.value is None:
            what = "a rare sensitive value"
        elif is_detail(secret.value):
            what = "one sensitive value"
        neighbours = in_100(share(secret.if_held_out, secret.holders))
        rate = Rate(
            "inferred",
            secret.inferred,
            secret.holders,
            who_knows(join, join.known),
            about="who have it",
            secret=f"{what} of",
            remark=f"Were they left out, their neighbours would give it away for {neighbours}.",
            quotes_words=" " in (secret.value or ""),
        )
        if secret.value is None or is_detail(secret.value):
            yield rate
        elif secret is join.secrets[0]:
            yield replace(rate, unless=harmless_question(secret.value))
        elif secret.inferred > join.knowledge.budget.pi_unique:
            flag = f"--confirm {shlex.quote(harmless_question(secret.value).key)}"
            ways_on = f"Publish private counts or, if it may be learnt, name it harmless ({flag})."
            yield replace(rate, remark=f"{rate.remark} {ways_on}")
        else:
            yield rate
