"""The review file: everything needed to repeat an assessment, and none of the data."""

import datetime
import hashlib
import json
import tomllib
from typing import Literal

import tomli_w
from pydantic import Field, ValidationError

from riskcore.cost import Analysis, Cost
from riskcore.errors import InputError
from riskcore.inputs.files import decode
from riskcore.inputs.roles import Kind, match_column
from riskcore.inputs.source import Input, Named
from riskcore.settings import (
    DATASETS,
    Adversary,
    Budget,
    Controls,
    Dataset,
    Facts,
    Form,
    Meetings,
    Seed,
    Settings,
    Share,
    explain,
)
from riskcore.verdict import Verdict

FORMAT_VERSION = 2
Conclusion = Literal["undecided", "approved", "approved with conditions", "rejected"]


class Provenance(Settings):
    """Where a real table of targets came from."""

    source: str = ""
    cost: str = ""
    lawful_basis: str = ""
    delete_by: datetime.date | None = None
    authorised_by: str = ""


class Decision(Settings):
    """`signed` has a digest of each part of the review as it stood when the outcome was recorded."""

    outcome: Conclusion = "undecided"
    approver: str = ""
    conditions: str = ""
    accepted_risks: str = ""
    next_review: datetime.date | None = None
    signed: dict[str, str] = {}  # noqa: RUF012

    @property
    def approves(self) -> bool:
        return self.outcome.startswith("approved")


class Tolerances(Settings):
    """How far new data may be from the reviewed: a factor in `rows` per day, and a share of rows in another `area`.

    A release is attacked together with so many `earlier` ones.
    """

    rows: float = Field(default=1.5, ge=1)
    area: Share = 0.2
    earlier: int = Field(default=12, ge=0)


class Extent(Settings):
    """A dataset as it was approved. `places` has the share of its rows in the busiest squares or zones, by digest."""

    rows_per_day: float
    square_m: float = 0
    places: dict[str, float] = {}  # noqa: RUF012


class Impact(Settings):
    """For an impact assessment, in the reviewer's words."""

    purpose: str = ""
    harms: str = ""
    why_budget: str = ""


class Alternative(Settings):
    """A form of release that the search tried, at its best."""

    dataset: Dataset
    form: str
    settings: str
    passes: bool
    usefulness: float


class Account(Settings):
    """What became of one dataset on its way from source to release.

    The figures of a `confidential` one are exact facts about the source of a private release, and must not circulate.
    """

    settings: str
    cost: Cost
    rows_read: int
    rows_set_aside: int
    rows_removed: int
    columns_removed: tuple[str, ...]
    columns_accepted: tuple[str, ...]
    confidential: bool = False

    def to_circulate(self) -> "Account":
        blank = {"cost": Cost(kept=0, figures={}), "rows_read": 0, "rows_set_aside": 0, "rows_removed": 0}
        return self.replace(**blank) if self.confidential else self


class Written(Named):
    """`epsilon` and `delta` are the record that a file was made with differential privacy."""

    dataset: Dataset
    totals: bool
    epsilon: float | None = None
    delta: float = 0


class Carried(Settings):
    """What an attack held against the source and its settings. No audit of the exported files can clear it."""

    attack: str
    verdict: Verdict
    text: str


class Origin(Settings):
    """How an exported release was made. `folders` held its source, as seen from the export's own."""

    date: datetime.date
    controls: Controls
    finished: tuple[Dataset, ...]
    inputs: tuple[Input, ...]
    decision: Decision
    accounts: dict[Dataset, Account]
    files: tuple[Written, ...]
    carried: tuple[Carried, ...]
    folders: tuple[str, ...] = ()


