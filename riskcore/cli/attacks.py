"""`join`, `colocate` and `graph`: each builds a review from its flags, and runs one attack."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, NoReturn

from typer import Argument, Option

from riskcore.cli import output
from riskcore.colocation import evidence
from riskcore.errors import InputError
from riskcore.inputs.files import read_bytes
from riskcore.inputs.roles import Kind, Layout, Role, find_column, match_column
from riskcore.join import adversaries, explore
from riskcore.join.known_points import known_points
from riskcore.review import assessment
from riskcore.review.desk import Desk, File
from riskcore.review.file import DATASETS, Input, Review
from riskcore.settings import (
    Adversary,
    Blur,
    Budget,
    Coarsening,
    Controls,
    LedgerControls,
    Mask,
    Meetings,
    Period,
    PointControls,
    Pseudonyms,
    TraceControls,
    Treatment,
)
from riskcore.stats import listed
from riskcore.suppliers import partial
from riskcore.suppliers.extend import Extension

Column = Annotated[str | None, Option(metavar="COL", help="This column, if its name is not a usual one.")]
Crs = Annotated[str | None, Option(help="The coordinate system of x and y, such as EPSG:27700. Default: local metres.")]
Timezone = Annotated[str | None, Option(help="Such as Europe/London. Habits, and times with no zone, follow it.")]
DayFirst = Annotated[bool | None, Option("--day-first/--month-first", help="How to read 03/04/2021.")]
Apply = Annotated[bool, Option("--apply", help="Treat the files as source data: mask and cloak them first.")]
Seed = Annotated[int, Option(help="For the what-if's random draws.")]
MaskShape = Annotated[Mask, Option(help="How positions are, or were, moved.")]
MinSubjects = Annotated[int, Option(min=0, help="Suppress what fewer than this many share.")]
Unlinked = Annotated[bool, Option("--unlinked", help="Equal identifiers in different releases are different people.")]
Details = Annotated[bool, Option("--details", help="Add the slower analyses.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]
PRESETS = ("address-list", "broker", "colleague")


class _Inputs:
    def __init__(self, **layout: Any) -> None:
        self.layout, self.desk = Layout().but(**layout), Desk()
        self.entries: list[Input] = []

    def add(
        self, kind: Kind, path: Path | None, named: Mapping[Role, str | None] | None = None, *, loosely: bool = False
    ) -> None:
        """With `loosely`, a named column that this file lacks is guessed instead."""
        if path is None:
            return
        named = {role: name for role, name in (named or {}).items() if name}
        label = str(path) if (kind, path.name) in self.desk.files else path.name
        file = self.desk.files[kind, label] = File(label, read_bytes(path), list(named.values()))
        if loosely:
            named = {role: name for role, name in named.items() if match_column(name, file.sheet.cells.columns)}
        self.entries.append(file.entry(kind, named, self.layout))

    def review(self, apply: bool, **settings: Any) -> Review:
        return Review().but(inputs=tuple(self.entries), finished=() if apply else DATASETS, **settings)


def _finish(
    result: assessment.Result,
    figures: dict[str, Any],
    extras: dict[str, Any],
    notes: Sequence[str],
    as_json: bool,
    top: int = 10,
) -> NoReturn:
    lines = output.summary(result, top)
    for name, rows in extras.items():
        lines += ["", name.replace("_", " ").capitalize(), output.table([rows] if isinstance(rows, dict) else rows)]
    head = assessment.headline(result.finding)
    output.finish(head | {"warnings": [*notes, *head["warnings"]]} | figures | extras, lines, as_json)


def _names(text: str | None) -> tuple[str, ...] | None:
    return None if text is None else tuple(filter(None, map(str.strip, text.split(","))))


def _coarsening(text: str) -> Coarsening:
    column, _, how = text.rpartition("=")
    rule, _, size = how.partition(":")
    if rule not in ("bands", "prefix") or not size.isdecimal():
        raise InputError(f"--coarsen {text} is not of the form COLUMN=bands:10 or COLUMN=prefix:3.")
    return Coarsening.model_validate({"column": column, "rule": rule, "size": int(size)})


def join(
    releases: Annotated[list[Path], Argument(help="One or more releases of the same population.")],
    radius_m: Annotated[float, Option(help="The mask's radius in ground metres.")],
    aux: Annotated[Path | None, Option(help="The adversary's table of targets. Default: simulate one.")] = None,
    qids: Annotated[str | None, Option(help="The attributes, in order. Default: every shared column.")] = None,
    truth: Annotated[str | None, Option("--id", metavar="COL", help="The truth column, which scores the matches.")] = None,
    pseudonym: Column = None, sensitive: Column = None, lat: Column = None, lon: Column = None, x: Column = None, y: Column = None,
    crs: Crs = None,
    aux_crs: Annotated[str | None, Option(help="The same for the adversary's files. Default: --crs.")] = None,
    timezone: Timezone = None, day_first: DayFirst = None, apply: Apply = False, seed: Seed = 0, mask: MaskShape = "disc",
    window_min: Annotated[int, Option(help="The cloak window for attributes that are times.")] = 0,
    min_subjects: MinSubjects = 1,
    coarsen: Annotated[list[str] | None, Option(help="COLUMN=bands:10 or COLUMN=prefix:3. May be repeated.")] = None,
    adversary: Annotated[Literal["address-list", "broker", "colleague"] | None, Option(help="Start from a preset.")] = None,
    knows: Annotated[str | None, Option(help="The attributes that the verdict covers. Default: all.")] = None,
    assumed_radius_m: Annotated[float | None, Option(help="What if the adversary guesses this radius?")] = None,
    coverage: Annotated[float | None, Option(help="The share of people in a simulated table.")] = None,
    skew_by: Annotated[str | None, Option(help="An attribute whose higher values it covers better.")] = None,
    skew: Annotated[float | None, Option(help="How much better, from 0 to 1.")] = None,
    stale_share: Annotated[float | None, Option(help="Its share of out-of-date addresses.")] = None,
    absent_share: Annotated[float | None, Option(help="Its share of people who are not in the release.")] = None,
    addresses: Annotated[Path | None, Option(help="Address points, for spatial k and to simulate targets on.")] = None,
    marginals: Annotated[Path | None, Option(help="Rows of attribute, value and share for those targets.")] = None,
    unlinked: Unlinked = False,
    budget: Annotated[float, Option(help="The most pi_unique that passes.")] = 0.09,
    details: Details = False, as_json: AsJson = False,
) -> None:  # fmt: skip
    """Join points with an adversary's table, one attribute at a time."""
    inputs = _Inputs(crs=crs, timezone=timezone, day_first=day_first)
    place: dict[Role, str | None] = {"lat": lat, "lon": lon, "x": x, "y": y}
    with output.working("Reading"):
        for release in releases:
            inputs.add("points", release, {**place, "id": truth, "pseudonym": pseudonym, "sensitive": sensitive})
        inputs.layout, truth = inputs.layout.but(crs=aux_crs or crs), inputs.entries[0].layout.one("id")
        inputs.add("targets", aux, {**place, "id": truth}, loosely=True)
        inputs.add("addresses", addresses, place, loosely=True)
        inputs.add("marginals", marginals)
    attributes = _choose_attributes(inputs, _names(qids), truth)
    blur = Blur().but(radius_m=radius_m, mask=mask, window_min=window_min)
    points = PointControls().but(k=max(min_subjects, 1), coarsen=tuple(map(_coarsening, coarsen or ())))
    review = inputs.review(
        apply,
        seed=seed,
        releases_linked=not unlinked,
        controls=Controls(blur=blur, points=points),
        budget=Budget().but(pi_unique=budget),
    )
    with output.working("Joining"):
        study = inputs.desk.points(review)
        who = (
            Adversary()
            if adversary is None
            else list(adversaries.presets(study.source, attributes).values())[PRESETS.index(adversary)]
        )
        given = {"knows": _names(knows), "assumed_radius_m": assumed_radius_m, "coverage": coverage, "skew_by": skew_by,
                 "skew": skew, "stale_share": stale_share, "absent_share": absent_share}  # fmt: skip
        plan = assessment.join_plan(review.but(adversary=who.but(**{k: v for k, v in given.items() if v is not None})))
        result, classes = study.assess(plan), explore.classes(study, plan)
        extras: dict[str, Any] = {"anonymity": vars(classes)} if classes else {}
        if details:
            extras |= {"column_costs": explore.column_costs(study, plan)}
            extras |= {"radius_curve": explore.radius_curve(study, plan)} if apply else {}
            extras |= {
                "spatial_k": explore.hiding_places(study, plan)["spatial_k"].agg(["min", "median", "mean"]).to_dict()
            }
    notes = [f"No --qids given, so every shared column is an attribute: {listed(attributes) or 'there are none'}."] * (
        qids is None
    )
    _finish(result, result.figures(), extras, notes, as_json)


