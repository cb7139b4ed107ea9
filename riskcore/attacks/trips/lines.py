"""The trips' budget lines, in words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from riskcore.attacks.trips.tally import AttemptTally, VerdictTally
from riskcore.core.settings import Budget
from riskcore.core.stats import in_100, listed, percent, spoken
from riskcore.core.verdict import Line


@dataclass(frozen=True, eq=False)
class TripLines:
    """A tally held against a budget. Its witnesses have the `known` attributes, and may have seen `both_ends`."""

    tally: VerdictTally
    budget: Budget
    known: Sequence[str]
    both_ends: bool

    def __iter__(self) -> Iterator[Line]:
        """Yield the simplest cause of a fail first, if there is one. Otherwise the headline is the highest rate."""
        plain = [end.plain for end in self.tally.ends]
        worse_end = max(plain, key=lambda attempt: attempt.pi_unique)
        for line in [self._picked_out(worse_end), *self._worst_group(plain)]:
            if line.interval(line.value)[0] > line.limit:
                yield line
        yield self._picked_out(self.tally.attempts[0])
        yield self._guessed()
        yield from self._worst_group(self.tally.attempts)
        yield self._inferred()

    def _who(self, attempt: AttemptTally) -> str:
        saw = "both ends of a trip" if self.both_ends else f"a trip {attempt.end}"
        clauses = [f"Someone who saw {saw}"]
        if attempt.knows_attributes:
            clauses.append(f"knows its {listed(map(spoken, self.known), 3)}")
        if attempt.narrowed:
            read = listed(map(spoken, self.tally.narrowing_columns), 3) or "the windows"
            clauses.append(f"works out from {read} when and where each row could have been")
        return " and ".join(clauses)

    def _picked_out(self, attempt: AttemptTally) -> Line:
        sentence = f"{self._who(attempt)} picks out {in_100(attempt.pi_unique)} trips."
        return Line("Picked out", attempt.pi_unique, self.budget.pi_unique, sentence, attempt.tried)

    def _guessed(self) -> Line:
        best = max(self.tally.attempts, key=lambda attempt: attempt.pi_guess)
        sentence = f"{self._who(best)} guesses right among the candidates for {in_100(best.pi_guess)} trips."
        sentence += f" Guessing has a budget of {percent(self.budget.pi_guess)}."
        return Line("Won by guessing", best.pi_guess, self.budget.pi_guess, sentence, best.tried)

    def _worst_group(self, attempts: Sequence[AttemptTally]) -> Iterator[Line]:
        """Yield the line of the area or time of day that is surest to be high, if any has a target."""
        with_groups = [attempt for attempt in attempts if len(attempt.by_group)]
        if not with_groups:
            return
        attempt = max(with_groups, key=lambda attempt: attempt.by_group["low"].iloc[0])
        name, targets, rate = attempt.by_group[["name", "targets", "pi_unique"]].iloc[0]
        sentence = f"{self._who(attempt)} picks out {in_100(rate)} trips in {name}"
        sentence += f", although the average is {in_100(attempt.pi_unique)}."
        limit = self.budget.pi_unique_area
        others = attempt.by_group.iloc[1:]
        also_over = others[others["low"] > limit].sort_values("targets", ascending=False)
        if len(also_over):
            sentence += f" Also over the budget: {listed(also_over['name'], 4)}."
        yield Line("Picked out in an area", min(rate, 1), limit, sentence, targets, surely=True)

    def _inferred(self) -> Line:
        end = max(self.tally.ends, key=lambda end: end.other_end_given_away.value)
        rate = end.other_end_given_away.value
        sentence = f"Someone who saw a trip {end.name} learns its other end for {in_100(rate)} trips"
        sentence += ": nearly all candidates share it."
        return Line("Inferred", rate, self.budget.pi_unique, sentence, end.plain.tried, surely=True)
