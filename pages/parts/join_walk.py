"""The join on one person: what is published of them, and how few others fit as more is known."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pages.parts import panels, stepper
from pages.parts.personal import UNSAID, common_numbers
from pages.parts.state import Session
from pages.parts.stepper import Dots, Step
from riskcore.attacks.columns import revealing_columns
from riskcore.attacks.join import follow_up
from riskcore.attacks.join.outcome import Join
from riskcore.core.clock import on_local_clock
from riskcore.core.stats import in_100, spoken
from riskcore.kinds.points.table import Points

EXAMPLES, ON_CARD = 50, 4


def value(session: Session, join: Join, name: str, cell: object) -> str:
    """Write a cell as the room may see it. With identifiers hidden, that is a time of day or a common small number.

    Anything else could be a name, a birth date or somebody's own number, or stand for an exact place.
    """
    if pd.isna(cell):
        return "blank"
    quoted = panels.may_quote(session, "points")
    if join.targets.is_time(name):
        return _time(join.targets, name, cell, quoted)
    if quoted:
        return str(cell)
    telling = any(name in objection.columns for objection in revealing_columns(join.release))
    return str(cell) if not telling and str(cell) in common_numbers(join.targets.attributes[name]) else UNSAID


def _time(table: Points, name: str, seconds: object, dated: bool) -> str:
    """Write a time on the local clock. Unless `dated`, the date is left out, and a mere date is hidden."""
    moment = pd.Timestamp(on_local_clock(np.array([seconds]), table.zone_of(name))[0], unit="s")
    if name in table.clocks:
        return f"{moment:%H:%M}"
    if dated:
        return f"{moment:%Y-%m-%d %H:%M}"
    return UNSAID if moment == moment.normalize() else f"{moment:%A %H:%M}"


def person(session: Session, join: Join, targets: list[int]) -> list[str]:
    return [session.shown("Person", name) for name in follow_up.target_names(join, np.array(targets, int))]


def _facts(session: Session, join: Join, table: Points, row: int, names: list[str]) -> dict[str, str]:
    return {spoken(name): value(session, join, name, table.attributes[name].iloc[row]) for name in names}


def _address(session: Session, join: Join, target: int) -> str:
    if join.source.placed and join.targets.zones is not None:
        return f"in {join.source.placed.spoken(pd.Index([join.targets.zones[target]]))[0]}"
    return panels.coordinates(join.targets.positions, target) if session.view.reveal else UNSAID


def _dots(near: pd.DataFrame, reach_m: float, fitting: int | None) -> Dots:
    """The records around the address, the first so many still fitting. With None, only the person's own."""
    if not reach_m:  # all are at one spot, or in one zone
        return stepper.crowd(1 if fitting is None else max(len(near), 1), fitting or 0, near["own"].any())
    rank = np.arange(len(near))
    drawn = (rank < 20) | (rank % (1 + len(near) // stepper.MOST_DOTS) == 0) | near["own"]
    tone = np.where(rank < (fitting or 0), stepper.FITS, stepper.HIDDEN if fitting is None else stepper.RULED_OUT)
    tone = np.append(stepper.MARK, np.where(near["own"], stepper.EXAMPLE, tone)[drawn])
    x, y = (np.append(0, near.loc[drawn, axis] / reach_m) for axis in ("east", "north"))
    return Dots(x, y, tone, "disc", f"{reach_m:,.0f} m around their address. Red: their record")


def _published(session: Session, join: Join, near: pd.DataFrame, names: list[str], dots: Dots) -> Step:
    placed, own = join.source.placed, near[near["own"]]
    if own.empty:
        blur = "is a zone" if placed else f"may be up to {join.release.blur.reach_m:,g} m from the truth"
        missing = "" if join.truth is None else " This person's own record is left out, or out of reach."
        return Step(f"The release has no names, and each position {blur}.{missing}", dots)
    away_m = np.hypot(own["east"].iloc[0], own["north"].iloc[0])
    where = f"a position {away_m:,.0f} m from their address" if away_m >= 1 else "their exact position"
    words = f"This is what would be published: no name, and {'their zone' if placed else where}."
    return Step(words, dots, card=_facts(session, join, join.records, own["record"].iloc[0], names))


def steps(session: Session, join: Join, target: int) -> list[Step]:
    """Facts that rule nobody out are passed over."""
    sizes, own = (part[target, : len(join.known) + 1] for part in (join.counts.candidates, join.counts.own))
    near, reach_m = follow_up.one_target(join, target), follow_up.reach_of(join, target)
    (name,), narrowing = person(session, join, [target]), np.flatnonzero(np.diff(sizes))
    names = [join.known[number] for number in narrowing]
    on_card = (names or join.known)[:ON_CARD]
    walk = [
        Step(
            f"Here is {name}. The adversary knows their address{', and a little more' if join.known else ''}.",
            Dots(np.zeros(1), np.zeros(1), np.array([stepper.MARK]), "disc", "Cross: their address"),
            card={"address": _address(session, join, target), **_facts(session, join, join.targets, target, on_card)},
        ),
        _published(session, join, near, on_card, _dots(near, reach_m, None)),
    ]
    exact = "In their zone" if join.source.placed else "At that very address"
    knowing = [f"Within {reach_m:,.0f} m of the address" if reach_m else exact]
    for fact, cell in _facts(session, join, join.targets, target, names).items():
        knowing.append(f"Knowing their {fact}{'' if cell == UNSAID else f' ({cell})'} too")
    for known, step in zip(knowing, [0, *narrowing + 1], strict=False):
        size = int(sizes[step])
        dots, unit = _dots(near, reach_m, size), "record fits" if size == 1 else "records fit"
        plain = Step(f"{known}, {size:,} {unit}.", dots, f"{size:,}", unit)
        walk.append(stepper.narrowed(known, size - 1, dots) if own[step] else plain)
    ending = f"is hidden among {sizes[-1]:,} people." if sizes[-1] else "can't be found."
    if sizes[-1] == 1 and (own[-1] or join.truth is None):
        ending = "is picked out. Drag the sliders, and watch them disappear into the crowd."
    elif sizes[-1] == 1:
        ending = "is taken for someone else, which can hurt them both."
    return [*walk, replace(walk[-1], words=f"{name} {ending} In all, {in_100(join.chosen.pi_unique)} are picked out.")]


def scope(session: Session) -> object:
    return session.review.inputs, session.review.adversary.replace(knows=None), session.review.seed


def followed(session: Session, join: Join) -> int:
    def picked_out(target: int) -> bool:
        return bool(join.counts.candidates[target, len(join.known)] == 1)

    return stepper.followed(join.key, scope(session), lambda: int(follow_up.examples(join)[0]), picked_out)


def draw(session: Session, join: Join) -> None:
    def another() -> None:
        stepper.follow(join.key, scope(session), stepper.after(follow_up.examples(join)[:EXAMPLES].tolist(), target))

    target = followed(session, join)
    stepper.draw(join.key, steps(session, join, target), ("Someone else", another))
