"""Co-location: two people who keep meeting, and the map of all who do."""

from functools import partial

import numpy as np
import streamlit as st

from pages.parts import colocation_pairs, frame, next_steps, show, tabs, trace_walks
from pages.parts.colocation_pairs import NOBODY_MEETS, described
from pages.parts.state import Session
from pages.parts.widgets import number, pick, setting, share
from riskcore.attacks.colocation import evidence, follow_up
from riskcore.attacks.colocation.outcome import Colocation
from riskcore.attacks.colocation.pairs import CORESIDENTS
from riskcore.core.clock import timezone_name
from riskcore.core.stats import counted, listed, percent

SCORES = {"observed": "Met", "expected": "By chance", "ppi": "Tie (PPI)"}
TIPS = {
    "expected": "How often their own habits would bring them together.",
    "ppi": "The strength of the tie, from 0 to 1. It means nothing where the meetings could be luck.",
}
KNOWN_PAIRS = {
    "ranking": "Ranking",
    "top_100": "Related, top 100 %",
    "top_1000": "Top 1,000 %",
    "exposed": "As many as are exposed %",
    "related_found": "Related found",
    "unrelated_accused": "Unrelated accused",
}


def screen(session: Session) -> None:
    with show.problems():
        result = session.result(Colocation)
        outcome = session.outcome(Colocation)
        show.finding(result)
        next_steps.draw(session, result)
        with st.container(), show.problems():
            if session.view.walking:
                trace_walks.one_pair(session, outcome)
            else:
                colocation_pairs.heatmap(session, outcome)
        show.cost(result)
    depth = {
        "Homes and crowds": homes_and_crowds,
        "Releases": releases,
        "Reliability": reliability,
        "One pair under each control": each_control,
    }
    tabs.of_attack(
        session,
        Colocation,
        {
            "Who is exposed": who_is_exposed,
            "Adversary": adversary,
            "For specialists": tabs.one_of("colocation depth", depth),
        },
    )


# Who is exposed


def who_is_exposed(session: Session, outcome: Colocation) -> None:
    pairs = follow_up.worth_listing(outcome)
    pair = colocation_pairs.chosen(session, outcome)
    if pair.empty:
        show.text(NOBODY_MEETS)
        return
    row = colocation_pairs.row_among(pairs, pair)
    left, right = st.columns([3, 2])
    with left:
        rows = described(session, outcome, pairs).assign(number=np.arange(len(pairs)) + 1)
        headings = {"number": "No.", "pair": "Pair", "finding": "Finding", **SCORES}
        choose = partial(colocation_pairs.choose, session, outcome, pairs)
        pick("pairs", rows, headings, row, choose, tips=TIPS, height=380)
    with right:
        meetings = evidence.meetings_of(outcome, pair)
        (name,) = colocation_pairs.names(session, outcome, pair)
        hidden = "At this setting they are off the list. " if row is None else ""
        told = evidence.explain(pair.iloc[0], meetings) if len(meetings) else "None of their meetings is published."
        show.text(f"{name}. {hidden}{told}")
        if len(meetings):
            meetings = meetings.assign(place=colocation_pairs.places(session, outcome, meetings))
            show.table(meetings, when_and_where(outcome), height=270)


def when_and_where(outcome: Colocation) -> dict[str, str]:
    """Return the headings of a table of stays."""
    return {"when": f"When ({timezone_name(outcome.source.table.timezone)})", "place": "Where"}


# Adversary


def adversary(session: Session, outcome: Colocation) -> None:
    with st.container(horizontal=True):
        number("People meet within (m)", "review.meetings.distance_m", 1.0, 10_000.0, 10.0)
        tip = "Also count one person following another to a rare place within this, as at a dead drop."
        number("Or follow each other within (min)", "review.meetings.lag_min", 0, 1440, 15, help=tip)
        number("Budget: strongest tie (PPI)", "review.budget.ppi", 0.01, 0.99, 0.05, help=TIPS["ppi"])
        share("Budget: pairs probably related", "review.budget.tail_share", 0.05)
    setting(st.checkbox, "Showing who lives together is acceptable", "review.meetings.accept_coresidents")