def _choose_attributes(inputs: _Inputs, qids: Sequence[str] | None, truth: str | None) -> list[str]:
    """Keep as attributes the named columns, in their order, or else those that the release and the targets share."""
    first, targets = inputs.entries[0], [entry for entry in inputs.entries if entry.kind == "targets"]
    if qids is None:
        qids = [
            name
            for name in first.layout.all("attribute")
            if all(match_column(name, t.layout.all("attribute")) for t in targets)
        ]
    for number, entry in enumerate(inputs.entries):
        if entry.kind in ("points", "targets"):
            roles = entry.layout.columns
            usable = [column for column, role in roles.items() if role in ("attribute", "withhold")]
            if entry is first or entry.kind == "targets":
                chosen = [find_column(name, usable, entry.name) for name in qids]
            else:
                chosen = list(filter(None, (match_column(name, usable) for name in qids)))
            unrelated_id = [
                c for c in entry.layout.all("id") if entry.kind == "targets" and not match_column(c, [truth or ""])
            ]
            rest = {
                c: "withhold" if c in usable or c in unrelated_id else role
                for c, role in roles.items()
                if c not in chosen
            }
            inputs.entries[number] = entry.but(
                layout=entry.layout.but(columns=dict.fromkeys(chosen, "attribute") | rest)
            )
    return list(qids)


