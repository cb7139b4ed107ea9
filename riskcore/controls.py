"""The controls as users meet them: on a page, in its address, and in a sentence."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from riskcore.masks import MASKS
from riskcore.settings import ZONED, Controls, Dataset, Form
from riskcore.zones import Hexagons

RADII_M = (0, 10, 25, 50, 75, 100, 125, 150, 175, 200, 250, 300, 350, 400, 450, 500, 600, 750, 1000, 1250, 1500, 2000)
WINDOWS_MIN = (0, 5, 10, 15, 20, 30, 45, 60, 90, 120, 180, 240, 360, 480, 720, 1440)
THRESHOLDS = (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 20, 25, 30, 40, 50)
BAND_RATIOS = (1, 1.25, 1.5, 2, 3, 5, 10, 100, 0)
PERIODS = {"month": "by month", "quarter": "by quarter", "year": "by year", "none": "no dates"}
TREATMENTS = {"pool": "Pool as “other”", "drop-edges": "Drop their smallest links"}
PLACES = {"masked": "Masked positions", "zones": "Your zones", "hexagons": "Hexagons"}
POINT_PLACES = PLACES | {"adaptive": "A mask that grows where sparse"}
FORMS = {"rows": "Rows", "trips": "Trips, with no pseudonym"}
ROTATIONS = {"never": "Never", "week": "Every week", "day": "Every day", "outing": "Every outing"}
FINGERPRINTS = {
    "buyers": "Their buyers",
    "rhythm": "Buyers and payment rhythm",
    "amount": "Buyers, rhythm and total",
    "contract": "Buyers and one contract",
}
PSEUDONYMS = {
    "supplier": "One per supplier",
    "buyer": "One per supplier and buyer",
    "row": "One per payment",
    "totals": "None: totals only",
}
HELP = {
    "radius": "How far each point may be moved, or how far a hexagon reaches.",
    "window": "Times are rounded down to windows this long.",
    "k_points": "Drop records whose cell and attributes fewer than k people share.",
    "k_traces": "Drop events where fewer than k people are in the cell during the window.",
    "k_trips": "Each end of a trip must share its place and window with at least k trips.",
    "widen": "Try rare trips in windows of 1 hour, 4 hours and a day. Drop only what is left.",
    "bands": "Each band's top is this many times its bottom.",
    "period": "How finely dates are published.",
    "k_ledger": "Treat suppliers whose fingerprint fewer than k share.",
    "keep_buyers": "0 merges none.",
}


@dataclass(frozen=True)
class Control:
    """`name` is its parameter in the URL, `path` its place in `Controls`, and `text` puts a value in words."""

    name: str
    path: str
    label: str
    widget: Literal["slider", "choice", "switch", "number"]
    stops: Sequence[Any] = ()
    text: Callable[[Any], str] = str
    forms: Sequence[Form] = ()  # the forms of release that it bears on, if not all

    def applies_to(self, dataset: Dataset, controls: Controls) -> bool:
        own = self.path.startswith(dataset) or (self.path.startswith("blur") and dataset != "ledger")
        return own and (not self.forms or controls.form(dataset) in self.forms)


def _metres(radius_m: float) -> str:
    return f"{radius_m:,g} m" if radius_m else "off"


def _duration(minutes: int) -> str:
    return "off" if not minutes else f"{minutes} min" if minutes < 120 else f"{minutes / 60:g} h"


def _threshold(k: int) -> str:
    return "off" if k == 1 else f"k = {k}"


def _bands(ratio: float) -> str:
    return f"{ratio:g}× bands" if ratio > 1 else "exact amounts" if ratio else "no amounts"


CONTROLS = (
    Control("radius", "blur.radius_m", "Mask radius", "slider", RADII_M, _metres),
    Control("window", "blur.window_min", "Cloak window", "slider", WINDOWS_MIN, _duration),
    Control("k_points", "points.k", "Suppression threshold", "slider", THRESHOLDS, _threshold),
    Control("k_traces", "traces.k", "Suppression threshold", "slider", THRESHOLDS, _threshold),
    Control("k_trips", "trips.k", "Suppression threshold", "slider", THRESHOLDS, _threshold),
    Control("bands", "ledger.band_ratio", "Mask: amounts", "slider", BAND_RATIOS, _bands),
    Control("period", "ledger.period", "Cloak: dates", "slider", tuple(PERIODS), PERIODS.__getitem__),
    Control("k_ledger", "ledger.k", "Suppression threshold", "slider", THRESHOLDS, _threshold),
    Control("places_points", "points.places", "Places", "choice", tuple(POINT_PLACES), POINT_PLACES.__getitem__),
    Control("places_traces", "traces.places", "Places", "choice", tuple(PLACES), PLACES.__getitem__),
    Control("places_trips", "trips.places", "Places", "choice", tuple(PLACES), PLACES.__getitem__),
    Control("form_traces", "traces.form", "Publish as", "choice", tuple(FORMS), FORMS.__getitem__),
    Control("widen", "trips.widen", "Widen before dropping", "switch"),
    Control("widen_traces", "traces.widen", "Widen before dropping", "switch", forms=["trips"]),
    Control("mask", "blur.mask", "Mask shape", "choice", tuple(MASKS), lambda name: MASKS[name].label),
    Control("anchors", "traces.remove_anchors", "Remove homes and workplaces", "switch", forms=["traces"]),
    Control("stays", "traces.remove_stays", "Remove every place where people stay", "switch", forms=["traces"]),
    Control("rotate", "traces.rotate", "New pseudonyms", "choice", tuple(ROTATIONS), ROTATIONS.__getitem__, ["traces"]),
    Control("totals", "traces.aggregates_only", "Publish totals per person only", "switch", forms=["traces"]),
    Control("treatment", "ledger.treatment", "Rare suppliers", "choice", tuple(TREATMENTS), TREATMENTS.__getitem__),
    Control("covers", "ledger.k_covers", "Rare by", "choice", tuple(FINGERPRINTS), FINGERPRINTS.__getitem__),
    Control("pseudonyms", "ledger.pseudonyms", "Pseudonyms", "choice", tuple(PSEUDONYMS), PSEUDONYMS.__getitem__),
    Control("keep_buyers", "ledger.keep_buyers", "Merge buyers, keeping the largest", "number"),
    Control("spellings", "ledger.merge_spellings", "Merge spellings of one firm", "switch"),
    Control("categories", "ledger.withhold_categories", "Withhold categories", "switch"),
)


def describe(controls: Controls, dataset: Dataset) -> str:
    """One dataset's settings in words."""
    parts = _ledger_parts(controls) if dataset == "ledger" else _located_parts(controls, dataset)
    return ", ".join(parts)