# For specialists


def each_control(session: Session, outcome: Colocation) -> None:
    pair = colocation_pairs.chosen(session, outcome)
    if pair.empty:
        show.text(NOBODY_MEETS)
        return
    with st.spinner("Attacking again under each control"):
        rows = follow_up.pair_under_controls(outcome, int(pair["a"].iloc[0]), int(pair["b"].iloc[0]))
    (name,) = colocation_pairs.names(session, outcome, pair)
    show.text(f"{name}, as each control is turned up from where it is now.")
    findings = rows["exposed"].map({True: "Exposed", False: "Not exposed"})
    rows = rows.assign(finding=findings, ppi=rows["ppi"].where(rows["exposed"]))
    show.table(rows, {"control": "Control", "finding": "Finding", **SCORES, "kept": "Events kept %"}, TIPS)
    st.caption(
        "A mask's offsets average out over many meetings, so blur does little. Suppression removes the place, unless "
        "wider cells or longer windows let enough people into it."
    )


def homes_and_crowds(session: Session, outcome: Colocation) -> None:
    left, right = st.columns(2, gap="large")
    with left:
        homes = outcome.having(CORESIDENTS)
        show.text(f"{counted(len(homes), 'pair')} seem to share a home, on 20 days or more.")
        show.table(described(session, outcome, homes), {"pair": "Pair", **SCORES}, TIPS, height=220)
    with right:
        cohorts = listed(f"{size} people" for size in outcome.cohorts) or "none"
        show.text(f"Shifts and crews: {cohorts}.")
        show.text(f"Crowd events: {len(outcome.crowds)}. Attending one adds nothing to a pair's score.")
        crowds = evidence.stays_table(outcome.before, outcome.crowds["stay"].to_numpy()).join(outcome.crowds["people"])
        crowds["place"] = colocation_pairs.places(session, outcome, crowds)
        show.table(crowds, when_and_where(outcome) | {"people": "People"})


def releases(session: Session, outcome: Colocation) -> None:
    if not outcome.each_file:
        show.text("There is one release. Add another on the Data page: two that each pass can fail together.")
        return
    listing = outcome.file_by_file()
    show.text(f"{listing.title}. {counted(outcome.shared_subjects, 'subject')} are in more than one.")
    exposed = [attacked.exposed_pairs for attacked in (*outcome.each_file, outcome)]
    rows = listing.rows.assign(exposed=exposed, verdict=listing.rows["verdict"].map(show.MARKS))
    show.table(rows, {**listing.headings, "exposed": "Exposed pairs"})


def reliability(session: Session, outcome: Colocation) -> None:
    planted = "found" if outcome.before.finds_planted_pair else "not found"
    everywhere, rare = ("too few" if ratio is None else f"{ratio:.2f}" for ratio in outcome.null_lambdas)
    unrelated_tip = "Over pairs presumed to be unrelated. Well above 1 warns of false alarms."
    tail_tip = "The share of pairs over the threshold at a 5 % false discovery rate."
    show.figures(
        [
            ("a planted pair", planted, "Two invented people who meet 12 times."),
            ("unrelated pairs × chance", everywhere, unrelated_tip),
            ("the same at rare places", rare, ""),
            ("pairs", f"{outcome.before.setup.pairs:,}", ""),
            ("over the threshold", f"{outcome.pairs_over_threshold:,}", "Mostly by chance."),
            ("of pairs probably related", percent(outcome.tail_share), tail_tip),
        ]
    )
    known = outcome.known_pairs
    if known is None:
        st.caption("Upload pairs known to be related or unrelated on the Data page, to check the attack on your data.")
        return
    show.table(evidence.check_known(outcome, known), KNOWN_PAIRS)
    st.caption(
        f"{len(known):,} known pairs are in the data. They are an incomplete truth, so each precision is a floor."
    )


frame.attack_page(Colocation, screen)
