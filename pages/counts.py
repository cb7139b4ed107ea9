"""Counts: one person in them, and how well anyone can tell who is."""

from riskcore.attacks.counts.outcome import Counts
from riskcore.ui import count_tabs, frame

frame.attack_page(Counts, count_tabs.picture, count_tabs.TABS)
