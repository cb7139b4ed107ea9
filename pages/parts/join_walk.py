"""The join on one person: what is published of them, and how few others fit as more is known."""

from functools import partial

import numpy as np
import pandas as pd

from pages.parts import personal, stepper, uploads
from pages.parts.personal import UNSAID, common_numbers
from pages.parts.state import Session
from pages.parts.stepper import Dots, Focus, Walk, WalkStep
from riskcore.attacks.columns import revealing_columns
from riskcore.attacks.join import follow_up
from riskcore.attacks.join.outcome import Join
from riskcore.attacks.join.wording import counted_as
from riskcore.core.clock import on_local_clock
from riskcore.core.stats import in_100, spoken
from riskcore.kinds.points.table import Points

MOST_ON_CARD = 4


def walk(session: Session, join: Join) -> Walk[int]:
    review = session.review
    return Walk(
        Focus(join.key, (review.inputs, review.adversary.replace(knows=None), review.seed)),
        examples=lambda: follow_up.examples(join)[: stepper.MOST_EXAMPLES].tolist(),
        is_exposed=partial(follow_up.has_one_candidate, join),
        steps=partial(_steps, session, join),
        another="Someone else",
    )


def value(session: Session, join: Join, name: str, cell: object) -> str:
    """Write a cell as the room may see it. With identifiers hidden, that is a time of day or a common small number.

    Anything else could be a name, a birth date or somebody's own number, or stand for an exact place.
    """
    if pd.isna(cell):
        return "blank"
    quoted = uploads.may_quote(session, join.source.dataset)
    if join.targets.is_time(name):
        return _time(join.targets, name, cell, quoted)
    if quoted:
        return str(cell)
    telling = any(name in objection.columns for objection in revealing_columns(join.release))
    return str(cell) if not telling and str(cell) in common_numbers(join.targets.attributes[name]) else UNSAID


def _time(table: Points, name: str, seconds: object, dated: bool) -> str:
    """Write a time on the local clock. Unless `dated`, the date is left out, and a mere date is hidden."""
    moment = pd.Timestamp(on_local_clock(np.array([seconds]), table.timezone_of(name))[0], unit="s")
    if name in table.clocks:
        return f"{moment:%H:%M}"
    if dated:
        return f"{moment:%Y-%m-%d %H:%M}"
    return UNSAID if moment == moment.normalize() else f"{moment:%A %H:%M}"


def people(session: Session, join: Join, targets: list[int]) -> list[str]:
    """Return the targets' names, as the room may see them."""
    return [session.shown("Person", name) for name in follow_up.target_names(join, np.array(targets, int))]


def _facts(session: Session, join: Join, table: Points, row: int, names: list[str]) -> dict[str, str]:
    return {spoken(name): value(session, join, name, table.attributes[name].iloc[row]) for name in names}


def _address(session: Session, join: Join, target: int) -> str:
    if join.source.placed and join.targets.zones is not None:
        return f"in {join.source.placed.spoken(pd.Index([join.targets.zones[target]]))[0]}"
    return personal.coordinates(join.targets.positions, target) if session.view.reveal else UNSAID


def _dots(near: pd.DataFrame, reach_m: float, fitting: int | None) -> Dots:
    """Return the records around the address, the first so many still fitting. With None, only the person's own."""
    if not reach_m:  # all are at one spot, or in one zone
        size = 1 if fitting is None else max(len(near), 1)
        return stepper.crowd(size, fitting or 0, near["own"].any())
    rank = np.arange(len(near))
    stride = 1 + len(near) // stepper.MOST_DOTS
    drawn = (rank < stepper.COUNTABLE_DOTS) | (rank % stride == 0) | near["own"]
    if fitting is None:
        tone = np.full(len(near), stepper.HIDDEN)
    else:
        tone = np.where(rank < fitting, stepper.FITS, stepper.RULED_OUT)
    tone = np.append(stepper.MARK, np.where(near["own"], stepper.EXAMPLE, tone)[drawn])
    x, y = (np.append(0, near.loc[drawn, axis] / reach_m) for axis in ("east", "north"))
    return Dots(x, y, tone, "disc", f"{reach_m:,.0f} m around their address. Red: their record")


def _introduced(session: Session, join: Join, target: int, name: str, on_card: list[str]) -> WalkStep:
    beyond = ", and a little more" if join.known else ""
    return WalkStep(
        f"Here is {name}. The adversary knows their address{beyond}.",
        Dots(np.zeros(1), np.zeros(1), np.array([stepper.MARK]), "disc", "Cross: their address"),
        card={"address": _address(session, join, target), **_facts(session, join, join.targets, target, on_card)},
    )


def _published(session: Session, join: Join, near: pd.DataFrame, on_card: list[str], dots: Dots) -> WalkStep:
    own = near[near["own"]]
    if own.empty:
        blur = "is a zone" if join.source.placed else f"may be up to {join.release.blur.reach_m:,g} m from the truth"
        missing = "" if join.truth is None else " This person's own record is left out, or out of reach."
        return WalkStep(f"The release has no names, and each position {blur}.{missing}", dots)
    away_m = np.hypot(own["east"].iloc[0], own["north"].iloc[0])
    if join.source.placed:
        where = "their zone"
    elif away_m >= 1:
        where = f"a position {away_m:,.0f} m from their address"
    else:
        where = "their exact position"
    card = _facts(session, join, join.records, own["record"].iloc[0], on_card)
    return WalkStep(f"This is what would be published: no name, and {where}.", dots, card=card)


def _knowing(session: Session, join: Join, target: int, attribute: str | None) -> str:
    if attribute is not None:
        cell = value(session, join, attribute, join.targets.attributes[attribute].iloc[target])
        quoted = "" if cell == UNSAID else f" ({cell})"
        return f"Knowing their {spoken(attribute)}{quoted} too"
    if reach_m := follow_up.reach_of(join, target):
        return f"Within {reach_m:,.0f} m of the address"
    if join.records.spread_m is not None:
        return "In their group"
    return "In their zone" if join.source.placed else "At that very address"


def _fate(join: Join, last: follow_up.Stage) -> str:
    if last.fitting == 0:
        return "can't be found."
    if last.fitting > 1:
        return f"is hidden among {last.fitting:,} {counted_as(join)}."
    if last.own_fits or join.truth is None:
        return "is picked out. Drag the sliders, and watch them disappear into the crowd."
    return "is taken for someone else, which can hurt them both."


def _steps(session: Session, join: Join, target: int) -> list[WalkStep]:
    (name,) = people(session, join, [target])
    near = follow_up.one_target(join, target)
    reach_m = follow_up.reach_of(join, target)
    stages = follow_up.stages(join, target)
    telling = [stage.attribute for stage in stages if stage.attribute is not None]
    on_card = (telling or join.known)[:MOST_ON_CARD]
    steps = [
        _introduced(session, join, target, name, on_card),
        _published(session, join, near, on_card, _dots(near, reach_m, None)),
    ]
    for stage in stages:
        knowing = _knowing(session, join, target, stage.attribute)
        dots = _dots(near, reach_m, stage.fitting)
        if stage.own_fits:
            steps.append(stepper.narrowed(knowing, stage.fitting - 1, dots))
        else:
            unit = "record fits" if stage.fitting == 1 else "records fit"
            steps.append(WalkStep(f"{knowing}, {stage.fitting:,} {unit}.", dots, f"{stage.fitting:,}", unit))
    in_all = f"In all, {in_100(join.chosen.pi_unique)} are picked out."
    return stepper.ending(steps, f"{name} {_fate(join, stages[-1])} {in_all}")
