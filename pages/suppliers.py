"""Suppliers: one among its twins, and how much spend each piece of knowledge exposes."""

from riskcore.attacks.suppliers.outcome import Suppliers
from riskcore.ui import charts, frame, panels, supplier_tabs, supplier_walk

picture = panels.beside(supplier_walk.draw, lambda _, result: charts.before_and_now(result))
frame.attack_page(Suppliers, picture, supplier_tabs.TABS)
