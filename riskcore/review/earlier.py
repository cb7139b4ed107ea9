"""Releases add up: what a new one gives away together with those in the log."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from riskcore.attacks import gate
from riskcore.attacks.outcome import Outcome
from riskcore.attacks.suppliers.across import lines_across
from riskcore.attacks.suppliers.outcome import Suppliers
from riskcore.inputs import values
from riskcore.inputs.files import read_bytes, sha256
from riskcore.inputs.roles import Layout
from riskcore.inputs.source import File, Input, Part
from riskcore.review.assessment import attacks_on
from riskcore.review.export import as_exported, masked
from riskcore.review.file import Review
from riskcore.review.log import Entry
from riskcore.review.saved import seen_from
from riskcore.review.workspace import Workspace
from riskcore.settings import Dataset
from riskcore.stats import counted, listed
from riskcore.verdict import EFFECT_OF, Finding, Objection, judge


def unfinished(out: Path, entry: Entry) -> Path:
    """Where a release waits until it is in the log. While this folder is there, it was never published."""
    return out.with_name(f".{out.name}.unfinished-{entry.id}")


@dataclass(frozen=True, eq=False)
class Earlier:
    """What the `log` holds against the `new` entry of the signed `review`. The first of the `folders` is its own."""

    review: Review
    log: Sequence[Entry]
    new: Entry
    folders: Sequence[Path]

    @property
    def _own(self) -> list[Entry]:
        return [one for one in self.log if one.overlaps(self.new) and one.dataset == self.new.dataset]

    @property
    def releases(self) -> list[Entry]:
        """Those that passed and have no noise, the latest first. Noise is accounted for by ε."""
        passed = (one for one in reversed(self._own) if one.files and one.verdict == "pass" and one.epsilon is None)
        return [one for one in passed if not (one.folder and unfinished(self.folders[0] / one.folder, one).exists())]

    @property
    def _at_the_same_time(self) -> list[Entry]:
        def meets(one: Entry) -> bool:
            if one.period and self.new.period:
                return one.period[0] <= self.new.period[1] and self.new.period[0] <= one.period[1]
            return True

        return [one for one in self.releases if one.folder and meets(one)]

    def _find(self, name: str, wanted: str) -> Path | None:
        paths = [self.folders[0] / name, *(folder / Path(name).name for folder in self.folders)]
        return next((path for path in paths if path.is_file() and sha256(path) == wanted), None)

    def notes(self) -> Iterator[Objection]:
        """What needs only the log."""
        tries = [one for one in self._own if one.stopped_by and not set(one.sources).isdisjoint(self.new.sources)]
        if tries:
            causes = listed(dict.fromkeys(one.stopped_by for one in tries))
            text = f"This is a retry: these files were refused {counted(len(tries), 'time')} before, for the {causes}."
            yield Objection("note", text)
        form = self.review.controls.form(self.new.dataset)
        for one in [one for one in self._at_the_same_time if form == "trips" and not one.totals][:1]:
            text = f"Trips of the same period were released to {one.folder} on {one.date}."
            if masked(self.review, self.new.dataset):
                yield Objection("doubt", f"{text} A second mask would narrow them down. Leave that period out.")
            else:
                yield Objection("note", f"{text} Publish only one of the two.")

    def public_counts(self, workspace: Workspace) -> Iterator[Input | Objection]:
        """Exact tables of the same period, put in the workspace to be subtracted from the new one."""
        for one in (one for one in self._at_the_same_time if one.totals and self.new.totals):
            paths = [path for folder in (self.folders[0] / one.folder, *self.folders[1:]) for path in folder.glob("*")]
            if path := next((path for path in paths if path.is_file() and sha256(path) in one.files), None):
                file = File.open(seen_from(self.folders[0], path), read_bytes(path))
                workspace.files[(entry := file.entry("earlier_counts")).key] = file
                yield entry
            else:
                gone = f"The table of the same period that was released to {one.folder} is gone or changed"
                yield Objection(
                    "doubt", f"{gone}, so it can't be subtracted. Put it back, or name its folder (--inputs)."
                )

    def sources(self) -> tuple[list[list[Path]], list[Objection]]:
        """The files of each release to attack with the new one, and what stands in the way.

        An export may have been a trial. One of other data counts once, and its files may be gone.
        """
        review, dataset, found, objections = self.review, self.new.dataset, [], []
        form, named = review.controls.form(dataset), any(_identifier(entry.layout) for entry in review.of(dataset))
        unlinkable = form == "ledger" and review.controls.ledger.pseudonyms in ("row", "totals")
        if form == "trips" or unlinkable or not review.releases_linked or (form == "counts" and not named):
            return [], []
        names, twice = {entry.sha256: entry.name for entry in review.inputs}, masked(review, dataset)
        releases = [one for one in self.releases if one.totals == self.new.totals]
        releases = [one for one in releases if (one.folder and twice) or set(one.sources) != set(self.new.sources)]
        released = {one.sources for one in releases if one.folder}
        releases = [one for one in releases if one.folder or one.sources not in released]
        releases = list({one.id if one.folder else one.sources: one for one in releases}.values())
        if len(releases) > (most := review.tolerances.earlier):
            objections.append(Objection("note", f"Only the latest {most} of {len(releases)} releases were looked at."))
        for one in releases[:most]:
            known = one.paths or [names.get(its, "") for its in one.sources]
            if len(paths := list(filter(None, map(self._find, known, one.sources)))) == len(known):
                found.append(paths)
                continue
            gone = f"The source of the {'release' if one.folder else 'export'} of {one.date} is gone or changed"
            text = f"{gone}, so the two can't be attacked together. Put it back, or name its folder (--inputs)."
            objections.append(Objection("doubt" if one.folder else "note", text))
        return found, objections


def together(plan: Review, workspace: Workspace, dataset: Dataset, sources: list[list[Path]]) -> Iterator[Objection]:
    """Attack all that share people as one, as someone would who can tell each person's pseudonyms in every release.

    A ledger's threshold would hold of any whole that it was applied to, so its releases are made apart and linked.
    """
    workspace, like, sharing = Workspace(workspace.files), plan.of(dataset)[0], list[list[Input]]()
    plan, people = undated(plan, dataset), _people(workspace.parts(plan.of(dataset)))
    for number, paths in enumerate(sources):
        files = [File.open(f"{number}/{path.name}", read_bytes(path), list(like.layout.columns)) for path in paths]
        entries = [like.replace(name=file.sheet.name, sha256=file.sha256) for file in files]
        workspace.files |= {entry.key: file for entry, file in zip(entries, files, strict=True)}
        if not people or not people.isdisjoint(_people(workspace.parts(entries))):
            sharing.append(entries)
    if dataset == "ledger":
        each = [workspace.outcome(as_exported(plan).replace(inputs=its), Suppliers) for its in ([like], *sharing)]
        fix = "Raise the threshold, or publish a pseudonym per row, and sign again."
        yield _said_together(judge(lines_across(each)), len(sharing), fix)
        return
    whole = plan.replace(inputs=[*plan.inputs, *chain.from_iterable(sharing)])
    for kind in attacks_on(plan, dataset) if sharing else ():
        yield judged_together(workspace.outcome(whole, kind, None, dataset), len(sharing))


def undated(plan: Review, dataset: Dataset) -> Review:
    """Counts of several releases are not bound by the days of one."""
    counting = plan.controls.get(dataset).counts.replace(first_day=None, last_day=None)
    return plan.put(f"controls.{dataset}.counts", counting)


def judged_together(outcome: Outcome[Any], releases: int) -> Objection:
    fix = "Review them together, for stronger controls or for noise."
    return _said_together(gate.finding(outcome, exporting=True), releases, fix)


def _said_together(found: Finding, releases: int, fix: str) -> Objection:
    text = f"Together with {counted(releases, 'earlier release')}: {found.discreet_reason}"
    return Objection(EFFECT_OF[found.verdict], text if found.verdict == "pass" else f"{text} {fix}")


def _identifier(layout: Layout) -> str | None:
    return layout.one("subject") or layout.one("pseudonym") or layout.one("id")


def _people(parts: Sequence[Part]) -> set[str]:
    columns = (part.cells[name] for part in parts if (name := _identifier(part.layout)))
    return {name for column in columns for name in values.fold(values.distinct(column)[1])}
