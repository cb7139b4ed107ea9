"""Co-location's figures as sentences, a chart, tables and JSON."""

from typing import Any

import numpy as np
import pandas as pd

from riskcore.attacks.colocation.figures import ColocationFigures
from riskcore.attacks.colocation.pairs import CORESIDENTS, EXPOSED
from riskcore.attacks.colocation.score import LEVELS, ratio_at
from riskcore.attacks.outcome import Chart, Listing

CHARTED_PAIRS = 12
LISTED_PAIRS = 20
SCORES = {"observed": "Met", "expected": "Expected", "lambda": "× chance", "ppi": "PPI"}
PAIRS = {"subject_a": "One", "subject_b": "Other", **SCORES, "status": "Finding"}
FILES = {"name": "Release", "verdict": "Verdict", "subjects": "Subjects"}
SUMMARY = {
    "subjects": "Subjects",
    "events": "Events",
    "pairs": "Pairs",
    "ppi_threshold": "PPI threshold",
    "lambda_threshold": "That is, × chance",
    "null_lambda": "Unrelated pairs × chance",
    "cohorts": "Cohorts",
    "self_check": "A planted pair was found",
}


def adversary(result: ColocationFigures) -> str:
    """Return who attacks, and what counts as a meeting."""
    meetings = result.knowledge.meetings
    lag = f", or follow each other within {meetings.lag_min} min" if meetings.lag_min else ""
    accepted = " The reviewer accepts that it shows who lives together." if meetings.accept_coresidents else ""
    joining = ", who joins up the pseudonyms that change" if result.trace_of is not None else ""
    return f"Someone with the release alone{joining}. People meet within {meetings.distance_m:g} m{lag}.{accepted}"


def named(result: ColocationFigures, pairs: pd.DataFrame) -> pd.DataFrame:
    """Return the pairs with their subjects as the file spells them."""
    names = result.before.setup.names
    pairs = pairs.reset_index(drop=True)
    subjects = pd.DataFrame({"subject_a": names[pairs["a"]], "subject_b": names[pairs["b"]]})
    scores = pairs[[*SCORES, "evidence"]].assign(exposed=pairs["status"] == EXPOSED, status=pairs["status"])
    return subjects.join(scores).assign(scored_at=np.array(LEVELS)[pairs["level"]])


def chart(result: ColocationFigures) -> Chart:
    evidence = result.ranking["evidence"].head(CHARTED_PAIRS).tolist()
    ranks = [f"pair {rank + 1}" for rank in range(len(evidence))]
    return Chart("Evidence", ranks, evidence, result.before.setup.beyond_chance, shares=False, behind=[1] * len(ranks))


def listings(result: ColocationFigures) -> list[Listing]:
    figures = as_json(result)
    tables = [
        Listing("What was searched", pd.DataFrame([figures | {"cohorts": len(result.cohorts)}]), SUMMARY),
        Listing("The worst pairs", pd.DataFrame(figures["worst_pairs"] + figures["coresidents"]), PAIRS, private=True),
    ]
    if result.each_file:
        tables.append(file_by_file(result))
    return tables


def file_by_file(result: ColocationFigures) -> Listing:
    """Return the verdict on each file alone, and on all together."""
    outcomes = [*result.each_file, result]
    rows = {
        "name": [*(part.name for part in result.source.parts), "All together"],
        "verdict": [outcome.verdict for outcome in outcomes],
        "subjects": [f"{len(outcome.after.setup.names):,}" for outcome in outcomes],
    }
    title = "Releases"
    if as_json(result)["emergent_risk"]:
        title = "Each release passes alone: the risk emerges only when they are put together"
    return Listing(title, pd.DataFrame(rows), FILES)


def as_json(result: ColocationFigures, top: int = LISTED_PAIRS) -> dict[str, Any]:
    threshold = result.knowledge.budget.ppi
    figures = {
        "subjects": len(result.before.setup.names),
        "events": len(result.before.traces),
        "events_kept": len(result.after.traces),
        "pairs": result.before.setup.pairs,
        "ppi_threshold": threshold,
        "lambda_threshold": ratio_at(threshold),
        "max_ppi": float(result.table["ppi"].to_numpy().max(initial=0)),
        "pairs_over_threshold": result.pairs_over_threshold,
        "tail_share": result.tail_share,
        "exposed_pairs": result.exposed_pairs,
        "formerly_exposed_pairs": len(result.formerly_exposed),
        "accused_by_chance": result.artefacts,
        "null_lambda": result.null_lambdas[0],
        "null_lambda_rare": result.null_lambdas[1],
        "self_check": result.before.finds_planted_pair,
        "cohort_sizes": result.cohorts,
        "crowd_sizes": result.crowds["people"].tolist(),
        "coresident_pairs": len(result.having(CORESIDENTS)),
        "coresidents": named(result, result.having(CORESIDENTS).head(top)).to_dict("records"),
        "worst_pairs": named(result, result.ranking.head(top)).to_dict("records"),
    }
    if result.each_file:
        passes_alone = [file.verdict == "pass" for file in result.each_file]
        together = result.verdict
        figures["per_release_pass"] = passes_alone
        figures["joined_pass"] = together == "pass"
        figures["emergent_risk"] = all(passes_alone) and together == "fail"
        figures["shared_subjects"] = result.shared_subjects
    return figures
