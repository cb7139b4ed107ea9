"""Where a new file belongs in a review: what it holds, and which of its columns names the data's zones."""

from contextlib import suppress

import numpy as np
import pandas as pd

from riskcore.core import spelling
from riskcore.core.errors import InputError
from riskcore.core.places import whereabouts
from riskcore.core.stats import counted
from riskcore.core.table import codes
from riskcore.core.zones import Polygons
from riskcore.io.file_types import FILE_TYPES, FileKind
from riskcore.io.parts import File, Input, Part
from riskcore.io.roles import heading_key
from riskcore.kinds import DATASETS, KINDS
from riskcore.kinds.recognition import file_kind_of
from riskcore.review.editing import with_role
from riskcore.review.file import Review
from riskcore.review.workspace import Workspace

AS_GOOD = 0.02  # of the rows: a column that matches so few less fits as well


def proposed_kind(file: File, review: Review, workspace: Workspace) -> FileKind:
    """Return what the file most likely is, beside the review's other files.

    One that has an earlier file's name takes its place. A list of the places that the data names is its zones. Points
    with other columns than those to publish are the adversary's.
    """
    kind = file_kind_of(file.sheet)
    namesake = next((entry for entry in review.inputs if entry.name == file.sheet.name), None)
    if namesake and (kind == namesake.kind or (kind in DATASETS and namesake.kind not in DATASETS)):
        return namesake.kind
    if kind in DATASETS and KINDS[kind].is_joined_with_targets:
        if is_list_of_stations(file, review, workspace):
            return "zones"
        if review.of(kind) and not any(has_columns_of(file, entry) for entry in review.of(kind)):
            return "targets"
    return kind


def has_columns_of(file: File, entry: Input) -> bool:
    return set(map(heading_key, file.sheet.cells.columns)) == set(map(heading_key, entry.layout.columns))


def is_list_of_stations(file: File, review: Review, workspace: Workspace) -> bool:
    """Return whether a table of points has a row for most of the places that the review's data names."""
    part = Part(file.entry("zones"), file)
    name = _naming_column(part, review, workspace)
    return name is not None and part.cells[name].nunique() > 0.9 * len(part.cells)


def with_zones_matched(review: Review, workspace: Workspace) -> Review:
    """Return the review with its zones named by whichever of their columns the data's labels match."""
    inputs = list(review.inputs)
    for entry in review.of("zones"):
        if entry.key in workspace.files and (name := _naming_column(workspace.parts([entry])[0], review, workspace)):
            inputs[inputs.index(entry)] = entry.put("layout.columns", with_role(entry.layout.columns, name, "zone"))
    return review.replace(inputs=inputs)


def _naming_column(zones: Part, review: Review, workspace: Workspace) -> str | None:
    """Return the column that holds the labels of most of the data's rows, if any does.

    Of those that fit as well, the one whose heading the data's own repeats goes first, and then the one in use.
    """
    labelled = _labelled_parts(review, workspace)
    if not labelled:
        return None
    table = labelled[0].table
    rows = np.bincount(codes(table.zone_columns[0]), minlength=len(table.zone_names))
    free = [name for name, role in zones.entry.layout.columns.items() if role in ("zone", "parent", "withhold")]

    def matched(name: str) -> float:
        known = pd.Index(spelling.identifiers(zones.cells[name]).categories)
        return float(rows[spelling.locate(table.zone_names, known) >= 0].sum() / rows.sum())

    shares = {name: matched(name) for name in free}
    fitting = [name for name in free if shares[name] >= max(max(shares.values()) - AS_GOOD, 0.5)]
    headings = [
        heading_key(name) for name, role in labelled[0].layout.columns.items() if role.endswith(("zone", "cell"))
    ]

    def rank(name: str) -> tuple[bool, bool, bool]:
        key = heading_key(name)
        in_heading = any(key in heading for heading in headings)
        return in_heading, name == zones.layout.one("zone"), key not in ("featureid", "fid", "objectid")

    return max(fitting, key=rank, default=None)


def _labelled_parts(review: Review, workspace: Workspace) -> list[Part]:
    """Return the files to publish that can be read, and give their places as labels."""
    labelled = []
    for entry in review.of(*DATASETS):
        with suppress(InputError):
            (part,) = workspace.parts([entry])
            if part.table.zone_names is not None:
                labelled.append(part)
    return labelled


def read_back(part: Part, zones: Polygons | None) -> str:
    """Return what one file holds, in a sentence."""
    if part.entry.kind in DATASETS:
        return KINDS[part.entry.kind].read_back(part.table, zones)
    if isinstance(part.table, Polygons):
        polygons = part.table
        where = whereabouts(polygons.centres(polygons.names))
        named = f", named by '{name}'" if (name := part.layout.one("zone")) else ""
        return f"{polygons.label} {where}".strip() + f"{named}."
    return f"{counted(part.intake.used, 'row')}."


def kinds_in_words() -> dict[FileKind, str]:
    """Return every kind of file with its label, the data to publish first."""
    return {kind: FILE_TYPES[kind].label for kind in dict.fromkeys([*DATASETS, *FILE_TYPES])}
