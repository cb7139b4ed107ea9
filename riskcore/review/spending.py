"""What several private exports spend together."""

import math
from collections.abc import Sequence
from typing import Protocol

from riskcore.protect.noise import epsilon_of


class Spent(Protocol):
    """An entry of the log, or the noise of a release that is yet to be made."""

    @property
    def epsilon(self) -> float | None: ...
    @property
    def delta(self) -> float: ...
    @property
    def rho(self) -> float | None: ...
    @property
    def rho_delta(self) -> float: ...


def together(exports: Sequence[Spent], most_delta: float) -> tuple[float, float]:
    """Return the ε and δ of the exports: their plain sums or, where that is tighter within `most_delta`, under zCDP.

    An entry that has no rho keeps the cost that it states.
    """
    plain = _sums(exports)
    concentrated = [export for export in exports if export.rho]
    epsilon, delta = _sums([export for export in exports if not export.rho])
    delta_left = most_delta - delta - math.fsum(export.rho_delta for export in concentrated)
    if len(concentrated) < 2 or delta_left <= 0:
        return plain
    epsilon += epsilon_of(math.fsum(export.rho or 0 for export in concentrated), delta_left)
    return (epsilon, most_delta) if epsilon < plain[0] or plain[1] > most_delta else plain


def _sums(exports: Sequence[Spent]) -> tuple[float, float]:
    return math.fsum(export.epsilon or 0 for export in exports), math.fsum(export.delta for export in exports)
