"""Whether the mask that is stated of a finished file is real."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from riskcore.attacks.questions import mask_question
from riskcore.core.geo import DEGREE_M, Positions
from riskcore.core.masks import MASKS
from riskcore.core.settings import Blur
from riskcore.core.stats import Array
from riskcore.core.verdict import Objection

UNMASKED_M = 1  # a radius up to this claims nothing
SMALLER = 0.85  # a mask of more than this share of the stated one is taken as stated
FEWEST_DISTANCES = 30
QUANTILES = np.array([0.1, 0.25, 0.5, 0.9])


def mask_objections(blur: Blur, shown_m: float | None) -> Iterator[Objection]:
    """Yield a question if nothing shows the mask's radius, and a doubt if the one shown is smaller than stated."""
    if shown_m is None:
        why = f"Nothing shows that the file's positions were masked at {blur.radius_m:g} m, as the attack assumes."
        yield mask_question(blur.radius_m).asked(why)
    elif shown_m < SMALLER * blur.radius_m:
        shown = f"The file shows a mask of about {shown_m:,.0f} m, which is smaller than stated."
        yield Objection("doubt", f"{shown} State the radius and shape that it really has, or mask the source again.")


def unit_offsets(blur: Blur, quantiles: Array | float) -> Array:
    """Return quantiles of how far this shape of mask moves a position, in radii."""
    return np.asarray(np.quantile(abs(MASKS[blur.mask].samples[0]), quantiles))


def radius_of_offsets_m(distances_m: Array, blur: Blur) -> float | None:
    """Return the radius that these distances from the truth show, or None if they are too few.

    Several quantiles are tried and the smallest radius counts, so that a file which is masked in part does not pass
    for masked. Each is taken three standard errors high, so that chance does not shrink an honest mask.
    """
    if len(distances_m) < FEWEST_DISTANCES:
        return None
    high = QUANTILES + 3 * np.sqrt(QUANTILES * (1 - QUANTILES) / len(distances_m))
    return float(np.min(np.quantile(distances_m, high.clip(max=1)) / unit_offsets(blur, QUANTILES)))


def radius_of_grid_m(positions: Positions) -> float | None:
    """Return the distance from a cell's centre to its corner, taking these positions for the points of a grid."""
    spots = np.unique(positions.xyz, axis=0)
    if len(spots) < 2:
        return None
    spacing_m = float(np.median(KDTree(spots).query(spots, [2])[0]))
    return max(spacing_m / np.sqrt(2), rounding_m(positions))


def rounding_m(positions: Positions) -> float:
    """Return how far rounding the coordinates can have moved a position."""
    both = np.array([positions.x, positions.y])
    for digits in range(8) if positions.geographic else range(-4, 3):
        if (abs(np.round(both, digits) - both) < 1e-9).all():
            return float(10.0**-digits * (DEGREE_M if positions.geographic else 1) / np.sqrt(2))
    return 0
