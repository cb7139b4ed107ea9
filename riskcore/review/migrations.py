"""Review files of earlier formats, as documents of the present one.

Nothing here reads today's models, so that a change to one of them can't change what an old signature covers.
"""

import copy
import hashlib
import json
from typing import Any

Document = dict[str, Any]

SHARED_THE_BLUR = ("points", "traces", "trips")
TOTALS_PER_PERSON = (
    "This review published totals per person. No attack tested those, so Riskcore no longer makes them, and the "
    "review now describes the traces themselves. Choose how to publish them, such as counts, and sign again."
)

# Format 2's defaults, which its digests leave out. A key whose default was None is in no file.
_COUNTING = {"zones": False, "resolution": 8, "period": "all", "k": 1, "delta": 1e-6, "cap": 5, "clip": 100_000}
_LOCATED = {"k": 1, "places": "masked", "form": "rows", "counts": _COUNTING}
_FORMAT_2: Document = {
    "finished": [],
    "releases_linked": True,
    "controls": {
        "blur": {"radius_m": 300, "mask": "disc", "window_min": 15},
        "points": _LOCATED | {"coarsen": []},
        "trips": _LOCATED | {"coarsen": [], "widen": True},
        "traces": _LOCATED
        | {
            "remove_anchors": False,
            "anchor_m": 50,
            "remove_stays": False,
            "rotate": "never",
            "aggregates_only": False,
            "widen": True,
        },
        "ledger": {
            "band_ratio": 10,
            "period": "month",
            "k": 1,
            "treatment": "pool",
            "keep_buyers": 0,
            "pseudonyms": "supplier",
            "k_covers": "buyers",
            "merge_spellings": False,
            "withhold_categories": False,
            "counts": _COUNTING,
        },
    },
    "budget": {
        "strict": False,
        "pi_unique": 0.09,
        "pi_guess": 0.20,
        "pi_unique_area": 0.33,
        "singled_out": 0.09,
        "ppi": 0.30,
        "tail_share": 0.001,
        "spend_share": 0.09,
        "membership": 0.10,
        "epsilon": 1,
        "delta": 1e-6,
        "releases": 4,
    },
    "adversary": {"name": "An adversary", "coverage": 1, "skew": 0, "stale_share": 0, "absent_share": 0},
    "facts": {"known_points": 4, "of_trips": "one-end", "of_suppliers": "contract", "totals_public": False},
    "meetings": {"distance_m": 50, "lag_min": 0, "accept_coresidents": False},
    "tolerances": {"rows": 1.5, "area": 0.2, "earlier": 12},
}
_FORMAT_2_INPUT: Document = {"accepted": [], "paired": {}}
_FORMAT_2_LAYOUT = {"columns": {}, "one_buyer": False}
_FORMAT_2_EXTENT = {"square_m": 0, "places": {}}


def upgraded(document: Document) -> Document:
    """Return a document of format 1 or 2 in format 3. Its signature is left as it was."""
    new = with_present_keys(document)
    if document["format_version"] == 1:
        _size_homes_as_meetings(new)
    traces = document.get("controls", {}).get("traces", {})
    made_from = document.get("origin", {}).get("controls", {}).get("traces", {})
    if any(map(_totals_per_person, (traces, made_from))):
        new["notice"] = TOTALS_PER_PERSON
    return new | {"format_version": 3}


def _totals_per_person(controls: Document) -> bool:
    return bool(controls.get("aggregates_only")) and controls.get("form", "rows") == "rows"


def with_present_keys(document: Document) -> Document:
    """Return a copy with a blur for each dataset, and with no switch for the lax budget or for totals per person."""
    new = copy.deepcopy(document)
    new.get("budget", {}).pop("strict", None)
    origin = new.get("origin") or {}
    for controls in (new.get("controls", {}), origin.get("controls", {}), *new.get("pinned", ())):
        controls.get("traces", {}).pop("aggregates_only", None)
        if (blur := controls.pop("blur", None)) is not None:
            for dataset in SHARED_THE_BLUR:
                controls.setdefault(dataset, {})["blur"] = blur
    return new


def _size_homes_as_meetings(document: Document) -> None:
    """Give homes and workplaces the size of the meeting distance, as format 1 did."""
    distance_m = document.get("meetings", {}).get("distance_m", 50)
    for controls in (document.setdefault("controls", {}), *document.get("pinned", ())):
        controls.setdefault("traces", {})["anchor_m"] = distance_m


def changed_since_signed(document: Document) -> set[str]:
    """Return the parts of a format 2 document that differ from what was signed.

    Today's budget is the one that was then called strict, so an approval under any other finds its budget changed.
    """
    signed = document.get("decision", {}).get("signed", {})
    budget = document.get("budget", {}) | {"strict": True}
    now = _digests_of_format_2(document | {"budget": budget})
    return {part for part in now | signed if now.get(part) != signed.get(part)}


def _digests_of_format_2(document: Document) -> dict[str, str]:
    parts = _without_defaults(document, _FORMAT_2)
    inputs = document.get("inputs", [])
    totals = [file for file in document.get("origin", {}).get("files", []) if file["totals"]]
    covered = {
        "files": [entry["sha256"] for entry in (*inputs, *totals)],
        "columns": [_columns_of_format_2(entry) for entry in inputs],
        "controls": [parts.get(key) for key in ("controls", "finished", "releases_linked")],
        "budget": parts.get("budget"),
        "adversary": [parts.get(key) for key in ("adversary", "facts", "meetings")],
    }
    extents = document.get("reviewed", {}).items()
    limits = {
        "tolerances": parts.get("tolerances"),
        "reviewed": {dataset: _without_defaults(extent, _FORMAT_2_EXTENT) for dataset, extent in extents},
    }
    if any(limits.values()):
        covered["tolerances"] = {key: value for key, value in limits.items() if value}
    texts = {name: json.dumps(part, sort_keys=True, default=str) for name, part in covered.items()}
    return {name: hashlib.sha256(text.encode()).hexdigest()[:16] for name, text in texts.items()}


def _columns_of_format_2(entry: Document) -> Document:
    described = {key: value for key, value in entry.items() if key not in ("name", "sha256")}
    layout = _without_defaults(entry["layout"], _FORMAT_2_LAYOUT)
    return _without_defaults(described, _FORMAT_2_INPUT) | {"layout": layout}


def _without_defaults(table: Document, defaults: Document) -> Document:
    """Return the keys that are not at their default. A table that holds only defaults is at its own."""
    kept = {}
    for key, value in table.items():
        default = defaults.get(key)
        if isinstance(default, dict) and default:
            value = _without_defaults(value, default)
            default = {}
        if value != default:
            kept[key] = value
    return kept
