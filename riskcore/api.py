"""The attacks and controls as functions of DataFrames, and the steps of a review as functions of files.

Columns with usual names are found as they are in files. Point geometry is used where there is any.
"""

import datetime
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import pandas as pd

from riskcore.attacks.colocation.outcome import Colocation
from riskcore.attacks.curve import JoinResult
from riskcore.attacks.join.outcome import Join
from riskcore.attacks.outcome import Outcome
from riskcore.attacks.suppliers.outcome import Suppliers
from riskcore.core.errors import InputError
from riskcore.core.intake import A_COPY
from riskcore.core.settings import Blur
from riskcore.core.stats import generator, listed
from riskcore.core.verdict import Verdict
from riskcore.io.file_types import FILE_TYPES, FileKind
from riskcore.io.files import check_not_an_input, read_bytes
from riskcore.io.maps import is_map
from riskcore.io.parts import File
from riskcore.io.roles import Layout
from riskcore.io.sheets import sheet_from_frame
from riskcore.protect import blur as blurring
from riskcore.review import approval, releasing, saved, signing
from riskcore.review.arrivals import with_zones_matched
from riskcore.review.assessment import assess
from riskcore.review.draft import Draft
from riskcore.review.file import Decision
from riskcore.review.recommend import recommend
from riskcore.review.search import Search
from riskcore.review.writing import Format

Pathlike = str | Path
Paths = Pathlike | Iterable[Pathlike]


@dataclass(frozen=True)
class JoinSpec:
    """The release's mask, the attributes known in order, the truth column, and the coordinate system of x and y."""

    radius_m: float
    qids: Sequence[str] = ()
    id_column: str | None = None
    mask: str = "disc"
    crs: str | None = None

    def __post_init__(self) -> None:
        Blur().replace(radius_m=self.radius_m, mask=self.mask)
        object.__setattr__(self, "qids", _names(self.qids))


@dataclass(frozen=True)
class GateResult:
    """A verdict, with the figures under the names that the command line's `--json` gives them."""

    verdict: Verdict
    what_if: bool
    warnings: tuple[str, ...]
    figures: Mapping[str, Any]

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"


def _gate(figures: dict[str, Any]) -> GateResult:
    """Return a command's JSON object as a result."""
    return GateResult(figures.pop("verdict"), figures.pop("what_if"), tuple(figures.pop("warnings")), figures)


def _draft(kind: FileKind, frames: Sequence[pd.DataFrame], truth: str | None = None, **layout: str | None) -> Draft:
    """Return a review of these frames as finished files of one kind."""
    draft = Draft()
    for frame in frames:
        _add(draft, kind, frame, truth, **layout)
    return draft


def _add(draft: Draft, kind: FileKind, frame: pd.DataFrame, truth: str | None = None, **layout: str | None) -> None:
    file = File(sheet_from_frame(frame, f"The {kind} table"), sha256=str(len(draft.review.inputs)))
    draft.add(file, kind, {"id": truth}, Layout().replace(**layout))


def _check_every_row_is_used(draft: Draft) -> None:
    """Refuse unusable rows and doubts, for a function whose result has no place for a warning. Copies count once."""
    for part in draft.workspace.parts(draft.review.inputs):
        intake = part.table.intake
        if intake.set_aside.keys() - {A_COPY} or intake.doubts:
            raise InputError(" ".join([*intake.notes, *intake.doubts, "Mend or drop those rows first."]))


def _judged(draft: Draft, attack: type[Outcome[Any]], accept: Sequence[str], confirm: Sequence[str]) -> GateResult:
    draft.accept(_names(accept))
    draft.confirm(_names(confirm))
    figures = assess(draft.review, draft.workspace, first=attack).leading.figures()
    return _gate(figures | {"audience": approval.audience(draft.review)})


def _blur(radius_m: float, window_min: int) -> dict[str, object]:
    return {"controls.traces.blur": {"radius_m": radius_m, "window_min": window_min}}


def _curve(release: pd.DataFrame, targets: pd.DataFrame, spec: JoinSpec) -> tuple[JoinResult, ...]:
    draft = _draft("points", [release], spec.id_column, crs=spec.crs)
    _add(draft, "targets", targets, spec.id_column, crs=spec.crs)
    draft.choose_attributes(spec.qids)
    _check_every_row_is_used(draft)
    draft.set({"controls.points.blur": Blur(radius_m=spec.radius_m, mask=spec.mask, window_min=0)})
    join = draft.outcome(Join)
    for mismatch in join.mismatches():
        if mismatch.effect == "broken":
            raise InputError(mismatch.text)
    return join.curve


