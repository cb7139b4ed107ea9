"""The two tables of a join as its adversary compares them, and the counting of candidates between them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np
import pandas as pd

from riskcore.attacks.assignment import Guesses
from riskcore.attacks.join import strategies
from riskcore.attacks.join.candidates import Candidates, Matcher, best_per_target, encode
from riskcore.attacks.join.grouped import at_groups
from riskcore.attacks.join.guessing import BestGuess, Guesser
from riskcore.attacks.join.targets import Compared, RawTargets, StatedMask, compared, raw_targets, usual_knowledge
from riskcore.attacks.outcome import Outcome
from riskcore.core.cache import cached_property
from riskcore.core.settings import Adversary, Blur
from riskcore.core.stats import Array, class_ids
from riskcore.io.roles import find_column, match_column
from riskcore.kinds.points.adaptive import Density, density
from riskcore.kinds.points.release import PointRelease
from riskcore.kinds.points.table import Points


class JoinTables(Outcome[PointRelease]):
    """What a join starts from: the published records, the adversary's targets, and what it knows of them."""

    @property
    def who(self) -> Adversary:
        return self.knowledge.adversary

    @cached_property
    def assumed(self) -> Blur:
        """The mask as the adversary believes it to be."""
        if self.who.assumed_radius_m is None:
            return self.release.blur
        return self.release.blur.replace(radius_m=self.who.assumed_radius_m)

    @property
    def knows_the_radius(self) -> bool:
        return self.assumed == self.release.blur

    @property
    def targets_are_uploaded(self) -> bool:
        return self.knowledge.side_table("targets") is not None

    @cached_property
    def raw(self) -> RawTargets:
        """The targets before they are made as coarse as the release."""
        # These two settings don't bear on the table, so changing one does not draw it again.
        adversary = self.who.replace(knows=None, assumed_radius_m=None)
        stated = StatedMask(self.release.blur, self.release.adaptive) if self.source.finished else None
        return raw_targets(self.source, replace(self.knowledge, adversary=adversary), stated)

    @property
    def truth(self) -> Array | None:
        """Each target's identity, or -1. It only scores the attack."""
        return self.raw.truth

    @cached_property
    def compared(self) -> Compared:
        """All of the source's records and the targets, with their values written alike."""
        controls = self.release.controls
        rules = controls.replace(k=1, blur=Blur())
        copied = not self.knowledge.side_tables
        return compared(self.source, self.release.generalised, self.raw.table, rules, controls.blur.window_min, copied)

    @cached_property
    def rule(self) -> Density | None:
        """The adaptive mask's rule, which the adversary knows. With no source at hand, the file shows the density."""
        if not self.release.adaptive or not self.assumed.radius_m:
            return None
        return density(self.knowledge.origin or self.source, self.assumed.radius_m)

    @cached_property
    def targets(self) -> Points:
        if self._in_groups:
            return self._in_groups[1]
        targets = self.compared.targets
        return replace(targets, stretch=self.rule.stretch(targets.positions)) if self.rule else targets

    @cached_property
    def records(self) -> Points:
        """The published records, with their identities as `ids`."""
        return self._in_groups[0] if self._in_groups else self._published

    @cached_property
    def _in_groups(self) -> tuple[Points, Points] | None:
        """The records and the targets at their groups' places, if the release has groups."""
        records = self._published
        if records.spread_m is None or not len(records):
            return None
        blanks = self.release.table.attributes.isna()
        records = replace(records, attributes=records.attributes.mask(blanks))
        true = None if self.source.finished else self.compared.records
        linked = records.people
        roles = self.release.published_columns(self.source.parts[0]).values()
        has_more = len(self.known) < sum(role in ("attribute", "sensitive", "publish") for role in roles)
        if true is not None and len(self.source.parts) > 1 and not self.source.linked and has_more:
            # The values that a group doesn't share follow a record from one release to the next.
            linked = class_ids(
                true.positions.x, true.positions.y, *(encode(true, true, name)[0] for name in self.known)
            )
        return at_groups(records, self.compared.targets, self.known, true, self.truth, linked)

    @cached_property
    def _published(self) -> Points:
        identity = self.raw.record_identity
        rows = self.release.rows
        ids = pd.Categorical.from_codes(identity[rows], pd.RangeIndex(identity.max() + 1))
        attributes = self.compared.records.attributes.iloc[rows].reset_index(drop=True)
        records = replace(self.release.table, ids=ids, attributes=attributes)
        return strategies.without_repeats(records, self.release.blur) if self.source.finished else records

    @cached_property
    def present(self) -> Array | None:
        """Whether each target is in the release, where the truth is known."""
        if self.truth is None:
            return None
        return (self.truth >= 0) & np.isin(self.truth, self.raw.record_identity[self.release.rows])

    @cached_property
    def known(self) -> list[str]:
        """The attributes that the adversary knows, in order. One that is withheld for now is passed over."""
        table = self.source.table
        names = usual_knowledge(table, self.who.preset)
        if self.who.knows is not None:
            headings = [name for part in self.source.parts for name in part.cells.columns]
            named = (find_column(name, headings, table.intake.name) for name in self.who.knows)
            names = list(filter(None, (match_column(name, table.attributes.columns) for name in named)))
        return list(filter(self._can_be_compared, dict.fromkeys(names)))

    def _can_be_compared(self, name: str) -> bool:
        rule = self.release.coarsening(name)
        return name in self.raw.table.attributes and not (rule and not rule.size)

    @cached_property
    def attributes(self) -> list[str]:
        """All the attributes that both tables have, with the adversary's first."""
        shared = list(filter(self._can_be_compared, self.source.table.attributes.columns))
        return list(dict.fromkeys(self.known + shared))

    def each_file(self, records: Points) -> list[Points]:
        """Return the records of each of the release's files."""
        files = len(self.source.parts)
        if files == 1:
            return [records]
        return [records.take(self.release.rows_of(number)) for number in range(files)]

    def count(
        self,
        attributes: Sequence[str],
        records: Points | None = None,
        targets: Points | None = None,
        reach_m: float | None = None,
    ) -> Candidates:
        """Return each target's candidates. Of several files that nothing links, each target's best one counts."""
        return best_per_target(self.counts_by_file(attributes, records, targets, reach_m))

    def counts_by_file(
        self,
        attributes: Sequence[str],
        records: Points | None = None,
        targets: Points | None = None,
        reach_m: float | None = None,
    ) -> list[Candidates]:
        """Return each file's candidates. Files that pseudonyms link are intersected, and count as one."""
        records = self.records if records is None else records
        targets = targets or self.targets
        reach_m = self.assumed.reach_m if reach_m is None else reach_m
        if self.source.linked:
            file_of_record = self.source.part_of[self.release.rows]
            return [Matcher(records, targets, attributes, reach_m).count(self.truth, file_of_record)]
        return [Matcher(file, targets, attributes, reach_m).count(self.truth) for file in self.each_file(records)]

    @cached_property
    def counts(self) -> Candidates:
        """The plain count, with a step for each of the `attributes`."""
        return self.count(self.attributes)

    @cached_property
    def best_guesses(self) -> list[BestGuess]:
        """The best guess in each file that has records. Files that pseudonyms link count as one."""
        guesser = Guesser(self.targets, self.known, self.assumed, self.rule, self.truth)
        if not len(self.records):
            return []
        if len(self.source.parts) == 1 or self.source.linked:
            sizes = self.counts.candidates[:, len(self.known)]
            return [guesser.best_guess(self.records, sizes, self.source.part_of[self.release.rows])]
        in_each = []
        for number, counts in enumerate(self.counts_by_file(self.known)):
            rows = self.release.rows_of(number)
            if len(rows):
                guess = guesser.best_guess(self.records.take(rows), counts.candidates[:, -1])
                in_each.append(replace(guess, record=rows[guess.record]))
        return in_each

    @cached_property
    def guesses(self) -> Guesses:
        """Each target's best guess, in whichever file the adversary is surest."""
        nothing = Guesses(*np.zeros((3, len(self.targets))))
        return reduce(Guesses.or_surer, (best.guesses for best in self.best_guesses), nothing)
