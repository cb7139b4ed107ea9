"""The one error that users are meant to see, and the limits past which it is raised."""

MAX_FILE_BYTES = 500 * 2**20
MAX_UNPACKED_BYTES = 1024 * 2**20
MAX_ROWS = 10_000_000
MAX_ENCOUNTERS = 2_000_000_000
MAX_HABIT_VISITORS = 150_000_000
MAX_SCORED_PAIRS = 20_000_000
MAX_COMPARISONS = 20_000_000_000
MAX_GRAPH_CELLS = 100_000_000
MAX_RADIUS_M = 100_000


class InputError(ValueError):
    """Input that Riskcore cannot use. The message names the cause and the fix."""


def check_limit(amount: float, limit: int, what: str, fix: str) -> None:
    if amount > limit:
        raise InputError(f"Too many {what}: {amount:,.0f}, and the limit is {limit:,}. {fix}")
