"""The one error that users are meant to see, and the limits past which it is raised."""

import traceback
from pathlib import Path

MAX_FILE_BYTES = 500 * 2**20
MAX_UNPACKED_BYTES = 1024 * 2**20
MAX_ROWS = 10_000_000
MAX_COLUMNS = 1_000
MAX_CELLS = 100_000_000
MAX_LINE_BYTES = 2**20
MAX_ENCOUNTERS = 2_000_000_000
MAX_HABIT_VISITORS = 150_000_000
MAX_SCORED_PAIRS = 12_000_000
MAX_COMPARISONS = 10_000_000_000
MAX_GRAPH_CELLS = 100_000_000
MAX_RADIUS_M = 100_000


class InputError(ValueError):
    """Input that Riskcore cannot use. The message names the cause and the fix."""


def check_limit(amount: float, limit: int, what: str, fix: str) -> None:
    """Refuse an amount of `what` that is past its limit, and say how to `fix` that."""
    if amount > limit:
        raise InputError(f"Too many {what}: {amount:,.0f}, and the limit is {limit:,}. {fix}")


def unexpected(error: BaseException) -> str:
    """Return where it broke, for a bug report. The error's own text is left out, as it may quote a cell."""
    if isinstance(error, MemoryError):
        fix = "Close other programs or meetings, or use a shorter period or a smaller mask."
        return f"There is not enough memory, so there is no verdict. {fix}"
    frames = traceback.extract_tb(error.__traceback__)
    last = next((frame for frame in reversed(frames) if _is_ours(frame.filename)), frames[-1])
    return (
        f"Riskcore failed, so there is no verdict ({type(error).__name__} in {Path(last.filename).name}, "
        f"line {last.lineno}). Check the columns' roles, and report this message if they are right."
    )


def _is_ours(filename: str) -> bool:
    return not {"riskcore", "pages"}.isdisjoint(Path(filename).parts[-4:])
