"""Suppliers: one among its twins, and how much spend each piece of knowledge exposes. Totals look like counts."""

from pages.parts import charts, count_tabs, frame, panels, supplier_tabs, supplier_walk
from riskcore.attacks.suppliers.outcome import Suppliers


def or_of_totals(of_rows: frame.Panel[Suppliers], of_totals: frame.Panel[Suppliers]) -> frame.Panel[Suppliers]:
    return lambda session, result: (of_totals if result.release.totals else of_rows)(session, result)


picture = panels.beside(supplier_walk.draw, lambda _, result: charts.before_and_now(result))
exposed = or_of_totals(supplier_tabs.who_is_exposed, panels.OneOf("totals depth", count_tabs.OF_TOTALS))
frame.attack_page(
    Suppliers, or_of_totals(picture, count_tabs.picture), supplier_tabs.TABS | {"Who is exposed": exposed}
)
