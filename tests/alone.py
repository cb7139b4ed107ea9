"""A fixture for the tests of co-location."""

import pytest

from riskcore.attacks.identify.outcome import Identify
from riskcore.verdict import Line


@pytest.fixture
def colocation_alone(monkeypatch):
    """Nearly any traces fail on singling out, which would hide what co-location makes of them."""
    monkeypatch.setattr(Identify, "measures", lambda _: iter([Line("Known points", 0, 1, "Nobody was tried.")]))
