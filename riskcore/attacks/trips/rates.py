"""The trips' answers to the four questions: a rate for each way in which a witness can try."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from riskcore.attacks import worst_off
from riskcore.attacks.assignment import Guesses
from riskcore.attacks.risk import Key, Rate
from riskcore.attacks.trips.attack import TripAttack
from riskcore.attacks.trips.tally import AttemptTally, TripTallies
from riskcore.attacks.trips.witness import Attempt
from riskcore.core.areas import ENOUGH
from riskcore.core.stats import Array, in_100, listed, share, spoken

BEST_GUESS = "(giving each row to one trip)"


@dataclass(frozen=True, eq=False)
class TripRates:
    """The rates of these `tallies`. The `attack` has what only trips in memory can tell."""

    tallies: TripTallies
    attack: TripAttack

    def __iter__(self) -> Iterator[Rate]:
        """Yield every rate, with the simplest cause of a fail first and the costliest last."""
        tally = self.tallies.verdict
        plain = sorted((end.plain for end in tally.ends), key=lambda attempt: -attempt.pi_unique)
        yield self._rate("picked_out", plain[0], plain[0].pi_unique)
        yield from self._worst_area(plain)
        yield self._rate("picked_out", tally.attempts[0], tally.attempts[0].pi_unique)
        best = max(tally.attempts, key=lambda attempt: attempt.pi_guess)
        yield self._rate("guessed", best, best.pi_guess)
        yield from self._worst_off()
        yield from self._inferred()
        for attempt, guesses in self.attack.best_guesses:
            yield from self._best_guess(attempt, guesses)

    def _rate(self, key: Key, attempt: AttemptTally, value: float = 0) -> Rate:
        saw = "both ends of a trip" if self.attack.both_ends else f"a trip {attempt.end}"
        clauses = [f"Someone who saw {saw}"]
        if attempt.knows_attributes:
            clauses.append(f"knows its {listed(map(spoken, self.attack.known), 3)}")
        if attempt.narrowed:
            read = listed(map(spoken, self.tallies.verdict.narrowing_columns), 3) or "the windows"
            clauses.append(f"works out from {read} when and where each row could have been")
        remark = f"The average is {in_100(attempt.pi_unique)}." if key == "worst_group" else ""
        return Rate(key, value, attempt.tried, " and ".join(clauses), "trips", remark=remark)

    def _worst_area(self, attempts: list[AttemptTally]) -> Iterator[Rate]:
        """Yield the area or time of day that is surest to be high, and name any others that are over the budget."""
        with_groups = [attempt for attempt in attempts if len(attempt.by_group)]
        if not with_groups:
            return
        attempt = max(with_groups, key=lambda attempt: attempt.by_group["low"].iloc[0])
        name, targets, value = attempt.by_group[["name", "targets", "pi_unique"]].iloc[0]
        rate = self._rate("worst_group", attempt, min(value, 1))
        best = self.tallies.verdict.attempts[0]
        if best.pi_unique > max(2 * attempt.pi_unique, self.attack.knowledge.budget.pi_unique):
            more = f", or {in_100(best.pi_unique)} for one who uses the other columns too."
            rate = replace(rate, remark=rate.remark.removesuffix(".") + more)
        others = attempt.by_group.iloc[1:]
        also_over = others[others["low"] > self.attack.knowledge.budget.pi_unique_area]
        if len(also_over):
            names = listed(also_over.sort_values("targets", ascending=False)["name"], 2)
            rate = replace(rate, remark=f"{rate.remark} Also over the budget: {names}.")
        yield replace(rate, trials=int(targets), about=f"in {name}", answers=bool(targets >= ENOUGH))

    def _worst_off(self) -> Iterator[Rate]:
        for end, groups in zip(self.tallies.verdict.ends, self.tallies.groups, strict=True):
            table = groups.pooled()
            attempts = len(end.attempts)
            picking_out = table.drop(columns=range(attempts, 2 * attempts))
            guessing = table.drop(columns=range(attempts))
            yield from worst_off.worst(picking_out, [self._rate("worst_group", way) for way in end.attempts])
            yield from worst_off.worst(guessing, [self._rate("worst_group_guessed", way) for way in end.attempts])

    def _inferred(self) -> Iterator[Rate]:
        attempts = [attempt for end in self.tallies.verdict.ends for attempt in end.attempts]
        best = max(attempts, key=lambda attempt: attempt.other_end_given_away.value)
        rate = self._rate("inferred", best, best.other_end_given_away.value)
        if self.attack.both_ends:
            rate = replace(rate, who=f"Someone who saw a trip {best.end}")
        yield replace(rate, secret="the other end of")
        most_days = self.attack.knowledge.facts.sightings
        for days, learnt in self.attack.sightings.items() if most_days > 1 else ():
            if days <= most_days:
                who = f"A neighbour who saw a rider leave on {days} days"
                yield Rate("inferred", learnt.value, int(learnt.whole), who, "riders", secret="the destination of")

    def _best_guess(self, attempt: Attempt, guesses: Guesses) -> Iterator[Rate]:
        """Yield how often the best guess is right: by the truth where there is one, and by its own confidence."""
        witness = attempt.witness
        order = witness.index.order
        in_reach = witness.attempts[0].sizes > 0
        scorings: list[tuple[Array, Array]] = [(guesses.confidence[order], guesses.presence[order])]
        if witness.lineup.own is not None:
            scorings.append((guesses.right[order], (witness.lineup.own[order] >= 0) & in_reach))
        for right, present in scorings:
            hits = right * witness.weights
            weight = present * witness.weights
            value = min(share(hits.sum(), weight.sum()), 1)
            yield replace(self._rate("guessed", attempt.tally, value), about=BEST_GUESS)
            groups = witness.groups(self.attack.attributes, [hits], weight).pooled()
            yield from worst_off.worst(groups, [self._rate("worst_group_guessed", attempt.tally)])

        named = guesses.named[order] * witness.weights
        rate = self._rate("picked_out", attempt.tally, share(named.sum(), witness.in_reach))
        yield replace(rate, about=BEST_GUESS, proven=False)
        if witness.lineup.own is not None:
            yield replace(rate, value=share(named @ guesses.right[order], witness.in_reach), about=BEST_GUESS)
        picked_out = witness.weights * (guesses.named[order] | (attempt.sizes == 1))
        groups = witness.groups(self.attack.attributes, [picked_out], witness.weights * in_reach).pooled()
        yield from worst_off.worst(groups, [self._rate("worst_group", attempt.tally)])
