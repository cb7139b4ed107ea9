"""Trips: one trip picked out, and the curve from either end."""

from pages.parts import frame, panels, trip_tabs, trip_walk
from riskcore.attacks.trips.outcome import TripJoin

frame.attack_page(TripJoin, panels.beside(trip_walk.draw, trip_tabs.curve), trip_tabs.TABS)
