"""One person or supplier, and what a count or a total says of them."""

import math
from typing import TypeAlias

import pandas as pd

from pages.parts import network, panels, stepper
from pages.parts.personal import UNSAID
from pages.parts.state import Session
from pages.parts.stepper import Step, crowd
from riskcore.attacks.cells.table import TableAttack
from riskcore.attacks.counts import follow_up
from riskcore.attacks.counts.follow_up import Contributor
from riskcore.attacks.counts.outcome import Counts
from riskcore.attacks.suppliers.outcome import Suppliers
from riskcore.core.stats import counted, percent
from riskcore.protect.cells import FEWEST_IN_CELL, PLURALS
from riskcore.protect.noise import Mechanism

SIDES = {"zone": "where", "start_zone": "from", "end_zone": "to", "period": "when"}
Summed: TypeAlias = Counts | Suppliers


def labels(session: Session, result: Summed, column: pd.Series) -> list[str]:
    """One side of the table, as the room may see it."""
    if column.name == "period":
        return ["at any time" if name == "all" else name.replace("T", " ")[:16] for name in column.astype("str")]
    if isinstance(result, Suppliers) and column.name == "buyer":
        return network.buyer_labels(session, result, pd.Index(column.astype("str")))
    if column.name == "category" and not panels.may_quote(session, "ledger"):
        return [session.shown("Category", name) for name in column]
    return [str(name) if result.table.zones else session.label(name) for name in column.astype("str").fillna("")]


def _card(session: Session, result: Summed, cell: int) -> dict[str, str]:
    """Where one person was is a true position, so it is hidden until identifiers are shown."""
    keys, zones = result.table.totals.cells.keys.iloc[[cell]], result.table.zones
    card = {str(side): labels(session, result, column)[0] for side, column in keys.items()}
    for side in (side for side in card if side.endswith("zone") and not session.view.reveal):
        card[side] = zones.spoken(pd.Index([card[side]]))[0] if zones else UNSAID
    return {SIDES.get(side, side): name for side, name in card.items()}


def steps(session: Session, result: Summed, who: int) -> list[Step]:
    attack, totals = result.table, result.table.totals
    cells, one = totals.cells, follow_up.contributor(attack, who)
    name, there = session.shown(cells.unit.capitalize(), f"number {who + 1}"), crowd(cells.everyone, one.company + 1)
    company = f"with {counted(one.company, 'other')}" if one.company else "alone"
    everyone = f"Here is {name}, one of {cells.everyone:,} {PLURALS[cells.unit]}."
    walk = [
        Step(everyone, crowd(cells.everyone, cells.everyone), f"{one.cells:,}", "of the table's cells to be in"),
        Step(f"In this cell, {name} is {company}.", there, card=_card(session, result, one.cell)),
    ]
    if totals.shown[one.cell]:
        noisy = f", with noise on the true {one.total:,.0f}" if totals.mechanism else ""
        walk.append(Step(f"This is what would be published{noisy}.", there, f"{one.found:,.0f}", "in the cell"))
    else:
        walk.append(Step("That cell is left out: it looks like an empty one.", crowd(cells.everyone, 0, False)))
    return walk + (_under_noise(attack, name, totals.mechanism) if totals.mechanism else _exact(attack, name, one))


def _exact(attack: TableAttack, name: str, one: Contributor) -> list[Step]:
    size = attack.totals.cells.everyone
    alone, everyone = crowd(size, 1), crowd(size, size)
    if one.telling:
        if math.isnan(one.found) or not (attack.small | attack.dominated)[one.cell]:
            how = "Subtracting from what is already public leaves only one or two."
        elif one.company + 1 < FEWEST_IN_CELL:
            how = "The other one there can subtract their own part." if one.company else "That figure is theirs alone."
        else:
            how = "Two make up nearly all of it, so each can work out the other."
        ending = f"{name} is given away. Raise the threshold, or add noise, and watch that stop."
        return [Step(how, alone, f"{one.total - one.size:,.0f}", f"without {name}"), Step(ending, alone)]
    if not one.shown:
        return [Step(f"No cell that holds {name} is published, so the table says nothing of them.", everyone)]
    subtracts = f"But whoever knows everyone else can subtract them, and find {name}. Only noise stops that."
    return [
        Step(f"No cell gives {name} away on its own.", everyone),
        Step(subtracts, alone, percent(attack.membership.knowing_everyone_else), "can be found so"),
    ]


def _under_noise(attack: TableAttack, name: str, mechanism: Mechanism) -> list[Step]:
    size, bet = attack.totals.cells.everyone, percent(0.5 + mechanism.most_advantage / 2)
    scale = f"{mechanism.scale:,.0f}" if mechanism.scale >= 100 else f"{mechanism.scale:.2g}"
    drowned = f"Noise moves each figure by about {scale}, and {name} adds at most {attack.totals.bound.each:,}."
    ending = f"Is {name} in the data? A coin gets that right half of the time. Even knowing everyone else gets:"
    return [Step(drowned, crowd(size, size), f"±{scale}", "of noise"), Step(ending, crowd(size, size), bet, "at most")]


def draw(session: Session, result: Summed) -> None:
    def another() -> None:
        stepper.follow("counts", scope, stepper.after(follow_up.examples(result.table), who))

    cells = result.table.totals.cells
    scope = session.review.inputs, result.source.dataset, cells.everyone
    who = stepper.followed("counts", scope, lambda: follow_up.examples(result.table)[0], lambda _: True)
    stepper.draw("counts", steps(session, result, who), (f"Another {cells.unit}", another))
