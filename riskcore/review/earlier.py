"""Releases add up: which exports in the log count against a dataset, and what they hold against it."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from riskcore.attacks.outcome import Outcome
from riskcore.core.cache import cached_property
from riskcore.core.stats import counted, listed
from riskcore.core.verdict import Objection
from riskcore.kinds import KINDS, Dataset
from riskcore.protect.noise import Mechanism
from riskcore.review import answers, extent, joint, people, plan, spending
from riskcore.review.file import Review
from riskcore.review.log import NAME, Entry
from riskcore.review.workspace import Workspace

ROUNDING = 1 + 1e-9
RECURRING = 0.2  # of the smaller release's rows. Past that, two releases are of the same rows
PUT_BACK = "Put it back where it was, or supply it (--inputs, or on the Decision page)."


def bare_entry(review: Review, workspace: Workspace, dataset: Dataset) -> Entry:
    """Return an entry for the dataset with all that is known before its files are read."""
    inputs = review.of(dataset)
    return Entry(
        review=workspace.log.review,
        dataset=dataset,
        totals=review.controls.of(dataset).is_totals,
        form=review.controls.form(dataset),
        sources=tuple(entry.sha256 for entry in inputs),
        paths=tuple(entry.name for entry in inputs),
    )


def entry_for(review: Review, workspace: Workspace, dataset: Dataset) -> Entry:
    """Return what an export of the dataset would add to the log, less its files and its verdict."""
    census = workspace.census(review, dataset)
    entry = bare_entry(review, workspace, dataset)
    if noise := _noise(review, workspace, dataset):
        entry = entry.replace(epsilon=noise.epsilon, delta=noise.delta, rho=noise.rho, rho_delta=noise.rho_delta)
    return entry.replace(
        period=extent.within_stated_days(census.period, review, dataset),
        area=census.box,
        masked=plan.is_masked(review, dataset),
        controls=plan.controls_of(review, dataset),
        layouts=[entry.layout for entry in review.of(dataset)],
        recipe=recipe(review, dataset),
    )


def recipe(review: Review, dataset: Dataset) -> str:
    """Return a digest of the dataset's files and of all that an export does to them."""
    files = [(entry.sha256, entry.layout.columns, entry.layout.timezone) for entry in review.of(dataset, "zones")]
    done = plan.controls_of(review, dataset).model_dump_json(), dataset in plan.as_exported(review).finished
    return hashlib.sha256(repr((files, done)).encode()).hexdigest()[:16]


def _noise(review: Review, workspace: Workspace, dataset: Dataset) -> Mechanism | None:
    """Return the noise of an export of the dataset, with what it would spend."""
    if not review.controls.of(dataset).is_noisy:
        return None
    return plan.first_outcome(review, workspace, dataset).release.mechanism


def missing_log(review: Review, workspace: Workspace) -> Iterator[Objection]:
    """Yield a question if the review's log is missing, and a note if the reviewer has given one up."""
    if answers.log_is_missing(review, workspace.log):
        why = (
            f"The review's log is missing, so earlier exports can't be counted. Put its {NAME} beside it, "
            "or open the two together. Otherwise the review can go on only with a new log."
        )
        yield answers.log_lost(review.log.id).asked(why)
    elif any(key.startswith(answers.LOG_LOST) for key in review.log.confirmed):
        yield answers.log_lost("").answered()


