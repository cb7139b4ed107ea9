"""The join's figures as sentences, a chart, tables and JSON."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from riskcore.attacks.join import anonymity, inference, stronger
from riskcore.attacks.join.figures import JoinFigures
from riskcore.attacks.outcome import Chart, Listing
from riskcore.core import areas
from riskcore.core.stats import percent, spoken

CURVE = {
    "knows": "Knowledge",
    "pi_unique": "Picked out %",
    "interval": "95 % interval of it",
    "pi_correct": "Rightly %",
    "pi_guess": "Guessed at random %",
    "median_candidates": "Median candidates",
    "targets_with_no_candidate": "With no candidate",
}
AREA_KEYS = ["name", "targets", "pi_unique"]


def knowledge(attributes: Sequence[str]) -> str:
    """Return a phrase such as "the address, age and sex"."""
    if not attributes:
        return "the address alone"
    names = list(map(spoken, attributes))
    return ", ".join(["the address", *names[:-1]]) + f" and {names[-1]}"


def who_knows(join: JoinFigures, attributes: Sequence[str]) -> str:
    """Return the subject of a sentence, such as "A data broker who knows the address and age"."""
    return f"{join.who.name} who knows {knowledge(attributes)}"


def counted_as(join: JoinFigures) -> str:
    """Return the word for the targets. Those copied from records that name nobody are not known to be people."""
    source = join.knowledge.origin or join.source
    return "people" if join.targets_are_uploaded or source.table.intake.owner else "records"


def adversary(join: JoinFigures) -> str:
    """Return who attacks, and where their table comes from."""
    who = join.who
    sentences = [f"{who_knows(join, join.known)}."]
    if join.targets_are_uploaded:
        sentences.append("The table of targets was supplied.")
    else:
        flaws = f"{percent(who.stale_share)} stale addresses and {percent(who.absent_share)} absent"
        sentences.append(f"The simulated table covers {percent(who.coverage)} of {counted_as(join)}, with {flaws}.")
        if join.knowledge.side_table("addresses") is None:
            sentences.append("Its attributes are all right, so the figures are an upper bound for this knowledge.")
    if join.records.spread_m is not None:
        sentences.append("They know the rule, and so which group each target is in.")
    if len(join.source.parts) > 1:
        how = "intersected over the releases" if join.source.linked else "taken from each target's best release"
        sentences.append(f"Candidates are {how}.")
    return " ".join(sentences)


def step_names(join: JoinFigures) -> list[str]:
    return ["address", *(f"+ {name}" for name in join.shown_curve[-1].attributes)]


def every_attack(join: JoinFigures) -> list[dict[str, Any]]:
    """Return a row for each attack other than the plain count."""
    has_truth = join.truth is not None
    counting = [stronger.from_counts(strategy.name, strategy.counts, has_truth) for strategy in join.strategies[1:]]
    return [vars(result) for result in counting + join.stronger]


def chart(join: JoinFigures) -> Chart:
    rates = [step.pi_unique for step in join.shown_curve]
    return Chart("Picked out", step_names(join), rates, join.knowledge.budget.pi_unique, judged=len(join.known) + 1)


def listings(join: JoinFigures) -> list[Listing]:
    curve = _curve_listing(join)
    if not join.anonymity:
        return [curve]
    worst_areas = pd.concat([table.head(3) for table in join.by_area])
    return [
        curve,
        Listing("Stronger attacks", pd.DataFrame(every_attack(join)), stronger.HEADINGS),
        Listing("The worst areas and times of day", worst_areas, areas.HEADINGS),
        Listing("Familiar measures", pd.DataFrame([vars(join.anonymity)]), anonymity.HEADINGS),
        Listing("The most isolated records", join.hiding_places.head(20), anonymity.PLACE_HEADINGS, private=True),
    ]


def _curve_listing(join: JoinFigures) -> Listing:
    names = step_names(join)
    names[len(join.known)] += " ◀ adversary"
    intervals = [" to ".join(map(percent, step.intervals["pi_unique"])) for step in join.shown_curve]
    rows = pd.DataFrame(map(vars, join.shown_curve)).assign(knows=names, interval=intervals)
    breaks = "No step breaks the budget"
    if join.first_break:
        breaks = f"Knowing {knowledge(join.first_break.attributes)} first breaks the budget"
    return Listing(f"{len(join.records):,} records against {len(join.targets):,} targets. {breaks}", rows, CURVE)


def as_json(join: JoinFigures) -> dict[str, Any]:
    harmless = inference.harmless_values(join)
    figures = {
        "records": len(join.records),
        "targets": len(join.targets),
        "budget": join.knowledge.budget.pi_unique,
        "adversary": join.who.name,
        "known_attributes": join.known,
        "first_break": list(join.first_break.attributes) if join.first_break else None,
        "curve": [vars(step) for step in join.curve],
        "worst_subgroup": join.worst_subgroup,
        "inferred": max((secret.inferred for secret in join.secrets if secret.value not in harmless), default=None),
        "stronger": every_attack(join),
        "areas": join.by_area.by_place[AREA_KEYS].to_dict("records"),
        "times_of_day": join.by_area.by_hour[AREA_KEYS].to_dict("records"),
        "with_sensitive_value": vars(join.shown_curve[-1]) if len(join.shown_curve) > len(join.curve) else None,
    }
    if join.anonymity:
        figures["anonymity"] = vars(join.anonymity)
    return figures
