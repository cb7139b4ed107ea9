"""Every setting, checked when it is made. The review file stores these as they are."""

import datetime
from functools import reduce
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from riskcore.core.errors import MAX_RADIUS_M, InputError
from riskcore.core.masks import MASKS

Share = Annotated[float, Field(ge=0, le=1)]
Radius = Annotated[float, Field(ge=0, le=MAX_RADIUS_M)]
Threshold = Annotated[int, Field(ge=1, le=1_000_000)]
Seed = Annotated[int, Field(ge=0)]
Places = Literal["masked", "zones", "hexagons"]
Preset = Literal["address-list", "broker", "colleague"]
Span = Literal["hour", "day", "week", "month", "all", "hour-of-day", "day-of-week", "hour-of-week"]
Fingerprint = Literal["buyers", "rhythm", "amount", "contract"]
OfSuppliers = Literal[Fingerprint, "2-contracts", "3-contracts", "5-contracts"]
ZONED = ("zones", "hexagons", "stations")


class Settings(BaseModel):
    """Values that can't be changed or be out of range. An unknown key is refused."""

    model_config = ConfigDict(frozen=True, validate_default=True, extra="forbid", allow_inf_nan=False)

    def replace(self, **changes: Any) -> Self:
        """Return a checked copy with some values changed."""
        try:
            return type(self)(**{**dict(self), **changes})
        except ValidationError as error:
            raise InputError(explain(error)) from None

    def get(self, path: str) -> Any:
        """Return a value by its path, such as `blur.radius_m`."""
        return reduce(getattr, path.split("."), self)

    def put(self, path: str, value: Any) -> Self:
        """Return a checked copy with the value at a path changed."""
        name, _, rest = path.partition(".")
        return self.replace(**{name: getattr(self, name).put(rest, value) if rest else value})


def explain(error: ValidationError) -> str:
    """Return every problem at once, each under its setting's name."""
    problems = []
    for problem in error.errors():
        name = ".".join(str(part) for part in problem["loc"])
        if problem["type"] == "extra_forbidden":
            problems.append(f"'{name}' is not a known key: correct its spelling or remove it")
        elif problem["msg"].startswith("Input should"):
            problems.append(f"'{name}' must{problem['msg'].removeprefix('Input should')}")
        else:
            problems.append(f"'{name}': {problem['msg'].removeprefix('Value error, ')}")
    return "; ".join(problems) + "."


class Blur(Settings):
    """How positions and times are, or were, blurred. A window of 0 leaves times as they are."""

    radius_m: Radius = 300
    mask: str = "disc"
    window_min: int = Field(default=15, ge=0, le=527_040)

    @field_validator("mask")
    @classmethod
    def _known_mask(cls, name: str) -> str:
        if name not in MASKS:
            raise ValueError(f"'{name}' is not a mask; choose from {', '.join(MASKS)}")
        return name

    @property
    def reach_m(self) -> float:
        """How far from the true position an adversary searches."""
        return self.radius_m * MASKS[self.mask].reach

    @property
    def cell_m(self) -> float:
        """The side of a suppression cell."""
        return max(2 * self.radius_m, 100)


NO_BLUR = Blur(radius_m=0, window_min=0)


class Coarsening(Settings):
    """A column's rule: numbers go to bands of `size`, or codes to their first `size` characters.

    A prefix of 0 withholds the column.
    """

    column: str
    rule: Literal["bands", "prefix"]
    size: int = Field(ge=0)


class FurtherTable(Settings):
    """Another table in one release of counts. What it leaves unset is as in the first."""

    by_place: bool = True
    flows: bool = False
    period: Span = "all"
    by: tuple[str, ...] = ()
    zones: bool | None = None
    resolution: int | None = None
    k: int | None = None
    cap: int | None = None


