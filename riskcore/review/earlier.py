"""Releases add up: which exports in the log count against a dataset, and what they hold against it."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from riskcore.attacks.outcome import Outcome
from riskcore.core.cache import cached_property
from riskcore.core.stats import counted, listed
from riskcore.core.verdict import Objection
from riskcore.kinds import KINDS, Dataset
from riskcore.review import answers, extent, joint, plan
from riskcore.review.file import Review
from riskcore.review.log import NAME, Entry
from riskcore.review.workspace import Workspace, identifier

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
    epsilon, delta = _noise(review, workspace, dataset)
    return bare_entry(review, workspace, dataset).replace(
        epsilon=epsilon,
        delta=delta,
        period=extent.within_stated_days(census.period, review, dataset),
        area=census.box,
        masked=plan.is_masked(review, dataset),
        controls=plan.controls_of(review, dataset),
        layouts=[entry.layout for entry in review.of(dataset)],
        recipe=recipe(review, dataset),
    )


def recipe(review: Review, dataset: Dataset) -> str:
    """Return a digest of the dataset's files and of all that an export does to them."""
    files = [(one.sha256, one.layout.columns, one.layout.timezone) for one in review.of(dataset, "zones")]
    done = plan.controls_of(review, dataset).model_dump_json(), dataset in plan.as_exported(review).finished
    return hashlib.sha256(repr((files, done)).encode()).hexdigest()[:16]


def _noise(review: Review, workspace: Workspace, dataset: Dataset) -> tuple[float | None, float]:
    if not review.controls.of(dataset).is_noisy:
        return None, 0
    outcome = workspace.outcome(review, plan.attacks_on(review, dataset)[0], dataset=dataset)
    mechanism = outcome.release.summed.mechanism
    return mechanism.epsilon, mechanism.delta


