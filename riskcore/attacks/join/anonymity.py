"""The measures that reviewers know from ARX, sdcMicro and geomasking studies."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from riskcore.attacks.join.candidates import Matcher
from riskcore.core.geo import Positions
from riskcore.core.settings import Blur
from riskcore.core.stats import Array, class_sizes
from riskcore.core.table import codes
from riskcore.core.threads import CORES
from riskcore.kinds.points.release import PointRelease, point_classes
from riskcore.kinds.points.table import Points

HEADINGS = {
    "k_anonymity": "k-anonymity",
    "unique_share": "Alone in their class %",
    "prosecutor": "Prosecutor risk %",
    "journalist": "Journalist risk %",
    "marketer": "Marketer risk %",
    "l_diversity": "l-diversity",
}
TIPS = {
    "k_anonymity": "The smallest class.",
    "prosecutor": "The worst chance for someone known to be in the release.",
    "journalist": "The same, when it isn't known who is in it. This needs a table of the whole population.",
    "marketer": "The share expected to be matched rightly.",
    "l_diversity": "The fewest distinct sensitive values in a class. Mark a column as sensitive on the Data page.",
}
PLACE_HEADINGS = {"row": "Row", "spatial_k": "Spatial k", "within_reach": "Addresses within the mask's reach"}


@dataclass(frozen=True)
class Anonymity:
    """Measures over classes of people who share a suppression cell and every attribute. Each risk is 1 / a class size.

    The journalist doesn't know who is in the release, so those classes are counted in a population, if there is one.
    """

    k_anonymity: int
    unique_share: float
    prosecutor: float
    journalist: float | None
    marketer: float
    l_diversity: int | None


def anonymity(records: Points, blur: Blur, population: Points | None) -> Anonymity:
    """Return the measures of these records. The journalist's risk needs a `population`."""
    classes = point_classes(records, blur)
    sizes = class_sizes(classes, records.people)
    journalist = diversity = None
    if population is not None:
        # Someone in the population could be behind a record if they are within the mask's reach and agree with it.
        shared = [name for name in records.attributes.columns if name in population.attributes]
        behind = Matcher(population, records, shared, blur.reach_m).count(None).candidates[:, -1]
        journalist = 1 / int(np.maximum(behind, sizes).min())
    if records.sensitive is not None:
        stated = np.flatnonzero(records.sensitive.notna())
        if len(stated):
            diversity = int(class_sizes(classes[stated], codes(records.sensitive)[stated]).min())
    return Anonymity(
        k_anonymity=int(sizes.min()),
        unique_share=float((sizes == 1).mean()),
        prosecutor=1 / int(sizes.min()),
        journalist=journalist,
        marketer=float((1 / sizes).mean()),
        l_diversity=diversity,
    )


def spatial_k(masked: Positions, reach_m: Array | float, addresses: Positions) -> Array:
    """Return how many addresses lie within `reach_m` of each masked point: its displacement, where that is known."""
    tree = KDTree(addresses.xyz, balanced_tree=False, compact_nodes=False)
    return np.asarray(tree.query_ball_point(masked.xyz, reach_m + 1e-6, return_length=True, workers=CORES))


def hiding_places(release: PointRelease, addresses: Positions) -> pd.DataFrame:
    """Return each published record's `row` in the file and its `spatial_k`, lowest first.

    With source data, that counts the addresses as close to the masked point as the true one is. For a finished
    release it counts all within the mask's reach.
    """
    masked = release.table.positions
    source = release.source
    within_reach = spatial_k(masked, release.blur.reach_m, addresses)
    as_close = within_reach
    if not source.finished:
        as_close = spatial_k(masked, masked.distance_m(source.table.positions[release.rows]), addresses)
    table = pd.DataFrame(
        {"row": release.table.rows, "spatial_k": np.maximum(as_close, 1), "within_reach": within_reach}
    )
    return table.sort_values(["within_reach", "spatial_k"], kind="stable")