def _located_parts(controls: Controls, dataset: Dataset) -> list[str]:
    if controls.form(dataset) == "traces" and controls.traces.aggregates_only:
        return ["totals per person only"]
    blur, chosen, form = controls.blur, controls.get(dataset), controls.form(dataset)
    parts = ["cut into trips"] if form == "trips" != dataset else []
    if chosen.places in ZONED:
        parts.append("in zones" if chosen.places == "zones" else f"in {Hexagons.of_size(blur.radius_m).label}")
    else:
        grows = " that grows where addresses are sparse" if chosen.places == "adaptive" else ""
        parts.append(f"{blur.radius_m:g} m {blur.mask} mask{grows}")
    parts += [f"{blur.window_min} min windows" if blur.window_min else "exact times", f"k = {chosen.k}"]
    if form == "trips" and chosen.k > 1:
        parts.append("widening before dropping" if chosen.widen else "dropping only")
    if form == "traces" and chosen.remove_anchors:
        parts.append("homes and workplaces removed")
    if form == "traces" and chosen.remove_stays:
        parts.append("places where people stay removed")
    if form == "traces" and chosen.rotate != "never":
        parts.append(f"new pseudonyms every {chosen.rotate}")
    for how in getattr(chosen, "coarsen", ()):
        coarse = f"in bands of {how.size}" if how.rule == "bands" else f"cut to {how.size} characters"
        parts.append(f"{how.column} {coarse if how.size else 'withheld'}")
    return parts


def _ledger_parts(controls: Controls) -> list[str]:
    ledger = controls.ledger
    if ledger.pseudonyms == "totals":
        parts = ["totals by buyer and category", f"k = {ledger.k}"]
    else:
        parts = [_bands(ledger.band_ratio), "no dates" if ledger.period == "none" else f"dates by {ledger.period}"]
        treatment = "by pooling" if ledger.treatment == "pool" else "by dropping edges"
        parts.append(f"k = {ledger.k} {treatment}" if ledger.k > 1 else "k = 1")
        if ledger.k > 1 and ledger.k_covers != "buyers":
            parts.append(f"counted on {FINGERPRINTS[ledger.k_covers].lower()}")
    if ledger.withhold_categories:
        parts.append("no categories")
    if ledger.merge_spellings:
        parts.append("spellings merged")
    if ledger.keep_buyers:
        parts.append(f"all but {ledger.keep_buyers} buyers merged")
    if ledger.pseudonyms in ("buyer", "row"):
        parts.append(f"a pseudonym per {ledger.pseudonyms}")
    return parts