def missing_log(review: Review, workspace: Workspace) -> Iterator[Objection]:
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
        return [one for one in self._related if confirmed.isdisjoint(its.key for its in answers.about_entry(one))]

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
        return math.fsum(one.epsilon or 0 for one in self.counting), math.fsum(one.delta for one in self.counting)

    def objections(self, outcome: Outcome[Any], attacking: bool) -> Iterator[Objection]:
        """Yield what the log holds against the dataset. The joint attacks are run only if `attacking`."""
        yield from missing_log(self.review, self.workspace)
        if not self.workspace.log.entries() and not self.review.controls.of(self.dataset).is_noisy:
            return
        for entry in self._related:
            yield from (one.answered() for one in answers.about_entry(entry) if one.key in self.review.log.confirmed)
        yield from self._retries()
        if self.made:
            yield Objection("note", f"These files went out under these settings in {self.made.name}.")
        exact = [one for one in self.counting if one.epsilon is None and one is not self.made]
        if self.review.controls.of(self.dataset).is_noisy:
            yield from self._over_budget()
            if exact:
                yield Objection("note", f"The log also holds {counted(len(exact), 'export')} with no noise, outside ε.")
        elif exact and attacking:
            yield from self._against_exact(exact, outcome)

    def _retries(self) -> Iterator[Objection]:
        sources = {entry.sha256 for entry in self.review.of(self.dataset)}
        tries = [one for one in self.workspace.log.entries() if one.stopped_by and sources.intersection(one.sources)]
        if tries and self.further:
            causes = listed(dict.fromkeys(one.stopped_by for one in tries))
            text = f"This is a retry: these files were refused {counted(len(tries), 'time')} before, for the {causes}."
            yield Objection("note", text)

    def _over_budget(self) -> Iterator[Objection]:
        """The review's other private tables of the same people are taken to go out with this one."""
        review, budget = self.review, self.review.budget
        together = [name for name in review.datasets if self._is_alike(name)]
        coming = [] if self.made else [_noise(review, self.workspace, name) for name in together]
        epsilon = self.spent[0] + math.fsum(its or 0 for its, _ in coming)
        delta = self.spent[1] + math.fsum(its for _, its in coming)
        most_epsilon, most_delta = budget.releases * budget.epsilon, budget.releases * budget.delta
        lead = "The exports so far" if self.made else "With this one, the exports"
        text = f"{lead} add up to ε = {epsilon:g} and δ = {delta:.2g}"
        most = f"ε = {most_epsilon:g} and δ = {most_delta:g} in all"
        noisy = [entry for entry in self.counting if entry.epsilon]
        if epsilon > most_epsilon * ROUNDING or delta > most_delta * ROUNDING:
            fix = "Publish no more of these people, or sign a review with a smaller ε or more releases."
            yield Objection("fail", " ".join([f"{text}: over the budget of {most}.", fix, *_unless(noisy)]))
        elif noisy or len(together) > 1:
            yield Objection("note", f"{text}, of a budget of {most}.")

    def _against_exact(self, entries: list[Entry], outcome: Outcome[Any]) -> Iterator[Objection]:
        """Each earlier export is harmless, or stops this one, or is subtracted from it or attacked with it."""
        new, tables, alike = self._fresh, list[Entry](), list[Entry]()
        for old in (self._dated(entry) for entry in reversed(entries)):
            if (old.recipe == new.recipe and not new.masked) or (self.made and old.id == self.made.id):
                continue
            if old.totals and new.totals:
                if KINDS[old.dataset].measure == KINDS[new.dataset].measure and _same_period(old, new):
                    tables.append(old)
            elif self._repeats(old):
                yield _second_time(old, new)
                return
            if self._can_be_linked(old):
                alike.append(old)
        yield from self._subtracted(tables, outcome)
        yield from self._together(alike)

    def _dated(self, old: Entry) -> Entry:
        """An export of the first format has no period, which its sources give if they are at hand."""
        if old.form or old.period or old.dataset != self.dataset:
            return old
        source = joint.source_of(self.review, self.workspace, old)
        return old.replace(period=extent.census(source).period) if source else old

    def _repeats(self, old: Entry) -> bool:
        """Whether the new release holds rows that the old one did, in a way that no joint attack covers."""
        new = self._fresh
        shares_a_file = not set(old.sources).isdisjoint(new.sources)
        both_dated = bool(old.period and new.period)
        if old.dataset != new.dataset:
            return shares_a_file or (both_dated and _same_period(old, new))
        if old.totals or new.totals or KINDS[new.dataset].rows_are_events:
            return _same_period(old, new)
        if old.masked and new.masked and self._can_be_linked(old) and joint.has_pseudonyms(self.review, old):
            return False
        if shares_a_file or not self.review.releases_linked:
            return shares_a_file
        source = joint.source_of(self.review, self.workspace, old)
        if source is None:  # the joint attack asks for it, if there is one
            return not self._can_be_linked(old) and _same_period(old, new)
        return joint.share_recurring(source, self.workspace.source(self.review, self.dataset)) > RECURRING

    def _can_be_linked(self, old: Entry) -> bool:
        """Whether a person could be followed from the old release to the new."""
        review, new = self.review, self._fresh
        if (old.dataset, old.totals, old.form or new.form) != (new.dataset, new.totals, new.form):
            return False
        if not review.releases_linked or not KINDS[self.dataset].links_releases(review.controls.of(self.dataset)):
            return False
        named = any(identifier(entry.layout) for entry in review.of(self.dataset))
        return not new.totals or (named and set(old.sources) != set(new.sources))

    def _subtracted(self, entries: list[Entry], outcome: Outcome[Any]) -> Iterator[Objection]:
        tables = [self.workspace.archive.table(entry) for entry in entries]
        if gone := [entry for entry, table in zip(entries, tables, strict=True) if table is None]:
            text = f"The table of the same period from {gone[0].name} is gone or changed, so it can't be subtracted."
            yield Objection("doubt", " ".join([text, PUT_BACK, *_unless(gone)]))
        elif entries:
            yield _said(joint.subtracted(outcome, list(filter(None, tables))), entries)

    def _together(self, entries: list[Entry]) -> Iterator[Objection]:
        """The latest are attacked, and any of an overlapping period."""
        most = self.review.tolerances.earlier
        overlapping = [one for one in entries[most:] if one.period and _same_period(one, self._fresh)]
        chosen = [*entries[:most], *overlapping]
        if len(chosen) < len(entries):
            yield Objection("note", f"The latest {len(chosen)} of {len(entries)} earlier releases were attacked too.")
        if gone := [entry for entry in chosen if not self.workspace.has_sources(self.review, entry)]:
            text = f"The source of {gone[0].name} is gone or changed, so the two can't be attacked together."
            yield Objection("doubt", " ".join([text, PUT_BACK, *_unless(gone)]))
        elif chosen and (found := joint.together(self.review, self.workspace, self.dataset, chosen)):
            yield _said(found, chosen)


def _apart(one: Entry, other: Entry) -> bool:
    """Whether the two lie in areas that don't touch."""
    if not (one.area and other.area):
        return False
    (west, south, east, north), (its_west, its_south, its_east, its_north) = one.area, other.area
    return east < its_west or its_east < west or north < its_south or its_north < south


def _same_period(one: Entry, other: Entry) -> bool:
    """Whether their periods meet. Data with no dates may be of any time."""
    if not (one.period and other.period):
        return True
    return one.period[0] <= other.period[1] and other.period[0] <= one.period[1]


def _second_time(old: Entry, new: Entry) -> Objection:
    if old.masked or new.masked:
        harm = "A second mask would narrow down where they are"
    else:
        harm = "The differences between the two would give people away"
    text = f"Some of these rows may already be in {old.name}. {harm}, so leave them out."
    return Objection("doubt", " ".join([text, *_unless([old])]))


def _said(found: joint.Joint, entries: Sequence[Entry]) -> Objection:
    text = f"Together with {counted(len(entries), 'earlier release')}: {found.reason}"
    if found.effect == "note":
        return Objection("note", text)
    return Objection(found.effect, " ".join([text, found.fix, *_unless(entries)]), question=found.question)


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
