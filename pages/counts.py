"""Counts: one person in them, and how well anyone can tell who is."""

from pages.parts import count_tabs, frame
from riskcore.attacks.counts.outcome import Counts

frame.attack_page(Counts, count_tabs.picture, count_tabs.TABS)
