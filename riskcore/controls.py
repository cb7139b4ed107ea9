"""The controls as users meet them: on a page, in its address, and in a sentence."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from riskcore.masks import MASKS
from riskcore.protect.noise import most_advantage
from riskcore.settings import DATASETS, ZONED, Controls, Counting, Dataset, Form, forms_of
from riskcore.zones import RESOLUTIONS, Hexagons

RADII_M = (0, 10, 25, 50, 75, 100, 125, 150, 175, 200, 250, 300, 350, 400, 450, 500, 600, 750, 1000, 1250, 1500, 2000)
WINDOWS_MIN = (0, 5, 10, 15, 20, 30, 45, 60, 90, 120, 180, 240, 360, 480, 720, 1440)
THRESHOLDS = (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 20, 25, 30, 40, 50)
BAND_RATIOS = (1, 1.25, 1.5, 2, 3, 5, 10, 100, 0)
PERIODS = {"month": "by month", "quarter": "by quarter", "year": "by year", "none": "no dates"}
TREATMENTS = {"pool": "Pool as “other”", "drop-edges": "Drop their smallest links"}
PLACES = {"masked": "Masked positions", "zones": "Your zones", "hexagons": "Hexagons"}
POINT_PLACES = PLACES | {"adaptive": "A mask that grows where sparse"}
FORMS = {"rows": "Rows", "trips": "Trips, with no pseudonym", "counts": "Counts"}
SPANS = {"hour": "by hour", "day": "by day", "week": "by week", "month": "by month", "all": "all in one"}
EPSILONS = (0.1, 0.2, 0.3, 0.5, 0.75, 1, 1.5, 2, 3, 5, None)
COUNTED: tuple[Dataset, ...] = ("points", "traces", "trips")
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
COUNTS_HELP = {
    "size": "How wide a hexagon is.",
    "span": "How long a period each count covers.",
    "hide": "Hide the cells that hold fewer than k people.",
    "epsilon": "Noise that hides each person or supplier. An even bet on whether someone is in the data can then be "
    "won at most this often, whatever else the adversary knows.",
    "cap": "The most visits, trips or totals that one person or supplier adds. A higher cap needs more noise.",
    "clip": "The most that one supplier adds to one total. A higher limit needs more noise.",
}
HELP |= {f"{name}_{dataset}": text for name, text in COUNTS_HELP.items() for dataset in DATASETS}


@dataclass(frozen=True)
class Control:
    """`name` is its parameter in the URL, `path` its place in `Controls`, and `text` puts a value in words."""

    name: str
    path: str
    label: str
    widget: Literal["slider", "choice", "switch", "number"]
    stops: Sequence[Any] = ()
    text: Callable[[Any], str] = str
    forms: Sequence[Form] = ()  # the forms of release that it bears on, if not all but counts
    when: Callable[[Any], object] = bool  # whether the dataset's other controls leave it anything to do

    def stops_with(self, value: Any) -> list[Any]:
        """A value from a file or a link may lie between the stops."""
        stops = list(self.stops)
        if value not in stops:
            stops.insert(sum(stop < value for stop in stops if stop or stop is stops[0]), value)
        return stops

    def applies_to(self, dataset: Dataset, controls: Controls) -> bool:
        own = self.path.startswith(dataset) or (self.path.startswith("blur") and dataset != "ledger")
        suits = controls.form(dataset) in self.forms if self.forms else controls.form(dataset) != "counts"
        return own and suits and bool(self.when(controls.get(dataset)))


def _metres(radius_m: float) -> str:
    return f"{radius_m:,g} m" if radius_m else "off"


def _duration(minutes: int) -> str:
    return "off" if not minutes else f"{minutes} min" if minutes < 120 else f"{minutes / 60:g} h"


def _threshold(k: int) -> str:
    return "off" if k == 1 else f"k = {k}"


def _bands(ratio: float) -> str:
    return f"{ratio:g}× bands" if ratio > 1 else "exact amounts" if ratio else "no amounts"


def _across(resolution: int) -> str:
    return f"{float(f'{2 * Hexagons(resolution).radius_m:.2g}'):,.0f} m"


def _privacy_loss(epsilon: float | None) -> str:
    return "no noise" if epsilon is None else f"{epsilon:g}: {50 + 50 * most_advantage(epsilon, 0):.0f} % right"


def _in_hexagons(chosen: Any) -> bool:
    return not chosen.counts.zones


def _in_totals(chosen: Any) -> bool:
    return getattr(chosen, "pseudonyms", "totals") == "totals"


def _noisy(chosen: Any) -> bool:
    return _in_totals(chosen) and chosen.counts.epsilon is not None


def _of_counts(dataset: Dataset) -> list[Control]:
    def control(name: str, setting: str, *rest: Any, **more: Any) -> Control:
        more["forms"] = ["ledger" if dataset == "ledger" else "counts"]
        return Control(f"{name}_{dataset}", f"{dataset}.counts.{setting}", *rest, **more)

    noise = [
        control("epsilon", "epsilon", "Privacy loss ε", "slider", EPSILONS, _privacy_loss, when=_in_totals),
        control("cap", "cap", "Cap on one contributor", "number", when=_noisy),
    ]
    if dataset == "ledger":
        return [*noise, control("clip", "clip", "Most from a supplier in a total", "number", when=_noisy)]
    return [
        control("size", "resolution", "Zone size", "slider", tuple(RESOLUTIONS)[::-1], _across, when=_in_hexagons),
        control("span", "period", "Period", "slider", tuple(SPANS), SPANS.__getitem__),
        control("hide", "k", "Suppression threshold", "slider", THRESHOLDS, _threshold),
        *noise,
        control("zones", "zones", "Count in your zones", "switch"),
    ]


def _form(dataset: Dataset) -> Control:
    stops = ("rows", *forms_of(dataset)[1:])
    return Control(
        f"form_{dataset}", f"{dataset}.form", "Publish as", "choice", stops, FORMS.__getitem__, forms_of(dataset)
    )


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
    *map(_form, COUNTED),
    *(control for dataset in DATASETS for control in _of_counts(dataset)),
    Control("widen", "trips.widen", "Widen before dropping", "switch"),
    Control("widen_traces", "traces.widen", "Widen before dropping", "switch", forms=["trips"]),
    Control("mask", "blur.mask", "Mask shape", "choice", tuple(MASKS), lambda name: MASKS[name].label),
    Control("anchors", "traces.remove_anchors", "Remove homes and workplaces", "switch", forms=["traces"]),
    Control("stays", "traces.remove_stays", "Remove every place where people stay", "switch", forms=["traces"]),
    Control("rotate", "traces.rotate", "New pseudonyms", "choice", tuple(ROTATIONS), ROTATIONS.__getitem__, ["traces"]),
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
    if controls.form(dataset) == "counts":
        return _count_parts(controls.get(dataset).counts, dataset)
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


def _count_parts(counting: Counting, dataset: Dataset) -> list[str]:
    where = "zones" if counting.zones else Hexagons(counting.resolution).label
    parts = [f"{'flows' if dataset == 'trips' else 'counts'} in {where}", SPANS[counting.period]]
    parts += [f"{word} {day}" for word, day in (("from", counting.first_day), ("to", counting.last_day)) if day]
    if counting.epsilon is None:
        return [*parts, "exact", f"k = {counting.k}"]
    return [*parts, *_noise_parts(counting), *([f"k = {counting.k}"] if counting.k > 1 else [])]


def _noise_parts(counting: Counting) -> list[str]:
    return [f"noise at ε = {counting.epsilon:g}", f"a cap of {counting.cap}"]


def _ledger_parts(controls: Controls) -> list[str]:
    ledger = controls.ledger
    if ledger.pseudonyms == "totals":
        parts = ["totals by buyer and category", f"k = {ledger.k}"]
        if _noisy(ledger):
            parts[1:] = [*_noise_parts(ledger.counts), f"amounts clipped at {ledger.counts.clip:,}"]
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