@dataclass(frozen=True, eq=False)
class Earlier:
    """The log as it bears on one dataset.

    If these very files were exported under these very settings, that export is the one that is judged, unless the
    question is whether there may be a `further` one.
    """

    review: Review
    workspace: Workspace
    dataset: Dataset
    further: bool = False

    @cached_property
    def _fresh(self) -> Entry:
        return entry_for(self.review, self.workspace, self.dataset)

    def _is_alike(self, dataset: Dataset) -> bool:
        """Return whether another dataset is of the same sort of contributors: people, or firms."""
        return KINDS[dataset].population == KINDS[self.dataset].population

    @cached_property
    def _related(self) -> list[Entry]:
        """The exports that may be of the same people, whatever the reviewer says."""
        alike = (entry for entry in self.workspace.log.entries() if entry.tells and self._is_alike(entry.dataset))
        return [entry for entry in alike if not _apart(entry, self._fresh)]

    @cached_property
    def counting(self) -> list[Entry]:
        """Those that the reviewer has not answered for, oldest first."""
        confirmed = set(self.review.log.confirmed)
        return [
            entry
            for entry in self._related
            if confirmed.isdisjoint(question.key for question in answers.about_entry(entry))
        ]

    @cached_property
    def made(self) -> Entry | None:
        """The export that is judged, if it is already in the log."""
        same = [entry for entry in self.counting if entry.files and self._has_this_recipe(entry)]
        return same[-1] if same and not self.further else None

    def _has_this_recipe(self, entry: Entry) -> bool:
        new = self._fresh
        if entry.form is not None:
            return entry.recipe == new.recipe
        known = {"review", "dataset", "totals", "sources", "epsilon"}
        return entry.model_dump(include=known) == new.model_dump(include=known)

    @property
    def spent(self) -> tuple[float, float]:
        """The ε and δ of the exports so far."""
        return spending.together(self.counting, self.review.budget.releases * self.review.budget.delta)

    def objections(self, outcome: Outcome[Any], attacking: bool) -> Iterator[Objection]:
        """Yield what the log holds against the dataset. The joint attacks are run only if `attacking`."""
        yield from missing_log(self.review, self.workspace)
        is_noisy = self.review.controls.of(self.dataset).is_noisy
        if not self.workspace.log.entries() and not is_noisy:
            return
        for entry in self._related:
            for question in answers.about_entry(entry):
                if question.key in self.review.log.confirmed:
                    yield question.answered()
        yield from self._retries()
        if self.made:
            yield Objection("note", f"These files went out under these settings in {self.made.name}.")
        exact = [entry for entry in self.counting if entry.epsilon is None and entry is not self.made]
        if is_noisy:
            yield from self._over_budget()
            if exact:
                yield Objection("note", f"The log also holds {counted(len(exact), 'export')} with no noise, outside ε.")
        elif exact and attacking:
            yield from self._against_exact(exact, outcome)

    def _retries(self) -> Iterator[Objection]:
        sources = {entry.sha256 for entry in self.review.of(self.dataset)}
        tries = [entry for entry in self.workspace.log.entries() if entry.stopped_by and sources & set(entry.sources)]
        if tries and self.further:
            causes = listed(dict.fromkeys(entry.stopped_by for entry in tries))
            text = f"This is a retry: these files were refused {counted(len(tries), 'time')} before, for the {causes}."
            yield Objection("note", text)

    def _over_budget(self) -> Iterator[Objection]:
        """Yield the ε and δ spent. The review's other private tables of the same people go out with this one."""
        budget = self.review.budget
        together = [name for name in self.review.datasets if self._is_alike(name)]
        coming = [] if self.made else [_noise(self.review, self.workspace, name) for name in together]
        most_epsilon = budget.releases * budget.epsilon
        most_delta = budget.releases * budget.delta
        epsilon, delta = spending.together([*self.counting, *filter(None, coming)], most_delta)
        lead = "The exports so far" if self.made else "With this one, the exports"
        text = f"{lead} add up to ε = {epsilon:.3g} and δ = {delta:.2g}"
        most = f"ε = {most_epsilon:g} and δ = {most_delta:g} in all"
        noisy = [entry for entry in self.counting if entry.epsilon]
        if epsilon > most_epsilon * ROUNDING or delta > most_delta * ROUNDING:
            fix = "Publish no more of these people, or sign a review with a smaller ε or more releases."
            yield Objection("fail", " ".join([f"{text}: over the budget of {most}.", fix, *_unless(noisy)]))
        elif noisy or len(together) > 1:
            yield Objection("note", f"{text}, of a budget of {most}.")

    def _against_exact(self, entries: list[Entry], outcome: Outcome[Any]) -> Iterator[Objection]:
        """Hold each earlier export to be harmless, or to stop this one, or subtract it, or attack the two together."""
        new = self._fresh
        to_subtract = []
        to_link = []
        of_the_same_rows = []
        for old in map(self._dated, reversed(entries)):
            if (old.recipe == new.recipe and not new.masked) or (self.made and old.id == self.made.id):
                continue
            if old.totals and new.totals:
                if _same_period(old, new) and _measures(old) & _measures(new):
                    to_subtract.append(old)
                if old.dataset == new.dataset and old.form == "counts" and set(old.sources) == set(new.sources):
                    of_the_same_rows.append(old)
            elif self._repeats(old):
                yield _second_time(old, new)
                return
            if self._can_be_linked(old):
                to_link.append(old)
        yield from self._subtracted(to_subtract, outcome)
        if of_the_same_rows and (attacked := joint.as_one_release(outcome, of_the_same_rows)):
            yield _in_words(attacked, of_the_same_rows)
        yield from self._together(to_link)

    def _dated(self, old: Entry) -> Entry:
        """Return the entry with its period. One of the first format has none, but its sources may be at hand."""
        if old.form or old.period or old.dataset != self.dataset:
            return old
        return old.replace(period=joint.period_of(self.review, self.workspace, old))

    def _repeats(self, old: Entry) -> bool:
        """Return whether the new release holds rows that the old one did, in a way that no joint attack covers."""
        new = self._fresh
        shares_a_file = not set(old.sources).isdisjoint(new.sources)
        both_dated = old.period is not None and new.period is not None
        if old.dataset != new.dataset:
            return shares_a_file or (both_dated and _same_period(old, new))
        if old.totals or new.totals or KINDS[new.dataset].rows_are_events:
            return _same_period(old, new)
        if old.masked and new.masked and self._can_be_linked(old) and joint.has_pseudonyms(self.review, old):
            return False
        if not shares_a_file and old.controls == new.controls and _is_grouped(new) and self._can_be_linked(old):
            return False
        if shares_a_file or not self.review.releases_linked:
            return shares_a_file
        recurring = joint.share_recurring(self.review, self.workspace, old)
        if recurring is None:  # the joint attack asks for the source, if there is one
            return not self._can_be_linked(old) and _same_period(old, new)
        return recurring > RECURRING

    def _can_be_linked(self, old: Entry) -> bool:
        """Return whether a person could be followed from the old release to the new."""
        review = self.review
        new = self._fresh
        if old.dataset != new.dataset or old.totals != new.totals or old.form not in (None, new.form):
            return False
        if not review.releases_linked or not KINDS[self.dataset].links_releases(review.controls.of(self.dataset)):
            return False
        has_identifiers = any(people.identifier(entry.layout) for entry in review.of(self.dataset))
        return not new.totals or (has_identifiers and set(old.sources) != set(new.sources))

    def _subtracted(self, entries: list[Entry], outcome: Outcome[Any]) -> Iterator[Objection]:
        tables = [self.workspace.archive.tables(entry) for entry in entries]
        if gone := [entry for entry, table in zip(entries, tables, strict=True) if table is None]:
            text = f"The table of the same period from {gone[0].name} is gone or changed, so it can't be subtracted."
            yield Objection("doubt", " ".join([text, PUT_BACK, *_unless(gone)]))
        elif entries:
            yield _in_words(joint.subtracted(outcome, [table for of_one in tables for table in of_one or ()]), entries)

    def _together(self, entries: list[Entry]) -> Iterator[Objection]:
        """Attack the release together with the latest of these, and with any of an overlapping period."""
        most = self.review.tolerances.earlier
        overlapping = [entry for entry in entries[most:] if entry.period and _same_period(entry, self._fresh)]
        chosen = [*entries[:most], *overlapping]
        if len(chosen) < len(entries):
            yield Objection("note", f"The latest {len(chosen)} of {len(entries)} earlier releases were attacked too.")
        if gone := [entry for entry in chosen if not joint.has_sources(self.review, self.workspace, entry)]:
            text = f"The source of {gone[0].name} is gone or changed, so the two can't be attacked together."
            yield Objection("doubt", " ".join([text, PUT_BACK, *_unless(gone)]))
        elif chosen and (attacked := joint.together(self.review, self.workspace, self.dataset, chosen)):
            yield _in_words(attacked, chosen)


