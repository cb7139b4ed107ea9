"""The depth below the co-location map."""

import streamlit as st

from pages.parts import colocation_pairs, panels, show
from pages.parts.colocation_pairs import SCORES, TIPS, described
from pages.parts.frame import Panel
from pages.parts.state import Session, guarded, number, setting
from riskcore.attacks.colocation import evidence, follow_up
from riskcore.attacks.colocation.outcome import Colocation
from riskcore.attacks.colocation.pairs import CORESIDENTS
from riskcore.core.clock import zone_name
from riskcore.core.stats import counted, listed, percent

KNOWN_PAIRS = {
    "ranking": "Ranking",
    "top_100": "Related, top 100 %",
    "top_1000": "Top 1,000 %",
    "exposed": "As many as are exposed %",
    "related_found": "Related found",
    "unrelated_accused": "Unrelated accused",
}


def each_control(session: Session, result: Colocation) -> None:
    if not len(pair := colocation_pairs.chosen(session, result)):
        show.text("No two people meet in this release.")
        return
    with st.spinner("Attacking again under each control"):
        cases = follow_up.pair_under_controls(result, int(pair["a"].iloc[0]), int(pair["b"].iloc[0]))
    show.text(f"{colocation_pairs.names(session, result, pair)[0]}, as each control is turned up from where it is now.")
    cases = cases.assign(finding=cases["exposed"].map({True: "Exposed", False: "Not exposed"}))
    cases["ppi"] = cases["ppi"].where(cases["exposed"])
    show.table(cases, {"control": "Control", "finding": "Finding", **SCORES, "kept": "Events kept %"}, TIPS)
    st.caption(
        "A mask's offsets average out over many meetings, so blur does little. Suppression removes the place, unless "
        "wider cells or longer windows let enough people into it."
    )


def suppression(session: Session, result: Colocation) -> None:
    if not len(former := result.formerly_exposed):
        show.text("No pair is exposed before suppression, so there is nothing for it to clear.")
        return
    with st.spinner("Trying each threshold"):
        sweep = follow_up.suppression_sweep(result)
    k, kept, left_exposed = sweep.iloc[-1]
    clears = f"The smallest threshold that clears every pair is k = {k:.0f}, which removes {percent(1 - kept)}."
    show.text(f"No threshold up to {k:.0f} clears every pair." if left_exposed else clears)
    if not left_exposed and k != result.release.controls.k:
        st.button(f"Use k = {k:.0f}", on_click=guarded(session.put), args=("review.controls.traces.k", int(k)))
    left, right = st.columns(2)
    with left:
        show.table(sweep, {"k": "Threshold", "exposed_pairs": "Pairs still exposed", "kept": "Events kept %"})
    with right:
        headings = {"pair": "Exposed before", "observed": "Met", "still_exposed": "Exposed now"}
        show.table(described(session, result, former), headings)
    if result.artefacts:
        others = counted(result.artefacts, "other pair")
        show.text(f"Suppression makes {others} look related, by keeping only the moments when people coincide.")


def set_apart(session: Session, result: Colocation) -> None:
    left, right = st.columns(2, gap="large")
    with left:
        homes = result.having(CORESIDENTS)
        show.text(f"{counted(len(homes), 'pair')} seem to share a home, on 20 days or more.")
        show.table(described(session, result, homes), {"pair": "Pair", **SCORES}, TIPS, height=220)
    with right:
        show.text(f"Shifts and crews: {listed(f'{size} people' for size in result.cohorts) or 'none'}.")
        show.text(f"Crowd events: {len(result.crowds)}. Attending one adds nothing to a pair's score.")
        crowds = evidence.stays_table(result.before, result.crowds["stay"].to_numpy()).join(result.crowds["people"])
        crowds["place"] = colocation_pairs.places(session, result, crowds)
        show.table(
            crowds, {"when": f"When ({zone_name(result.source.table.timezone)})", "place": "Where", "people": "People"}
        )


def releases(session: Session, result: Colocation) -> None:
    if not result.each_file:
        show.text("There is one release. Add another on the Data page: two that each pass can fail together.")
        return
    found = result.file_by_file()
    show.text(f"{found.title}. {counted(result.shared_subjects, 'subject')} are in more than one.")
    exposed = [one.exposed_pairs for one in (*result.each_file, result)]
    show.table(
        found.rows.assign(exposed=exposed, verdict=found.rows["verdict"].map(show.MARKS)),
        {**found.headings, "exposed": "Exposed pairs"},
    )


def reliability(session: Session, result: Colocation) -> None:
    everywhere, rare = ("too few" if value is None else f"{value:.2f}" for value in result.null_lambdas)
    figures = [
        (
            "a planted pair",
            "found" if result.before.finds_planted_pair else "not found",
            "Two invented people who meet 12 times.",
        ),
        (
            "unrelated pairs × chance",
            everywhere,
            "Over pairs presumed to be unrelated. Well above 1 warns of false alarms.",
        ),
        ("the same at rare places", rare, ""),
        ("pairs", f"{result.before.setup.pairs:,}", ""),
        ("over the threshold", f"{result.pairs_over_threshold:,}", "Mostly by chance."),
        (
            "of pairs probably related",
            percent(result.tail_share),
            "The share of pairs over the threshold at a 5 % false discovery rate.",
        ),
    ]
    show.figures(figures)
    if (known := result.known_pairs) is None:
        st.caption("Upload pairs known to be related or unrelated on the Data page, to check the attack on your data.")
        return
    show.table(evidence.check_known(result, known), KNOWN_PAIRS)
    st.caption(
        f"{len(known):,} known pairs are in the data. They are an incomplete truth, so each precision is a floor."
    )


def adversary(session: Session, result: Colocation) -> None:
    with st.container(horizontal=True):
        number("People meet within (m)", "review.meetings.distance_m", 1.0, 10_000.0, 10.0)
        tip = "Also count one person following another to a rare place within this, as at a dead drop."
        number("Or follow each other within (min)", "review.meetings.lag_min", 0, 1440, 15, help=tip)
        number("Budget: strongest tie (PPI)", "review.budget.ppi", 0.01, 0.99, 0.05, help=TIPS["ppi"])
        panels.share(session, "Budget: pairs probably related", "review.budget.tail_share", 0.05)
    setting(st.checkbox, "Showing who lives together is acceptable", "review.meetings.accept_coresidents")


TABS: dict[str, Panel[Colocation]] = {
    "Who is exposed": colocation_pairs.pairs_and_meetings,
    "What would help": panels.OneOf("colocation help", {"Suppression": suppression, "Each control": each_control}),
    "Adversary": adversary,
    "For specialists": panels.OneOf(
        "colocation depth", {"Homes and crowds": set_apart, "Releases": releases, "Reliability": reliability}
    ),
}
