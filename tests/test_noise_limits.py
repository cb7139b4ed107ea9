"""Settings for which OpenDP has no threshold are refused in words."""

import pytest
from makers import visits

from riskcore.core.errors import InputError
from riskcore.protect.noise import Bound, mechanisms


def test_the_largest_cap_with_the_smallest_delta_gives_a_message(cli):
    run = cli("counts", visits(), "--epsilon", 1, "--cap", 10_000, "--delta", 1e-12)
    assert (run.status, "Lower the cap, or raise δ" in " ".join(run.err.split())) == (2, True)


@pytest.mark.parametrize("cap", [1, 1000, 4000, 5000, 9000, 9100])
@pytest.mark.parametrize("delta", [1e-12, 3e-12])
def test_near_that_limit_delta_is_met_or_refused(cap, delta):
    bound = Bound(cap, cap, 1)
    if cap * 2**-53 > delta:
        with pytest.raises(InputError, match="No threshold"):
            mechanisms(((bound, False),), 1, delta)
    else:
        assert mechanisms(((bound, False),), 1, delta)[0].delta <= delta
