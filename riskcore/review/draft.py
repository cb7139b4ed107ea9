"""A review put together from a command's flags or a function's arguments, so that both take the review's road."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from riskcore.io.file_types import FileKind
from riskcore.io.parts import File, Input
from riskcore.io.roles import Layout, Role, find_column, match_column
from riskcore.kinds import DATASETS, KINDS
from riskcore.review.answers import answered
from riskcore.review.file import Review
from riskcore.review.workspace import AnyOutcome, Workspace


class Draft:
    """A review and its workspace, built up step by step. Its files are finished releases unless it is set otherwise."""

    def __init__(self) -> None:
        self.review = Review(finished=DATASETS)
        self.workspace = Workspace()

    def set(self, settings: Mapping[str, Any]) -> Self:
        """Change settings by their paths in the review file. None leaves one as it is."""
        for path, value in settings.items():
            if value is not None:
                self.review = self.review.put(path, value)
        return self

    def add(self, file: File, kind: FileKind, named: Mapping[Role, str | None], layout: Layout) -> None:
        """Add a file, with a guessed role for every column that is not `named`."""
        entry = file.entry(kind, named, layout)
        self.workspace.files[entry.key] = file
        self.set({"inputs": [*self.review.inputs, entry]})

    def outcome(self, kind: type[AnyOutcome]) -> AnyOutcome:
        return self.workspace.outcome(self.review, kind)

    def accept(self, names: Sequence[str]) -> None:
        """Publish these columns, though no attack uses them."""
        published = self.review.of(*DATASETS)
        for name in names:
            find_column(name, [column for entry in published for column in entry.layout.columns], published[0].name)

        def accepting(entry: Input) -> Input:
            roles = self.workspace.parts([entry])[0].layout.columns
            named = [column for column in roles if match_column(column, names)]
            columns = roles | {column: "publish" for column in named if roles[column] == "withhold"}
            accepted = [*entry.accepted, *(column for column in named if roles[column] not in ("withhold", "publish"))]
            return entry.put("layout.columns", columns).replace(accepted=accepted)

        self.set({"inputs": [accepting(entry) if entry in published else entry for entry in self.review.inputs]})

    def confirm(self, keys: Sequence[str]) -> None:
        """Answer the questions that have these keys."""
        self.review = answered(self.review, self.workspace, keys)

    def choose_attributes(self, names: Sequence[str], unshared: Sequence[str] = ()) -> None:
        """Make these the attributes of the points and the targets, in this order, and withhold the others.

        The `unshared` stay attributes of the points alone.
        """
        first = self.review.inputs[0]
        inputs = []
        for entry in self.review.inputs:
            if entry.kind in DATASETS and KINDS[entry.kind].is_joined_with_targets:
                entry = _choosing(entry, names, required=entry is first, optional=unshared)
            elif entry.kind == "targets":
                entry = _without_lone_identifiers(_choosing(entry, names, required=True), first)
            inputs.append(entry)
        self.set({"inputs": inputs})


def _choosing(entry: Input, names: Sequence[str], required: bool, optional: Sequence[str] = ()) -> Input:
    """Return the entry with these as its first columns and only attributes. Unless `required`, it may lack any."""
    roles = entry.layout.columns
    usable = [column for column, role in roles.items() if role in ("attribute", "withhold")]
    headings = [entry.paired.get(match_column(name, entry.paired) or "", name) for name in names]
    chosen = [find_column(name, usable, entry.name) if required else match_column(name, usable) for name in headings]
    chosen += [match_column(name, usable) for name in optional]
    attributes = dict.fromkeys(filter(None, chosen), "attribute")
    others = {name: "withhold" if name in usable else role for name, role in roles.items() if name not in attributes}
    return entry.put("layout.columns", attributes | others)


def _without_lone_identifiers(targets: Input, release: Input) -> Input:
    """Return the targets' entry with any identifier that the release lacks withheld: that is no truth."""
    lone = [name for name in targets.layout.all("id") if not match_column(name, release.layout.all("id"))]
    return targets.put("layout.columns", targets.layout.columns | dict.fromkeys(lone, "withhold"))
