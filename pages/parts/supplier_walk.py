"""One supplier among its twins."""

from dataclasses import replace

from pages.parts import network, stepper
from pages.parts.state import Session
from pages.parts.stepper import Step
from riskcore.attacks.suppliers import follow_up
from riskcore.attacks.suppliers.outcome import WITHIN, Suppliers
from riskcore.core.stats import counted, listed, percent
from riskcore.kinds.ledger.controls import WIDGETS

EXAMPLES = 50
KNOWING = {
    "degree": "Knowing how many buyers it has",
    "buyers": "Knowing which buyers",
    "rhythm": "Knowing how often it is paid too",
    "amount": "Knowing roughly its total too",
    "contract": "Knowing one of its contracts too, as from an award notice",
}


def steps(session: Session, result: Suppliers, supplier: int) -> list[Step]:
    whole, graph, controls = result.whole, result.graph, result.release.controls
    name, found = (
        session.shown("Supplier", result.reading.seen.names[supplier]),
        follow_up.one_supplier(result, supplier),
    )
    buyers = network.buyer_labels(session, result, whole.buyer_names[whole.buyers_of(supplier)])
    payments, exposed = graph.owner == supplier, found["exposed"][WITHIN[result.gated]].any()
    card = {"buyers": listed(buyers, 3), "payments": f"{(whole.node == supplier).sum():,}"}
    everyone = stepper.crowd(whole.suppliers, whole.suppliers)
    walk = [Step(f"Here is {name}, one of {whole.suppliers:,} in the ledger.", everyone, card=card)]

    pooled = int((~graph.real[graph.node[payments]]).sum())
    words = f"This is what would be published: {counted(int(payments.sum()), 'payment')}, with no supplier's name."
    words += f" {pooled:,} of them are pooled under “other”." if pooled else ""
    shown = {"pseudonyms": "pseudonyms", "bands": "amounts", "period": "dates"}
    card = {shown[one.name]: one.text(controls.get(one.setting)) for one in WIDGETS if one.name in shown}
    walk.append(Step(words, everyone, card=card))

    linked = result.release.controls.pseudonyms == "supplier" and found["fitting"].all()
    for known in ["degree", *reversed(WITHIN[result.gated])] if linked else ():
        size = int(found["fitting"][known])
        walk.append(stepper.narrowed(KNOWING[known], size - 1, stepper.crowd(whole.suppliers, size), "only it fits"))

    ending = f"is hidden among {size:,} suppliers." if linked else "has no pseudonym that a known fact leads to."
    if exposed:
        gives = "with all that is published of it" if linked else "with some of its payments"
        ending = f"is picked out, {gives}. Change the controls, and watch it join its twins."
    rate = percent(result.reading.rounds[result.gated].weight)
    words = (
        f"{name} {ending} In all, the attack exposes {rate} of {'spend' if result.reading.has_spend else 'suppliers'}."
    )
    return [*walk, replace(walk[-1], words=words, dots=stepper.crowd(whole.suppliers, 1) if exposed else walk[-1].dots)]


def followed(session: Session, result: Suppliers) -> str:
    def exposed(name: str) -> bool:
        return bool(follow_up.one_supplier(result, follow_up.number_of(result, name))["exposed"][result.gated])

    return stepper.followed(result.key, session.review.inputs, lambda: follow_up.examples(result)[0], exposed)


def draw(session: Session, result: Suppliers) -> None:
    def another() -> None:
        choices = list(follow_up.examples(result)[:EXAMPLES])
        stepper.follow(result.key, session.review.inputs, stepper.after(choices, name))

    name = followed(session, result)
    stepper.draw(result.key, steps(session, result, follow_up.number_of(result, name)), ("Another one", another))
