"""Counts: one person in them, and how well anyone can tell who is."""

from riskcore.attacks.counts.outcome import Counts
from riskcore.ui import count_tabs, count_walk, frame, panels

frame.attack_page(Counts, panels.beside(count_walk.draw, count_tabs.advantages), count_tabs.TABS)
