"""Counts: what they give away, and the noise that stops it."""

from riskcore.attacks.counts.outcome import Counts
from riskcore.ui import frame, show

frame.attack_page(Counts, lambda _, result: show.listing(result.listings()[-1]), {})
