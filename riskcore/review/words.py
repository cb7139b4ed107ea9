"""Settings in words, for the app, the command line and the report."""

from riskcore.review.file import Dataset
from riskcore.settings import Controls

WHAT_IF = "This is a what-if on data that Riskcore altered. Only an audit of the exported file approves that file."


def describe_bands(ratio: float) -> str:
    return f"{ratio:g}× bands" if ratio > 1 else "exact amounts" if ratio else "no amounts"


def describe(controls: Controls, dataset: Dataset) -> str:
    """One dataset's settings in words."""
    if dataset == "ledger":
        ledger = controls.ledger
        parts = [
            describe_bands(ledger.band_ratio),
            "no dates" if ledger.period == "none" else f"dates by {ledger.period}",
            f"k = {ledger.k}"
            + {"pool": " by pooling", "drop-edges": " by dropping edges"}[ledger.treatment] * (ledger.k > 1),
            f"all but {ledger.keep_buyers} buyers merged" * bool(ledger.keep_buyers),
            {"supplier": "", "totals": "totals only"}.get(ledger.pseudonyms, f"a pseudonym per {ledger.pseudonyms}"),
        ]
        return ", ".join(filter(None, parts))
    if dataset == "traces" and controls.traces.aggregates_only:
        return "totals per person only"
    blur = controls.blur
    parts = [
        f"{blur.radius_m:g} m {blur.mask} mask",
        f"{blur.window_min} min windows" if blur.window_min else "exact times",
    ]
    parts.append(f"k = {getattr(controls, dataset).k}")
    if dataset == "traces":
        return ", ".join(parts + ["homes and workplaces removed"] * controls.traces.remove_anchors)
    for how in controls.points.coarsen:
        coarse = f"in bands of {how.size}" if how.rule == "bands" else f"cut to {how.size} characters"
        parts.append(f"{how.column} {coarse if how.size else 'withheld'}")
    return ", ".join(parts)
