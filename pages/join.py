"""The join: one person picked out, and the escalation curve."""

from pages.parts import frame, join_tabs, join_walk, panels
from riskcore.attacks.join.outcome import Join

frame.attack_page(Join, panels.beside(join_walk.draw, join_tabs.escalation), join_tabs.TABS)
