"""The join on one person: what is published of them, and how few others fit as more is known."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from riskcore.attacks.join import follow_up
from riskcore.attacks.join.outcome import Join
from riskcore.inputs.times import on_local_clock
from riskcore.stats import in_100
from riskcore.tables import Points
from riskcore.ui import panels, stepper
from riskcore.ui.state import Session
from riskcore.ui.stepper import Dots, Step

SHORT_NUMBER = re.compile(r"\d{1,4}(\+|( to |-)\d{1,4})?")
EXAMPLES = 50


def value(session: Session, table: Points, name: str, cell: object) -> str:
    """Times, short numbers and their bands. Anything else could be a name or a position."""
    if pd.isna(cell):
        return "blank"
    if table.is_time(name):
        moment = pd.Timestamp(on_local_clock(np.array([cell]), table.zone_of(name))[0], unit="s")
        return str(moment.strftime("%H:%M" if name in table.clocks else "%Y-%m-%d %H:%M"))
    return str(cell) if panels.may_quote(session, "points") or SHORT_NUMBER.fullmatch(str(cell)) else "•••"


def person(session: Session, join: Join, targets: list[int]) -> list[str]:
    return [session.shown("Person", name) for name in follow_up.target_names(join, np.array(targets, int))]


def steps(session: Session, join: Join, target: int) -> list[Step]:
    sizes, own = (part[target, : len(join.known) + 1] for part in (join.counts.candidates, join.counts.own))
    near, reach_m = follow_up.one_target(join, target), follow_up.reach_of(join, target)
    (name,), blur = person(session, join, [target]), join.release.blur
    rank = np.arange(len(near))
    drawn = (rank < 20) | (rank % (1 + len(near) // stepper.MOST_DOTS) == 0) | near["own"]
    x, y = (np.append(0, near.loc[drawn, axis] / max(reach_m, 1)) for axis in ("east", "north"))

    def dots(fitting: int | None, caption: str) -> Dots:
        """With None, only the address and its own record."""
        if not reach_m:  # everyone who fits is at one spot, or in one zone
            return stepper.crowd(max(sizes[0], 1) if fitting is not None else 1, fitting or 0, near["own"].any())
        tone = np.where(rank < (fitting or 0), stepper.FITS, stepper.HIDDEN if fitting is None else stepper.RULED_OUT)
        tone = np.where(near["own"], stepper.EXAMPLE, tone)[drawn]
        return Dots(x, y, np.append(stepper.MARK, tone), "disc", caption)

    def card(table: Points, row: int) -> dict[str, str]:
        return {panels.in_words(key): value(session, table, key, table.attributes[key].iloc[row]) for key in join.known}

    facts, placed = card(join.targets, target), join.source.placed
    address = panels.coordinates(join.targets.positions, target) if session.view.reveal else "•••"
    if placed and join.targets.zones is not None:
        address = f"in {placed.spoken(pd.Index([join.targets.zones[target]]))[0]}"
    found = [
        Step(
            f"Here is {name}. The adversary knows their address{', and a little more' if facts else ''}.",
            Dots(x[:1], y[:1], np.array([stepper.MARK]), "disc", "Cross: their address"),
            card={"address": address, **facts},
        )
    ]
    if near["own"].any():
        record = near[near["own"]].iloc[0]
        away_m = np.hypot(record["east"], record["north"])
        words = "This is what would be published: no name, and "
        words += (
            f"a position {away_m:,.0f} m from their address."
            if away_m >= 1
            else "their zone."
            if placed
            else "their exact position."
        )
        found.append(Step(words, dots(None, "Red: their record"), card=card(join.records, record["record"])))
    else:
        words = f"The release has no names, and each position may be up to {blur.reach_m:,g} m from the truth."
        words = "The release has no names, and a zone for each position." if placed else words
        missing = "" if join.truth is None else " This person's own record is left out, or out of reach."
        found.append(Step(words + missing, dots(None, "Cross: their address")))
    knowing = [
        f"Within {reach_m:,.0f} m of the address" if reach_m else "In their zone" if placed else "At that very address"
    ]
    knowing += [f"Knowing their {key}{'' if cell == '•••' else f' ({cell})'} too" for key, cell in facts.items()]
    for known, size, is_own in zip(knowing, sizes.tolist(), own, strict=False):
        picture = dots(size, f"The circle is {2 * reach_m:,.0f} m across")
        unit = "record fits" if size == 1 else "records fit"
        plain = Step(f"{known}, {size:,} {unit}.", picture, f"{size:,}", unit)
        found.append(stepper.narrowed(known, size - 1, picture) if is_own else plain)
    ending = f"is hidden among {sizes[-1]:,} people." if sizes[-1] else "can't be found."
    if sizes[-1] == 1 and (own[-1] or join.truth is None):
        ending = "is picked out. Drag the sliders, and watch them disappear into the crowd."
    elif sizes[-1] == 1:
        ending = "is taken for someone else, which can hurt them both."
    words = f"{name} {ending} This picks out {in_100(join.chosen.pi_unique)} people."
    return [*found, replace(found[-1], words=words)]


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