def simulate_join(release: pd.DataFrame, targets: pd.DataFrame, spec: JoinSpec) -> JoinResult:
    """Return what an adversary gets who knows each target's position and all of `spec.qids`."""
    return _curve(release, targets, spec)[-1]


def escalation_curve(release: pd.DataFrame, targets: pd.DataFrame, spec: JoinSpec) -> pd.DataFrame:
    """Return a row of figures for the position alone, and then one for each attribute added."""
    return pd.DataFrame([vars(step) for step in _curve(release, targets, spec)])


def mask_points(points: pd.DataFrame, radius_m: float, *, mask: str = "disc", seed: int | None = None) -> pd.DataFrame:
    """Return a copy with its lat and lon, or its x and y in local metres, moved. Give a seed only to explore."""
    layout = _draft("addresses", [points.head(20)]).review.inputs[0].layout
    in_degrees = bool(layout.one("lon"))
    east = layout.one("lon" if in_degrees else "x")
    north = layout.one("lat" if in_degrees else "y")
    if east is None or north is None or is_map(points):
        raise InputError("mask_points takes a plain DataFrame with lat and lon, or x and y. Export a review instead.")
    draft = _draft("addresses", [points[[east, north]]], crs="EPSG:4326" if in_degrees else None)
    _check_every_row_is_used(draft)
    (part,) = draft.workspace.parts(draft.review.inputs)
    moved = blurring.mask(part.table.positions, Blur().replace(radius_m=radius_m, mask=mask), generator(seed))
    return points.assign(**{east: moved.x, north: moved.y})


def suppress_rare_cells(
    traces: pd.DataFrame, min_subjects: int, *, radius_m: float = 0, window_min: int = 0, crs: str | None = None
) -> pd.DataFrame:
    """Return the rows whose (cell, window) slot holds at least `min_subjects` distinct subjects."""
    draft = _draft("traces", [traces], crs=crs)
    _check_every_row_is_used(draft)
    draft.set(_blur(radius_m, window_min) | {"controls.traces.k": min_subjects})
    kept = draft.outcome(Colocation).release.table
    (part,) = draft.workspace.parts(draft.review.inputs)
    events = part.cells.drop(columns=part.layout.all("withhold"))
    alike = pd.util.hash_pandas_object(events, index=False)  # copies stay or go with the row that they repeat
    return traces[alike.isin(alike.loc[kept.rows]).to_numpy()]


def encounter_strength(
    traces: pd.DataFrame,
    *,
    radius_m: float = 0,
    window_min: int = 0,
    lag_min: int = 0,
    crs: str | None = None,
    timezone: str | None = None,
) -> pd.DataFrame:
    """Return the pairs that met, strongest evidence first. Large data leaves out those that are unremarkable."""
    draft = _draft("traces", [traces], crs=crs, timezone=timezone)
    _check_every_row_is_used(draft)
    draft.set(_blur(radius_m, window_min) | {"meetings.lag_min": lag_min})
    result = draft.outcome(Colocation)
    return result.named(result.table)


def cross_release_gate(
    releases: Sequence[pd.DataFrame],
    *,
    radius_m: float = 0,
    window_min: int = 0,
    min_subjects: int = 1,
    lag_min: int = 0,
    threshold: float = 0.30,
    budget: float = 0.001,
    crs: str | None = None,
    timezone: str | None = None,
    accept: Sequence[str] = (),
    confirm: Sequence[str] = (),
) -> GateResult:
    """Gate each release and their union. Equal identifiers are one subject.

    `accept` names columns to let by, and `confirm` answers questions by their keys, such as "mask".
    """
    if not len(releases):
        raise InputError("Give at least one release.")
    draft = _draft("traces", releases, crs=crs, timezone=timezone).set(_blur(radius_m, window_min))
    draft.set({"controls.traces.k": min_subjects, "meetings.lag_min": lag_min})
    draft.set({"budget.ppi": threshold, "budget.tail_share": budget})
    return _judged(draft, Colocation, accept, confirm)


def coloc_gate(traces: pd.DataFrame, **options: Any) -> GateResult:
    """Gate one release. The options are those of `cross_release_gate`."""
    return cross_release_gate([traces], **options)


