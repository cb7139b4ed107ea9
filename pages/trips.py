"""Trips: the curve from either end, and where the risk lies."""

import streamlit as st

from riskcore.attacks.trips.outcome import TripJoin
from riskcore.ui import frame, trip_tabs
from riskcore.ui.state import Session


def picture(session: Session, result: TripJoin) -> None:
    left, right = st.columns(2)
    with left:
        trip_tabs.curve(result)
    with right:
        trip_tabs.risk_map(session, result)


frame.attack_page(TripJoin, picture, trip_tabs.TABS)
