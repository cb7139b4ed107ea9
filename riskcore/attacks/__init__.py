"""The attacks. Each is an `Outcome` in this list, with a page named after its key. They never import one another."""

from pkgutil import resolve_name
from typing import Any

from riskcore.attacks.outcome import Outcome

ATTACKS: list[type[Outcome[Any]]] = [
    resolve_name("riskcore.attacks.join.outcome:Join"),
    resolve_name("riskcore.attacks.identify.outcome:Identify"),
    resolve_name("riskcore.attacks.colocation.outcome:Colocation"),
    resolve_name("riskcore.attacks.trips.outcome:TripJoin"),
    resolve_name("riskcore.attacks.suppliers.outcome:Suppliers"),
    resolve_name("riskcore.attacks.counts.outcome:Counts"),
]