def _apart(old: Entry, new: Entry) -> bool:
    """Return whether the two lie in areas that don't touch."""
    if not (old.area and new.area):
        return False
    old_west, old_south, old_east, old_north = old.area
    new_west, new_south, new_east, new_north = new.area
    return old_east < new_west or new_east < old_west or old_north < new_south or new_north < old_south


def _is_grouped(entry: Entry) -> bool:
    return entry.controls is not None and entry.controls.of(entry.dataset).is_grouped


def _same_period(old: Entry, new: Entry) -> bool:
    """Return whether their periods meet. Data with no dates may be of any time."""
    if not (old.period and new.period):
        return True
    return old.period[0] <= new.period[1] and new.period[0] <= old.period[1]


def _measures(entry: Entry) -> set[str]:
    """Return what the entry's tables count. Only tables of the same thing can be subtracted."""
    own = KINDS[entry.dataset].measure
    tables = entry.controls.of(entry.dataset).counts.tables if entry.controls else []
    return {"trips" if table.flows else own for table in tables} or {own}


def _second_time(old: Entry, new: Entry) -> Objection:
    if old.masked or new.masked:
        harm = "A second mask would narrow down where they are"
    else:
        harm = "The differences between the two would give people away"
    text = f"Some of these rows may already be in {old.name}. {harm}, so leave them out."
    return Objection("doubt", " ".join([text, *_unless([old])]))


def _in_words(attacked: joint.Joint, entries: Sequence[Entry]) -> Objection:
    text = f"Together with {counted(len(entries), 'earlier release')}: {attacked.reason}"
    if attacked.effect == "note":
        return Objection("note", text)
    return Objection(attacked.effect, " ".join([text, attacked.fix, *_unless(entries)]), question=attacked.question)


def _unless(entries: Sequence[Entry]) -> Iterator[str]:
    """Yield the sentence that says how to take an export out of the count."""
    if not entries:
        return
    ids = list(dict.fromkeys(entry.id for entry in entries))
    which = ids[0] if len(ids) == 1 else "ID"
    known = "" if len(ids) == 1 else f", with one of {listed(ids, 100)}"
    flags = f"--confirm {answers.OTHER_PEOPLE}={which} or {answers.DESTROYED}={which}{known}"
    how = f"({flags}, or on the Decision page)"
    yield f"If an earlier export was of other people, or destroyed unpublished, say so {how}."
