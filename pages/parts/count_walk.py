"""One person or supplier, and what a count or a total says of them."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import pandas as pd

from pages.parts.personal import UNSAID
from pages.parts.state import Session
from pages.parts.stepper import Focus, Walk, WalkStep, crowd
from riskcore.attacks.cells.table import TableAttack
from riskcore.attacks.counts import follow_up
from riskcore.attacks.counts.follow_up import Contributor, Leak
from riskcore.attacks.counts.outcome import Counts
from riskcore.attacks.suppliers.outcome import Suppliers
from riskcore.core.stats import counted, percent
from riskcore.protect.cells import PLURALS
from riskcore.protect.noise import Mechanism

SIDES = {"zone": "where", "start_zone": "from", "end_zone": "to", "period": "when"}
LEAKS: dict[Leak, str] = {
    "subtraction": "Subtracting from what is already public leaves only one or two.",
    "alone": "That figure is theirs alone.",
    "one other": "The other one there can subtract their own part.",
    "dominated": "Two make up nearly all of it, so each can work out the other.",
}
Summed: TypeAlias = Counts | Suppliers
Labels = Callable[[pd.Series], list[str]]  # writes one side of the table as the room may see it


def walk(session: Session, result: Summed, labels: Labels) -> Walk[int]:
    cells = result.table.totals.cells
    return Walk(
        Focus("counts", (session.review.inputs, result.source.dataset, cells.everyone)),
        examples=partial(follow_up.examples, result.table),
        is_exposed=lambda _: True,
        steps=partial(_steps, session, result.table, labels),
        another=f"Another {cells.unit}",
    )


def _card(session: Session, attack: TableAttack, labels: Labels, cell: int) -> dict[str, str]:
    """Return a cell's labels. Where one person was is a true position, so it is hidden until identifiers are shown."""
    card = {}
    for side, column in attack.totals.cells.keys.iloc[[cell]].items():
        (label,) = labels(column)
        if side.endswith("zone") and not session.view.reveal:
            label = attack.zones.spoken(pd.Index([label]))[0] if attack.zones else UNSAID
        card[SIDES.get(side, side)] = label
    return card


def _steps(session: Session, attack: TableAttack, labels: Labels, who: int) -> list[WalkStep]:
    totals = attack.totals
    size = totals.cells.everyone
    unit = totals.cells.unit
    contributor = follow_up.contributor(attack, who)
    name = session.shown(unit.capitalize(), f"number {who + 1}")
    here = f"Here is {name}, one of {size:,} {PLURALS[unit]}."
    in_cell = crowd(size, contributor.company + 1)
    company = f"with {counted(contributor.company, 'other')}" if contributor.company else "alone"
    card = _card(session, attack, labels, contributor.cell)
    steps = [
        WalkStep(here, crowd(size, size), f"{contributor.cells:,}", "of the table's cells to be in"),
        WalkStep(f"In this cell, {name} is {company}.", in_cell, card=card),
    ]
    if totals.shown[contributor.cell]:
        noisy = f", with noise on the true {contributor.total:,.0f}" if totals.mechanism else ""
        figure = f"{contributor.published:,.0f}"
        steps.append(WalkStep(f"This is what would be published{noisy}.", in_cell, figure, "in the cell"))
    else:
        steps.append(WalkStep("That cell is left out: it looks like an empty one.", crowd(size, 0, example=False)))
    if totals.mechanism:
        return steps + _under_noise(attack, name, totals.mechanism)
    return steps + _exact(attack, name, contributor)


def _exact(attack: TableAttack, name: str, contributor: Contributor) -> list[WalkStep]:
    size = attack.totals.cells.everyone
    alone = crowd(size, 1)
    everyone = crowd(size, size)
    if contributor.given_away_by:
        rest = f"{contributor.total - contributor.size:,.0f}"
        return [
            WalkStep(LEAKS[contributor.given_away_by], alone, rest, f"without {name}"),
            WalkStep(f"{name} is given away. Raise the threshold, or add noise, and watch that stop.", alone),
        ]
    if not contributor.cells_shown:
        return [WalkStep(f"No cell that holds {name} is published, so the table says nothing of them.", everyone)]
    subtracts = f"But whoever knows everyone else can subtract them, and find {name}. Only noise stops that."
    return [
        WalkStep(f"No cell gives {name} away on its own.", everyone),
        WalkStep(subtracts, alone, percent(attack.membership.knowing_everyone_else), "can be found so"),
    ]


def _under_noise(attack: TableAttack, name: str, mechanism: Mechanism) -> list[WalkStep]:
    size = attack.totals.cells.everyone
    scale = f"{mechanism.scale:,.0f}" if mechanism.scale >= 100 else f"{mechanism.scale:.2g}"
    drowned = f"Noise moves each figure by about {scale}, and {name} adds at most {attack.totals.bound.each:,}."
    bet = f"Is {name} in the data? A coin gets that right half of the time. Even knowing everyone else gets:"
    return [
        WalkStep(drowned, crowd(size, size), f"±{scale}", "of noise"),
        WalkStep(bet, crowd(size, size), percent(follow_up.most_bets_won(mechanism)), "at most"),
    ]
