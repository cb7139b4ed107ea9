"""The join: one person picked out, and the escalation curve."""

from riskcore.attacks.join.outcome import Join
from riskcore.ui import frame, join_tabs, join_walk, panels

frame.attack_page(Join, panels.beside(join_walk.draw, join_tabs.escalation), join_tabs.TABS)
