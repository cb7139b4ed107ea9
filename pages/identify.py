"""Singling out: one trace found, and how many people each attack picks out."""

from pages.parts import charts, frame, identify_tabs, panels, trace_walks
from riskcore.attacks.identify.outcome import Identify

picture = panels.beside(trace_walks.one_person, lambda _, result: charts.before_and_now(result))
frame.attack_page(Identify, picture, identify_tabs.TABS)
