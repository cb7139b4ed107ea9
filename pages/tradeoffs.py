"""Trade-offs: what each setting and each form of release costs, and which to take."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, combinations

import streamlit as st

from pages.parts import frame, live, purpose, searching, show, tradeoff_board, undo, usefulness_tab
from pages.parts.addresses import PAGES
from pages.parts.marks import figure
from pages.parts.state import Searching, Session
from pages.parts.widgets import control, guarded
from riskcore.core.stats import listed, percent
from riskcore.protect.controls import DatasetControls
from riskcore.review.candidate import Candidate
from riskcore.review.plan import as_searched
from riskcore.review.search import DatasetSearch
from riskcore.review.sweep import Sweep, with_controls
from riskcore.review.tracks import Plane, Track, best_buy, coarse_first, tracks_of


def screen(session: Session) -> None:
    review = session.review
    dataset = session.view.dataset
    if dataset is None or not review.of(dataset):
        show.banner("none", "There is no source data to weigh.")
        st.page_link(PAGES["Data"], label="Upload a file, or take the sample", icon=":material/upload:")
        return
    sweep = session.sweeps.of_exports(review, session.workspace, dataset)
    tracks = tracks_of(sweep)
    plane = plane_of(session, tracks)
    purpose.draw(session, sweep)
    pins = [controls.of(dataset) for controls in review.pinned]
    session.errands = errands(sweep, tracks, plane, pins)
    if not live.has_a_browser():
        list(sweep.over(pins))
    elif not searching.of(session, dataset):
        searching.start(session, sweep)
    live.filling("trade-offs", partial(so_far, session, sweep, tracks, plane), every_ms=900)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        pins_and_axes(session, tracks, plane)
        st.button("Search from these settings", on_click=guarded(searching.start), args=(session, sweep))
    lost = st.expander("What the present setting loses", key="what is lost", on_change="rerun")
    if lost.open:
        with lost, show.problems():
            usefulness_tab.draw(session, dataset)


def errands(
    sweep: Sweep, tracks: Sequence[Track], plane: Plane | None, pins: list[DatasetControls]
) -> Iterator[object]:
    """Return the background's steps: the pins, where each slider turns, the grid, and then the tracks."""
    turns = (step for track in tracks for step in track.to_the_turn())
    return chain(
        sweep.over(pins), turns, sweep.over(plane.coarse_first() if plane else ()), sweep.over(coarse_first(tracks))
    )


def plane_of(session: Session, tracks: Sequence[Track]) -> Plane | None:
    """Return the grid of the two sliders that were chosen, or else of the first two."""
    by_label = {track.slider.label: track for track in tracks}
    chosen = [label for label in session.in_sight.get("axes", ()) if label in by_label]
    across, down, *_ = [*map(by_label.get, dict.fromkeys([*chosen, *by_label])), None, None]
    return Plane(across, down) if across else None


def pins_and_axes(session: Session, tracks: Sequence[Track], plane: Plane | None) -> None:
    review = session.review
    pin = undo.undoable(session, "pinning", session.put, "review.pinned", (*review.pinned, review.controls))
    st.button("Pin these settings", disabled=review.controls in review.pinned, on_click=pin)
    if review.pinned:
        st.button(
            "Clear the pins", on_click=undo.undoable(session, "clearing the pins", session.put, "review.pinned", ())
        )
    if plane and plane.down and len(tracks) > 2:
        pairs = [(one.slider.label, other.slider.label) for one, other in combinations(tracks, 2)]
        shown = plane.across.slider.label, plane.down.slider.label
        choose = partial(session.in_sight.__setitem__, "axes")
        options = {"options": list(dict.fromkeys([*pairs, shown])), "format_func": " × ".join, "width": 320}
        control(st.selectbox, "The grid's sliders", shown, choose, "axes", **options)