class Review(Settings):
    """A dataset in `finished` is audited as it stands; any other is source data. `seed` is for exploring only."""

    format_version: Literal[2] = 2
    title: str = "Privacy review"
    seed: Seed = 0
    finished: tuple[Dataset, ...] = ()
    releases_linked: bool = True
    controls: Controls = Controls()
    budget: Budget = Budget()
    adversary: Adversary = Adversary()
    facts: Facts = Facts()
    meetings: Meetings = Meetings()
    provenance: Provenance = Provenance()
    analysis: Analysis = Analysis()
    impact: Impact = Impact()
    alternatives: tuple[Alternative, ...] = ()
    decision: Decision = Decision()
    tolerances: Tolerances = Tolerances()
    reviewed: dict[Dataset, Extent] = {}  # noqa: RUF012
    inputs: tuple[Input, ...] = ()
    pinned: tuple[Controls, ...] = ()
    origin: Origin | None = None

    def of(self, *kinds: Kind) -> tuple[Input, ...]:
        return tuple(entry for entry in self.inputs if entry.slot in kinds)

    @property
    def totals(self) -> list[Written]:
        """The exported files that hold totals. They are attacked through their source."""
        return [file for file in self.origin.files if file.totals] if self.origin else []

    @property
    def files(self) -> list[Input | Written]:
        """All that it can't be run without."""
        return [*self.inputs, *self.totals]

    @property
    def sources(self) -> tuple[Input, ...]:
        """The files that an exported release was made from."""
        return self.origin.inputs if self.origin else ()

    @property
    def datasets(self) -> list[Dataset]:
        return [name for name in DATASETS if self.of(name) or any(file.dataset == name for file in self.totals)]

    def published_as(self, form: Form) -> list[Dataset]:
        """A dataset that is of this form by nature comes first."""
        return sorted((name for name in self.datasets if self.controls.form(name) == form), key=form.__ne__)

    @property
    def digests(self) -> dict[str, str]:
        """What an approval covers. Values at their default are left out, so that a new key lapses nothing."""
        parts = self.model_dump(mode="json", exclude_defaults=True)
        inputs = parts.get("inputs", [])
        covered = {
            "files": [entry.sha256 for entry in self.files],
            "columns": [{key: entry[key] for key in entry if key not in ("name", "sha256")} for entry in inputs],
            "controls": [parts.get(key) for key in ("controls", "finished", "releases_linked")],
            "budget": parts.get("budget"),
            "adversary": [parts.get(key) for key in ("adversary", "facts", "meetings")],
        }
        if limits := {key: parts[key] for key in ("tolerances", "reviewed") if parts.get(key)}:
            covered["tolerances"] = limits
        texts = {name: json.dumps(part, sort_keys=True) for name, part in covered.items()}
        return {name: hashlib.sha256(text.encode()).hexdigest()[:16] for name, text in texts.items()}

    def decided(self, outcome: Conclusion) -> "Review":
        """With this outcome, signed for the files and settings as they are now."""
        signed = {} if outcome == "undecided" else self.digests
        return self.replace(decision=self.decision.replace(outcome=outcome, signed=signed))

    def accepting_the_unknown(self) -> "Review":
        """In format 1's scope, to name what the adversary knows is to accept the other attributes."""
        knows = self.adversary.knows
        inputs = [
            entry.replace(accepted=[name for name in entry.layout.all("attribute") if not match_column(name, knows)])
            if entry.kind == "points" and knows is not None
            else entry
            for entry in self.inputs
        ]
        return self.replace(inputs=inputs)


def to_toml(review: Review) -> str:
    return tomli_w.dumps(review.model_dump(exclude_none=True))


def from_toml(data: bytes, name: str) -> Review:
    try:
        document = tomllib.loads(decode(data, name).replace("\r\n", "\n").replace("\r", "\n"))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{name} is not valid TOML: {error}. Mend that line, or save the review again.") from None
    except RecursionError:
        raise InputError(f"{name} is nested too deeply to be a review file. Save the review again.") from None
    version = document.get("format_version")
    if version is None:
        raise InputError(f"{name} has no format_version at its top, so it is not a Riskcore review file.")
    if isinstance(version, int) and version > FORMAT_VERSION:
        newer = f"{name} is in format {version}, newer than this Riskcore reads ({FORMAT_VERSION})."
        raise InputError(f"{newer} Upgrade Riskcore.")
    try:
        review = Review.model_validate(document | {"format_version": 2} if version == 1 else document)
    except ValidationError as error:
        raise InputError(f"{name}: {explain(error)}") from None
    return _from_format_1(review) if version == 1 else review


def _from_format_1(review: Review) -> Review:
    """Its budget is not strict, its meeting distance also sized homes, and its decision stands for what it holds."""

    def sized(controls: Controls) -> Controls:
        return controls.put("traces.anchor_m", review.meetings.distance_m)

    review = review.accepting_the_unknown().replace(
        controls=sized(review.controls), pinned=[*map(sized, review.pinned)]
    )
    return review.decided(review.decision.outcome)
