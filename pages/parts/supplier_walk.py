"""One supplier among its twins."""

from dataclasses import replace
from functools import partial

from pages.parts import network, stepper
from pages.parts.state import Session
from pages.parts.stepper import Focus, Walk, WalkStep, crowd
from riskcore.attacks.suppliers import follow_up
from riskcore.attacks.suppliers.figures import WITHIN
from riskcore.attacks.suppliers.fingerprints import MORE_CONTRACTS
from riskcore.attacks.suppliers.outcome import Suppliers
from riskcore.core.stats import counted, listed, percent
from riskcore.kinds.ledger.controls import WIDGETS

KNOWING = {
    "degree": "Knowing how many buyers it has",
    "buyers": "Knowing which buyers",
    "rhythm": "Knowing how often it is paid too",
    "amount": "Knowing roughly its total too",
    "contract": "Knowing one of its contracts too, as from an award notice",
    **{name: f"Knowing {known} of its contracts too" for name, known in MORE_CONTRACTS.items()},
}
ON_CARD = {"pseudonyms": "pseudonyms", "bands": "amounts", "period": "dates"}  # by the control's name


def walk(session: Session, result: Suppliers) -> Walk[str]:
    def is_exposed(name: str) -> bool:
        return result.gated in follow_up.one_supplier(result, follow_up.number_of(result, name)).exposed_in

    return Walk(
        Focus(result.key, session.review.inputs),
        examples=lambda: list(follow_up.examples(result)[: stepper.MOST_EXAMPLES]),
        is_exposed=is_exposed,
        steps=partial(_steps, session, result),
        another="Another one",
    )


def _steps(session: Session, result: Suppliers, spelling: str) -> list[WalkStep]:
    whole = result.whole
    number = follow_up.number_of(result, spelling)
    supplier = follow_up.one_supplier(result, number)
    name = session.shown("Supplier", result.reading.seen.names[number])
    everyone = crowd(whole.suppliers, whole.suppliers)
    buyers = network.buyer_labels(session, result, whole.buyer_names[whole.buyers_of(number)])
    card = {"buyers": listed(buyers, 3), "payments": f"{supplier.payments:,}"}
    steps = [
        WalkStep(f"Here is {name}, one of {whole.suppliers:,} in the ledger.", everyone, card=card),
        WalkStep(_published(supplier), everyone, card=_controls_in_words(result)),
    ]

    linked = result.release.controls.pseudonyms == "supplier" and supplier.fitting.all()
    fate = "has no pseudonym that a known fact leads to."
    if linked:
        for known in ["degree", *reversed(WITHIN[result.gated])]:
            size = int(supplier.fitting[known])
            steps.append(stepper.narrowed(KNOWING[known], size - 1, crowd(whole.suppliers, size), "only it fits"))
        fate = f"is hidden among {size:,} suppliers."

    dots = steps[-1].dots
    if follow_up.is_exposed(result, supplier):
        gives = "with all that is published of it" if linked else "with some of its payments"
        fate = f"is picked out, {gives}. Change the controls, and watch it join its twins."
        dots = crowd(whole.suppliers, 1)
    rate = percent(result.reading.round(result.gated).weight)
    measure = "spend" if result.reading.has_spend else "suppliers"
    words = f"{name} {fate} In all, the attack exposes {rate} of {measure}."
    return [*steps, replace(steps[-1], words=words, dots=dots)]


def _published(supplier: follow_up.Supplier) -> str:
    words = f"This is what would be published: {counted(supplier.published, 'payment')}, with no supplier's name."
    if supplier.pooled:
        words += f" {supplier.pooled:,} of them are pooled under “other”."
    return words


def _controls_in_words(result: Suppliers) -> dict[str, str]:
    controls = result.release.controls
    shown = [widget for widget in WIDGETS if widget.name in ON_CARD]
    return {ON_CARD[widget.name]: widget.text(controls.get(widget.setting)) for widget in shown}