def so_far(session: Session, sweep: Sweep, tracks: Sequence[Track], plane: Plane | None) -> bool:
    """Draw the advice and the pictures with what is known by now. Return whether more is to come."""
    under_way = searching.of(session, sweep.dataset)
    search = under_way.search.searches[sweep.dataset] if under_way else None
    is_searching = bool(under_way and under_way.job.thread.is_alive())
    more = is_searching or session.is_working
    best = best_of(under_way, sweep) if under_way else None
    with st.container(key="advice", gap=None):
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            show.lead(advice(under_way, best, sweep))
            if best:
                words = "Use the best so far" if is_searching else "Use the recommendation"
                take = partial(go, session, sweep, "taking the recommendation", best.controls)
                st.button(
                    words, "use the best", on_click=take, type="primary", disabled=best.controls == sweep.controls
                )
        show.one_note([cheapest_move(tracks, more), *further_advice(under_way, best)])
    if under_way and under_way.job.problem:
        show.problem(under_way.job.problem)
    marked = own_settings(session, sweep)
    flagged = marked | ({"Best so far" if is_searching else "Recommended": best} if best else {})
    forms = marked | {tried.form: tried for tried in best_of_each(search)}
    tradeoff_board.draw(sweep, plane, flagged, forms, partial(go, session, sweep, "going to a setting"))
    return more


def go(session: Session, sweep: Sweep, step: str, controls: DatasetControls) -> None:
    """Take a setting, as its export was judged."""
    review = as_searched(session.review, with_controls(session.review, sweep.dataset, controls))
    undo.undoable(session, step, session.put, "review", review)()


def own_settings(session: Session, sweep: Sweep) -> dict[str, Candidate]:
    """Return the present setting and the pins, as far as they have been judged."""
    pins = {f"Pin {number}": pin.of(sweep.dataset) for number, pin in enumerate(session.review.pinned, 1)}
    judged = {name: sweep.tried.get(controls) for name, controls in {"Now": sweep.controls, **pins}.items()}
    return {name: tried for name, tried in judged.items() if tried}


def best_of(under_way: Searching, sweep: Sweep) -> Candidate | None:
    """Return the best so far, and then the one that was confirmed. The tracks may go on to find others that are not."""
    recommendation = under_way.recommendation
    if recommendation is None:
        return next(iter(under_way.search.best()), None)
    return sweep.tried.get(recommendation.controls.of(sweep.dataset)) if recommendation.controls else None


def best_of_each(search: DatasetSearch | None) -> list[Candidate]:
    bests = [tried for way in search.kind.ways for tried in search.good(way)[:1]] if search else []
    return sorted(bests, key=lambda tried: -tried.usefulness)


def advice(under_way: Searching | None, best: Candidate | None, sweep: Sweep) -> str:
    if under_way is None:
        return "No search has been made."
    recommendation = under_way.recommendation
    if recommendation and not best:
        return " ".join(recommendation.advice)
    progress = f"Searching, with {len(sweep.candidates):,} settings tried."
    if best is None:
        return f"{progress} Nothing useful passes yet."
    found = f"{best.form.lower()}, which passes and is {percent(best.usefulness)} useful."
    return f"Recommended for the {sweep.dataset}: {found}" if recommendation else f"{progress} The best is {found}"


def further_advice(under_way: Searching | None, best: Candidate | None) -> list[str]:
    if not (under_way and under_way.recommendation):
        return []
    recommendation = under_way.recommendation
    notes = [f"Recommended: {best.settings}.", *recommendation.advice] if best else []
    if failed := [offer.form.lower() for offer in recommendation.offers if not offer.passes]:
        notes.append(f"No setting passed with enough of the data left: {listed(failed, 10)}.")
    return notes


def cheapest_move(tracks: Sequence[Track], more: bool) -> str:
    """Return which slider buys the most safety for the least loss."""
    buy = best_buy(tracks)
    if buy is None:
        return "Weighing the sliders…" if more else "No slider alone lowers the risk."
    track, tried = buy
    slider = track.slider
    stop = slider.text(tried.controls.get(slider.setting))
    outcome = "passes" if tried.verdict == "pass" else f"does not pass yet ({figure(tried)})"
    lead = "So far, the" if more else "The"
    return (
        f"{lead} slider that buys most safety for the least loss is the {slider.label.lower()}: "
        f"at {stop} it {outcome}, and is {percent(tried.usefulness)} useful."
    )


frame.page("Trade-offs", "Trade-offs", screen)