def colocate(
    traces: Annotated[list[Path], Argument(help="One or more releases of traces, or of (cell, window) labels.")],
    radius_m: Annotated[float | None, Option(help="The mask's radius in ground metres. Not needed for labels.")] = None,
    window_min: Annotated[int | None, Option(help="The cloak window in minutes. Not needed for labels.")] = None,
    min_subjects: MinSubjects = 1,
    lag_min: Annotated[int, Option(help="Count one following another to a rare place within this.")] = 0,
    top: Annotated[int, Option(min=0, help="How many of the worst pairs to list.")] = 20,
    subject: Column = None, time: Column = None, lat: Column = None, lon: Column = None, x: Column = None, y: Column = None,
    cell: Column = None, window: Column = None, household: Column = None,
    crs: Crs = None, timezone: Timezone = None, day_first: DayFirst = None, apply: Apply = False, seed: Seed = 0, mask: MaskShape = "disc",
    remove_anchors: Annotated[bool, Option("--remove-anchors", help="Remove each subject's home and workplace.")] = False,
    aggregates_only: Annotated[bool, Option("--aggregates-only", help="What if only totals per subject are published?")] = False,
    meeting_m: Annotated[float, Option(help="How close two people are when they meet.")] = 50,
    accept_coresidents: Annotated[bool, Option("--accept-coresidents", help="Showing who shares a home is acceptable.")] = False,
    unlinked: Unlinked = False,
    known_pairs: Annotated[Path | None, Option(help="Pairs known to be related, or not, to check the attack on.")] = None,
    threshold: Annotated[float, Option(help="The PPI over which a pair can be exposed.")] = 0.30,
    budget: Annotated[float, Option(help="The most tail_share that passes.")] = 0.001,
    details: Details = False, as_json: AsJson = False,
) -> None:  # fmt: skip
    """Find pairs of pseudonyms that keep meeting."""
    inputs = _Inputs(crs=crs, timezone=timezone, day_first=day_first)
    named: dict[Role, str | None] = {
        "subject": subject,
        "time": time,
        "lat": lat,
        "lon": lon,
        "x": x,
        "y": y,
        "cell": cell,
        "window": window,
        "household": household,
    }
    with output.working("Reading"):
        for release in traces:
            inputs.add("traces", release, named)
        inputs.add("known_pairs", known_pairs)
        controls = Controls(
            blur=Blur().but(radius_m=radius_m or 0, mask=mask, window_min=window_min or 0),
            traces=TraceControls().but(
                k=max(min_subjects, 1), remove_anchors=remove_anchors, aggregates_only=aggregates_only
            ),
        )
        review = inputs.review(
            apply, seed=seed, releases_linked=not unlinked, controls=controls, budget=Budget().but(ppi=threshold, tail_share=budget),
            meetings=Meetings().but(distance_m=meeting_m, lag_min=lag_min, accept_coresidents=accept_coresidents),
        )  # fmt: skip
        study, plan = inputs.desk.traces(review), assessment.colocation_plan(review)
    if study.source.positions is not None and (radius_m is None or window_min is None):
        raise InputError(
            f"{study.source.intake.name} holds positions, so say how they are masked: --radius-m and --window-min."
        )
    extras: dict[str, Any] = {}
    with output.working("Looking for pairs"):
        result = study.assess(plan)
        if union := result.union:
            if (known := study.known_pairs(union.before.setup, union.before.traces)) is not None:
                extras["known_pairs"] = evidence.check_known(union, known)
            if details:
                extras["suppression_sweep"] = study.suppression_sweep(plan)
                extras["known_points"] = known_points(study.source, union.after.traces, plan.blur, exact=apply)
            if details and len(union.ranking):
                extras["worst_pair_under_controls"] = study.pair_under_controls(
                    plan, *union.ranking[["a", "b"]].iloc[0]
                )
    _finish(result, result.figures(top), extras, [], as_json, top)


