"""Co-location: two people who keep meeting, and the map of all who do."""

from pages.parts import colocation_pairs, colocation_tabs, frame, panels, trace_walks
from riskcore.attacks.colocation.outcome import Colocation

frame.attack_page(Colocation, panels.beside(trace_walks.one_pair, colocation_pairs.heatmap), colocation_tabs.TABS)
