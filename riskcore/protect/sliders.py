"""The controls as users meet them: on a page, and in its address."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from riskcore.core.masks import MASKS
from riskcore.core.settings import Counting
from riskcore.protect.controls import DatasetControls
from riskcore.protect.noise import most_advantage

RADII_M = (0, 10, 25, 50, 75, 100, 125, 150, 175, 200, 250, 300, 350, 400, 450, 500, 600, 750, 1000, 1250, 1500, 2000)
WINDOWS_MIN = (0, 5, 10, 15, 20, 30, 45, 60, 90, 120, 180, 240, 360, 480, 720, 1440)
THRESHOLDS = (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 20, 25, 30, 40, 50)
EPSILONS = (0.1, 0.2, 0.3, 0.5, 0.75, 1, 1.5, 2, 3, 5, None)
PLACES = {"masked": "Masked positions", "zones": "Your zones", "hexagons": "Hexagons"}


def always(_: Any) -> bool:
    return True


@dataclass(frozen=True)
class Control:
    """One widget. `name` is its parameter in the URL, and `setting` its path within the dataset's controls.

    `text` puts a value in words. `when` says whether the dataset's other controls leave it anything to do.
    """

    name: str
    setting: str
    label: str
    widget: Literal["slider", "choice", "switch", "number"]
    stops: Sequence[Any] = ()
    text: Callable[[Any], str] = str
    help: str = ""
    when: Callable[[Any], bool] = always

    def stops_with(self, value: Any) -> list[Any]:
        """Return the stops with this value among them. One from a file or a link may lie between two."""
        stops = list(self.stops)
        if value not in stops:
            numbers = [stop for stop in stops if stop or stop is stops[0]]  # a last stop may stand for "off"
            stops.insert(sum(stop < value for stop in numbers), value)
        return stops


def choice(name: str, setting: str, label: str, options: Mapping[Any, str], **fields: Any) -> Control:
    """Return a control that chooses among values, each shown by its words."""
    return Control(name, setting, label, "choice", tuple(options), options.__getitem__, **fields)


def threshold(name: str, setting: str, help: str, when: Callable[[Any], bool] = always) -> Control:
    """Return a slider for k."""
    return Control(name, setting, "Suppression threshold", "slider", THRESHOLDS, _threshold, help, when)


def for_noise(dataset: str) -> list[Control]:
    """Return the controls of differential privacy."""
    epsilon_help = (
        "Noise that hides each person or supplier. An even bet on whether someone is in the data can then be "
        "won at most this often, whatever else the adversary knows."
    )
    cap_help = "The most visits, trips or totals that one person or supplier adds. A higher cap needs more noise."
    return [
        Control(
            f"epsilon_{dataset}",
            "counts.epsilon",
            "Privacy loss ε",
            "slider",
            EPSILONS,
            _privacy_loss,
            epsilon_help,
            for_totals,
        ),
        Control(f"cap_{dataset}", "counts.cap", "Cap on one contributor", "number", help=cap_help, when=under_noise),
    ]


def for_blur(dataset: str) -> list[Control]:
    """Return the sliders of the mask and the cloak."""
    radius_help = "How far each point may be moved, or how far a hexagon reaches."
    window_help = "Times are rounded down to windows this long."
    return [
        Control(f"radius_{dataset}", "blur.radius_m", "Mask radius", "slider", RADII_M, _metres, radius_help, for_rows),
        Control(
            f"window_{dataset}",
            "blur.window_min",
            "Cloak window",
            "slider",
            WINDOWS_MIN,
            duration,
            window_help,
            for_rows,
        ),
    ]


def mask_shape(dataset: str) -> Control:
    """Return the choice of the mask's shape."""
    shapes = {name: shape.label for name, shape in MASKS.items()}
    return choice(f"mask_{dataset}", "blur.mask", "Mask shape", shapes, when=for_rows)


def for_rows(controls: DatasetControls) -> bool:
    return not controls.is_totals


def for_totals(controls: DatasetControls) -> bool:
    return controls.is_totals


def under_noise(controls: DatasetControls) -> bool:
    return controls.is_noisy


def noise_in_words(counting: Counting) -> list[str]:
    caps = " and ".join(dict.fromkeys(str(table.cap) for table in counting.tables))
    return [f"noise at ε = {counting.epsilon:g}", f"a cap of {caps}"]


def _metres(radius_m: float) -> str:
    return f"{radius_m:,g} m" if radius_m else "off"


def duration(minutes: int) -> str:
    if not minutes:
        return "off"
    return f"{minutes} min" if minutes < 120 else f"{minutes / 60:g} h"


def _threshold(k: int) -> str:
    return "off" if k == 1 else f"k = {k}"


def _privacy_loss(epsilon: float | None) -> str:
    return "no noise" if epsilon is None else f"{epsilon:g}: {50 + 50 * most_advantage(epsilon, 0):.0f} % right"