def graph(
    ledger: Annotated[Path, Argument(help="Payments from buyers to suppliers.")],
    supplier: Column = None, buyer: Column = None, date: Column = None, amount: Column = None, category: Column = None,
    one_buyer: Annotated[bool, Option("--one-buyer", help="The ledger has no buyer column: one buyer paid it all.")] = False,
    day_first: DayFirst = None,
    decimal: Annotated[Literal[".", ","] | None, Option(help="The decimal mark, where 1.234 leaves it open.")] = None,
    apply: Annotated[bool, Option("--apply", help="Treat the ledger as source data, to be published in bands and periods.")] = False,
    seed: Seed = 0,
    band_ratio: Annotated[float, Option(help="A band's top over its bottom. 1 is exact, and 0 is no amounts.")] = 10,
    period: Annotated[Period, Option(help="How finely dates are known. 'none' is no dates.")] = "month",
    min_subjects: MinSubjects = 1,
    treatment: Annotated[Treatment, Option(help="What happens to suppliers whose buyers fewer than that share.")] = "pool",
    keep_buyers: Annotated[int, Option(help="Merge all buyers but this many of the largest.")] = 0,
    pseudonyms: Annotated[Pseudonyms, Option(help="One per supplier, buyer or row, or none: totals only.")] = "supplier",
    ask: Annotated[list[str] | None, Option(metavar="BUYER", help="How many suppliers have this buyer? May be repeated.")] = None,
    public: Annotated[Path | None, Option(help="A public graph for seed and extend. Default: simulate one.")] = None,
    seeds: Annotated[int, Option(help="The buyers known when seed and extend starts.")] = 5,
    coverage: Annotated[float, Option(help="The share of edges in a simulated public graph.")] = 0.8,
    wrong_edges: Annotated[float, Option(help="The share of those that are wrong.")] = 0.05,
    margin: Annotated[float, Option(help="How far a match must clear the runner-up.")] = 0.2,
    epsilon: Annotated[float, Option(min=0, help="For randomised response among the defences.")] = 3,
    budget: Annotated[float, Option(help="The most spend, unique on its buyers, that passes.")] = 0.09,
    details: Details = False, as_json: AsJson = False,
) -> None:  # fmt: skip
    """Fingerprint suppliers by who pays them."""
    inputs = _Inputs(day_first=day_first, decimal=decimal, one_buyer=one_buyer)
    with output.working("Reading"):
        inputs.add(
            "ledger",
            ledger,
            {"supplier": supplier, "buyer": buyer, "date": date, "amount": amount, "category": category},
        )
        inputs.add("public_graph", public, {"supplier": supplier, "buyer": buyer}, loosely=True)
    chosen = LedgerControls().but(
        band_ratio=band_ratio,
        period=period,
        k=max(min_subjects, 1),
        treatment=treatment,
        keep_buyers=keep_buyers,
        pseudonyms=pseudonyms,
    )
    how = Extension().but(seeds=seeds, coverage=coverage, wrong_edges=wrong_edges, margin=margin)
    review = inputs.review(apply, seed=seed, controls=Controls(ledger=chosen), budget=Budget().but(spend_share=budget))
    with output.working("Fingerprinting"):
        study, result = inputs.desk.ledger(review), assessment.run_suppliers(review, inputs.desk)
        extras: dict[str, Any] = {}
        if fit := study.zipf_fit():
            extras["zipf"] = {
                "alpha": fit.alpha,
                "poor_fit": fit.poor,
                "model_unique": fit.model.expected_unique,
                "measured_unique": fit.measured_unique,
            }
        if ask:
            extras["asked"] = {"buyers": ask, "suppliers": len(partial.supplying(result.graph, ask))}
        if details or public:
            extras["seed_and_extend"] = study.extended(chosen, how).rounds
        if details:
            extras["buyers_unnamed"] = [vars(found) for found in study.structural_rounds(chosen)]
            extras |= {"partial_knowledge": study.pinned(chosen), "planted": vars(study.planted(chosen))}
            extras["defences"] = study.defences(chosen.k if chosen.k > 1 else 5, epsilon)
    _finish(result, result.figures(), extras, [], as_json)