class Counting(Settings):
    """How totals are made: in the review's polygons if `zones`, or else in hexagons. With no `epsilon` they are exact.

    Under noise, one person adds at most `cap` visits or trips, and one supplier at most `clip` to each of `cap` totals.

    A table is split `by` some columns, which are sensitive unless others may have `known` them. Traces can be counted
    as `flows`. With no `by_place`, there is one figure for the whole area. `more` tables go out with it, under one ε.
    """

    zones: bool = False
    resolution: int = Field(default=8, ge=3, le=12)
    period: Span = "all"
    first_day: datetime.date | None = None
    last_day: datetime.date | None = None
    k: Threshold = 1
    epsilon: float | None = Field(default=None, ge=0.001, le=100)
    delta: float = Field(default=1e-6, ge=0, le=0.01)
    cap: int = Field(default=5, ge=1, le=10_000)
    clip: int = Field(default=100_000, ge=1, le=10**10)
    by_place: bool = True
    flows: bool = False
    by: tuple[str, ...] = ()
    known: tuple[str, ...] = ()
    more: tuple[FurtherTable, ...] = Field(default=(), max_length=40)

    @property
    def tables(self) -> list["Counting"]:
        """Each of the release's tables, as if it were the only one."""
        first = self.replace(more=())
        return [first, *(first.replace(**table.model_dump(exclude_none=True)) for table in self.more)]

    @property
    def as_further(self) -> FurtherTable:
        return FurtherTable(**self.model_dump(include=set(FurtherTable.model_fields)))

    @field_validator("epsilon", mode="before")
    @classmethod
    def _none_as_text(cls, epsilon: Any) -> Any:
        return None if epsilon == "None" else epsilon

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.first_day and self.last_day and not 0 <= (self.last_day - self.first_day).days <= 36_600:
            raise ValueError("the last day must come after the first, within 100 years")
        if 0 < self.delta < 1e-12:
            raise ValueError("δ must be 0, or at least 1e-12")
        if self.flows and not self.by_place:
            raise ValueError("flows are between places, so they can't be counted over the whole area")
        return self


class Budget(Settings):
    """The most that each attack may get. The defaults are for open publication, and a higher value is looser."""

    pi_unique: Share = 0.09
    pi_guess: Share = 0.20
    pi_unique_area: Share = 0.33
    singled_out: Share = 0.09
    ppi: float = Field(default=0.30, gt=0, lt=1)
    tail_share: Share = 0.001
    spend_share: Share = 0.09
    membership: Share = 0.10
    epsilon: float = Field(default=1, gt=0, le=100)
    delta: float = Field(default=1e-6, ge=0, le=0.01)
    releases: float = Field(default=4, ge=1)  # all exports together may spend so many times `epsilon` and `delta`

    @property
    def is_looser(self) -> bool:
        """Whether one release may give away more than is allowed in open publication."""
        return any(self.get(name) > usual for name, usual in Budget() if name != "releases")

    @property
    def has_more_releases(self) -> bool:
        """Whether all exports together may spend more than the default allows."""
        return self.releases > Budget().releases


class Adversary(Settings):
    """Who attacks the points. The shares shape a simulated table only.

    With `knows` unset, knowledge follows the data: all that the `preset` would know, or else every attribute.
    """

    name: str = "An adversary"
    preset: Preset | None = None
    knows: tuple[str, ...] | None = None
    assumed_radius_m: Radius | None = None
    coverage: float = Field(default=1, gt=0, le=1)
    skew_by: str | None = None
    skew: Share = 0
    stale_share: Share = 0
    absent_share: float = Field(default=0, ge=0, lt=1)


class Facts(Settings):
    """What the adversaries of traces, of trips and of a ledger know about each person, trip or supplier."""

    known_points: int = Field(default=4, ge=1, le=5)
    of_trips: Literal["one-end", "both-ends"] = "one-end"
    sightings: int = Field(default=1, ge=1, le=5)  # the days on which one rider is seen to leave one place
    of_suppliers: OfSuppliers = "contract"
    totals_public: bool = False  # of a table of counts: the sums of its rows and columns, hidden cells included

    @property
    def fingerprint(self) -> Fingerprint:
        """What a threshold must make suppliers share, against this adversary. It counts one contract at a time."""
        match self.of_suppliers:
            case "buyers" | "rhythm" | "amount" as known:
                return known
            case _:
                return "contract"


class Meetings(Settings):
    """What counts as a meeting, and what the reviewer has accepted."""

    distance_m: float = Field(default=50, ge=1, le=10_000)
    lag_min: int = Field(default=0, ge=0, le=1440)
    accept_coresidents: bool = False
