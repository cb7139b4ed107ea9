"""One person, and what a count says of them."""

import math

import pandas as pd

from riskcore.attacks.counts import follow_up
from riskcore.attacks.counts.follow_up import Contributor
from riskcore.attacks.counts.outcome import Counts
from riskcore.protect.cells import PLURALS
from riskcore.protect.noise import Mechanism
from riskcore.stats import counted, percent
from riskcore.ui import stepper
from riskcore.ui.state import Session
from riskcore.ui.stepper import Step

SIDES = {"zone": "where", "start_zone": "from", "end_zone": "to"}


def _card(session: Session, result: Counts, cell: int) -> dict[str, str]:
    """Where one person was is a true position, so it is hidden until identifiers are shown."""
    keys, zones = result.release.summed.cells.keys.iloc[cell], result.release.zones
    card = {SIDES[side]: str(name) for side, name in keys.items() if side in SIDES}
    if not session.view.reveal:
        card = {side: zones.spoken(pd.Index([name]))[0] if zones else "•••" for side, name in card.items()}
    return card | {"when": "at any time" if keys["period"] == "all" else str(keys["period"]).replace("T", " ")[:16]}


def steps(session: Session, result: Counts, who: int) -> list[Step]:
    cells, one = result.release.summed.cells, follow_up.contributor(result, who)
    name, crowd = session.shown(cells.unit.capitalize(), f"number {who + 1}"), one.company + 1
    there, card = stepper.crowd(crowd, crowd), _card(session, result, one.cell)
    company = f"{one.company:,} of the other {PLURALS[cells.unit]}" if one.company else "nobody else"
    here = f"Here is {name}, who is counted in {counted(one.cells, 'cell')}. This one holds {company}."
    walk = [Step(here, there, card=card)]
    if math.isnan(one.found) or not result.release.summed.shown[one.cell]:
        walk.append(Step("That cell is not published. It looks like an empty one.", stepper.crowd(crowd, 0, False)))
    else:
        noisy = f", with noise on the true {one.total:,}" if result.release.private else ""
        walk.append(Step(f"This is what would be published{noisy}.", there, f"{one.found:,.0f}", "in the cell"))
    mechanism = result.release.summed.mechanism
    return walk + (_under_noise(result, name, one, mechanism) if mechanism else _exact(result, name, one))


def _exact(result: Counts, name: str, one: Contributor) -> list[Step]:
    alone, crowd = stepper.crowd(one.company + 1, 1), stepper.crowd(one.company + 1, one.company + 1)
    if one.telling:
        how = "Subtracting from public totals recovers it. " if math.isnan(one.found) else ""
        without = f"{how}Without {name} it would be {one.total - one.size:,}. Whoever knows where they were can see it."
        ending = f"{name} is given away. Raise the threshold, or add noise, and watch that stop."
        return [Step(without, alone, f"{one.total - one.size:,}", "without them"), Step(ending, alone)]
    if not one.shown:
        return [Step(f"None of the cells of {name} is published, so the counts say nothing of them.", crowd)]
    subtracts = f"But {one.shown:,} of their cells are exact. Whoever knows everyone else subtracts, and finds {name}."
    return [
        Step(f"No cell gives {name} away on its own.", crowd),
        Step(f"{subtracts} Only noise stops that.", alone, percent(result.advantages[1]), "are found so"),
    ]


def _under_noise(result: Counts, name: str, one: Contributor, mechanism: Mechanism) -> list[Step]:
    crowd, bet = stepper.crowd(one.company + 1, one.company + 1), percent(0.5 + mechanism.most_advantage / 2)
    drowned = f"Noise moves each count by about {mechanism.scale:,.3g}, and {name} adds at most"
    ending = (
        f"Even someone who knows everyone else wins an even bet on {name} being in the data at most {bet} of times."
    )
    return [
        Step(f"{drowned} {result.release.summed.bound.each:,}.", crowd, f"± {mechanism.scale:,.3g}", "of noise"),
        Step(ending, crowd, bet, "at most"),
    ]


def draw(session: Session, result: Counts) -> None:
    def another() -> None:
        stepper.follow(result.key, scope, stepper.after(follow_up.examples(result), who))

    scope = session.review.inputs, result.source.dataset, result.release.summed.cells.everyone
    who = stepper.followed(result.key, scope, lambda: follow_up.examples(result)[0], lambda _: True)
    stepper.draw(result.key, steps(session, result, who), (f"Another {result.unit}", another))
