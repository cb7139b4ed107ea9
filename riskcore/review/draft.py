"""A review put together from a command's flags or a function's arguments, so that both take the review's road."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from riskcore.io.file_types import FileKind
from riskcore.io.parts import File, Input
from riskcore.io.roles import Layout, Role, find_column, match_column
from riskcore.kinds import DATASETS
from riskcore.review.answers import answered
from riskcore.review.file import Review
from riskcore.review.workspace import AnyOutcome, Workspace


class Draft:
    """Its files are finished releases unless `finished` is set otherwise."""

    def __init__(self) -> None:
        self.review, self.workspace = Review(finished=DATASETS), Workspace()

    def set(self, settings: Mapping[str, Any]) -> Self:
        """Settings by their paths. None leaves one as it is."""
        for path, value in settings.items():
            if value is not None:
                self.review = self.review.put(path, value)
        return self

    def add(self, file: File, kind: FileKind, named: Mapping[Role, str | None], layout: Layout) -> None:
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
        self.review = answered(self.review, self.workspace, keys)

    def choose_attributes(self, names: Sequence[str], unshared: Sequence[str] = ()) -> None:
        """Make these the attributes of the points and the targets, in this order, and withhold the others.

        The `unshared` stay attributes of the points alone.
        """
        first = self.review.inputs[0]

        def chosen(entry: Input) -> Input:
            roles = entry.layout.columns
            usable = [column for column, role in roles.items() if role in ("attribute", "withhold")]
            needed = entry is first or entry.kind == "targets"
            own = [entry.paired.get(match_column(name, entry.paired) or "", name) for name in names]
            found = [find_column(name, usable, entry.name) if needed else match_column(name, usable) for name in own]
            found += [match_column(name, usable) for name in unshared if entry.kind == "points"]
            if entry.kind == "targets":  # an identifier that the release lacks is no truth
                usable += [c for c in entry.layout.all("id") if not match_column(c, first.layout.all("id"))]
            columns = dict.fromkeys(filter(None, found), "attribute")
            rest = {c: "withhold" if c in usable else role for c, role in roles.items() if c not in columns}
            return entry.put("layout.columns", columns | rest)

        self.set({"inputs": [chosen(e) if e.kind in ("points", "targets") else e for e in self.review.inputs]})
