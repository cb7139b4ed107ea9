"""Singling out: one trace found, and how many people each attack picks out."""

from riskcore.attacks.identify.outcome import Identify
from riskcore.ui import charts, frame, identify_tabs, panels, trace_walks

picture = panels.beside(trace_walks.one_person, lambda _, result: charts.before_and_now(result))
frame.attack_page(Identify, picture, identify_tabs.TABS)