def supplier_gate(
    ledger: pd.DataFrame,
    *,
    min_subjects: int = 1,
    budget: float = 0.09,
    accept: Sequence[str] = (),
    confirm: Sequence[str] = (),
) -> GateResult:
    """Gate a ledger, after pooling the suppliers whose buyers fewer than `min_subjects` share."""
    draft = _draft("ledger", [ledger]).set({"controls.ledger.k": min_subjects, "budget.spend_share": budget})
    return _judged(draft, Suppliers, accept, confirm)


def check_review(path: str | Path) -> GateResult:
    """Run a saved review on the files beside it."""
    review, workspace, _ = saved.opened(Path(path))
    return _gate(assess(review, workspace).figures())


def save_review(
    path: Pathlike, files: Mapping[FileKind, Paths], settings: Mapping[str, Any] | None = None, **layout: Any
) -> GateResult:
    """Write a review of source files by their kind, and run it. `settings` go by their keys in the file.

    `layout` says how to read the data, such as `timezone` or `crs`.
    """
    path = Path(path)
    draft = Draft().set({"finished": ()}).set(settings or {})
    for kind, sources in files.items():
        for source in _paths(sources):
            if kind not in FILE_TYPES or source.resolve() == path.resolve():
                raise InputError(f"Give files other than the review, each under one of: {listed(FILE_TYPES, 20)}.")
            file = File.open(saved.seen_from(path.parent, source), read_bytes(source))
            draft.add(file, kind, {}, Layout() if kind == "zones" else Layout().replace(**layout))
    review = saved.begun_at(path, with_zones_matched(draft.review, draft.workspace), draft.workspace)
    figures = assess(review, draft.workspace).figures()
    saved.save(review, draft.workspace, path)
    return _gate(figures)


def recommend_review(path: Pathlike, save: Pathlike) -> GateResult:
    """Search for the most useful settings that pass, and `save` the review with them, if any is of use."""
    review, workspace, paths = saved.opened(Path(path))
    saved.check_replaceable(Path(save))
    check_not_an_input(Path(save), paths)
    search = Search(review, workspace)
    while search.running:
        search.step()
    recommendation = recommend(search)
    controls = recommendation.controls
    if controls:
        saved.save(recommendation.to_save(review), workspace, Path(save))
    figures = {"controls": controls.model_dump() if controls else None, "advice": recommendation.advice}
    return GateResult("pass" if controls else "inconclusive", what_if=True, warnings=(), figures=figures)


def sign_review(
    path: Pathlike,
    approver: str,
    next_review: datetime.date | str,
    *,
    conditions: str = "",
    accepted_risks: str = "",
    rows_within: float | None = None,
    area_within: float | None = None,
    purpose: str | None = None,
    harms: str | None = None,
    lawful_basis: str | None = None,
    retention: str | None = None,
    recipient: str = "",
    reason: str = "",
    confirm: Sequence[str] = (),
) -> GateResult:
    """Run a saved review, and approve it in its file if it passes or its risks are accepted.

    A budget that is looser than the default needs the `recipient` and the `reason`. `confirm` answers questions.
    """
    decision = Decision(
        approver=approver, conditions=conditions, accepted_risks=accepted_risks, recipient=recipient, reason=reason
    )
    settings = signing.settings(
        rows_within, area_within, purpose=purpose, harms=harms, lawful_basis=lawful_basis, retention=retention
    )
    signed = signing.sign_file(Path(path), decision.replace(next_review=next_review), settings, _names(confirm))
    return _gate(signed.figures())


def release(
    review: Pathlike,
    files: Paths,
    out: Pathlike,
    *,
    form: Format = "csv",
    cluster: str | None = None,
    workers: int | None = None,
    first_day: datetime.date | None = None,
    last_day: datetime.date | None = None,
) -> GateResult:
    """Apply a signed review to new files. The folder `out` is written only on a pass."""
    paths = _paths(files)
    if form not in get_args(Format) or not paths:
        raise InputError(f"Give at least one file, and one of these forms: {listed(get_args(Format))}.")
    order = releasing.Order(Path(review), paths, Path(out), form, (), (first_day, last_day), cluster, workers)
    return _gate(releasing.release(order).figures())


def _names(names: Sequence[str]) -> tuple[str, ...]:
    """Return the names, taking a lone string for one name and not for its letters."""
    return (names,) if isinstance(names, str) else tuple(names)


def _paths(files: Paths) -> list[Path]:
    return [Path(files)] if isinstance(files, str | Path) else list(map(Path, files))
