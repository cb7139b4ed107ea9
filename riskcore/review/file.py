"""The review file: everything needed to repeat an assessment, and none of the data."""

import datetime
import hashlib
import json
import tomllib
from typing import Any, Literal

import tomli_w
from pydantic import Field, ValidationError

from riskcore.attacks.shapes import Shape
from riskcore.core.errors import InputError
from riskcore.core.settings import Adversary, Budget, Facts, Meetings, Seed, Settings, Share, explain
from riskcore.core.verdict import Verdict
from riskcore.io.file_types import FileKind
from riskcore.io.files import decode
from riskcore.io.parts import Input, Named
from riskcore.kinds import DATASETS, Controls, Dataset, Form
from riskcore.protect.cost import Analysis, Cost
from riskcore.review import migrations

FORMAT_VERSION = 3
Conclusion = Literal["undecided", "approved", "approved with conditions", "rejected"]


class Provenance(Settings):
    """Where a real table of targets came from."""

    source: str = ""
    cost: str = ""
    lawful_basis: str = ""
    delete_by: datetime.date | None = None
    authorised_by: str = ""


class Decision(Settings):
    """What was decided. `signed` has a digest of each part of the review as it stood then.

    A budget that is looser than the default is signed for a `recipient`, and with a `reason`.
    """

    outcome: Conclusion = "undecided"
    approver: str = ""
    conditions: str = ""
    accepted_risks: str = ""
    recipient: str = ""
    reason: str = ""
    signed_on: datetime.date | None = None
    next_review: datetime.date | None = None
    signed: dict[str, str] = {}  # noqa: RUF012

    @property
    def approves(self) -> bool:
        return self.outcome.startswith("approved")


class LogRecord(Settings):
    """The log that a review belongs to, and the keys of the questions about it that the reviewer has answered.

    A review that the app saved holds the log's lines too, as `carried`, until a command moves them to the log's file.
    """

    id: str = ""
    confirmed: tuple[str, ...] = ()
    carried: tuple[str, ...] = ()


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
    lawful_basis: str = ""
    retention: str = ""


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
    who_is_one: str = ""

    def to_circulate(self) -> "Account":
        """Return the account without its figures, if they are confidential."""
        blank = {"cost": Cost(kept=0, figures={}), "rows_read": 0, "rows_set_aside": 0, "rows_removed": 0}
        return self.replace(**blank) if self.confidential else self


class Written(Named):
    """A file that an export wrote. `epsilon` and `delta` are the record that it was made with differential privacy."""

    dataset: Dataset
    totals: bool
    epsilon: float | None = None
    delta: float = 0


class SourceFinding(Settings):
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
    carried: tuple[SourceFinding, ...]
    folders: tuple[str, ...] = ()


class Review(Settings):
    """Everything needed to repeat an assessment.

    A dataset in `finished` is audited as it stands; any other is source data. `seed` is for exploring only.
    An approval records what it was given for: each dataset's extent as `reviewed`, and its accepted columns' `shapes`.
    A `notice` says what changed when it was opened from an earlier format. It stops a pass until the review is signed.
    """

    format_version: Literal[3] = 3
    title: str = "Privacy review"
    notice: str = ""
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
    shapes: dict[Dataset, dict[str, Shape]] = {}  # noqa: RUF012
    inputs: tuple[Input, ...] = ()
    pinned: tuple[Controls, ...] = ()
    origin: Origin | None = None
    log: LogRecord = LogRecord()

    def of(self, *kinds: FileKind) -> tuple[Input, ...]:
        """Return the inputs of these kinds."""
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
        """The kinds of data that it publishes."""
        return [name for name in DATASETS if self.of(name) or any(file.dataset == name for file in self.totals)]

    def published_as(self, form: Form) -> list[Dataset]:
        """Return the datasets that are published in this form. One that is of it by nature comes first."""
        datasets = [name for name in self.datasets if self.controls.form(name) == form]
        return sorted(datasets, key=lambda name: name != form)

    def confirming(self, dataset: Dataset, key: str) -> "Review":
        """Return the review with one more question about this dataset's files answered."""
        inputs = [
            entry.replace(confirmed=list(dict.fromkeys([*entry.confirmed, key]))) if entry.slot == dataset else entry
            for entry in self.inputs
        ]
        return self.replace(inputs=inputs)

    @property
    def digests(self) -> dict[str, str]:
        """A digest of each part that an approval covers. Defaults are in it, so none can change unseen."""
        parts = self.model_dump(mode="json", exclude_none=True)
        covered = {
            "files": [entry.sha256 for entry in self.files],
            "columns": [parts["shapes"], *(_without(entry, "name", "sha256") for entry in parts["inputs"])],
            "controls": [parts[key] for key in ("controls", "finished", "releases_linked")],
            "budget": parts["budget"],
            "adversary": [parts[key] for key in ("adversary", "facts", "meetings")],
            "tolerances": [parts[key] for key in ("tolerances", "reviewed")],
            "decision": _without(parts["decision"], "signed"),
            "log": _without(parts["log"], "carried"),
        }
        texts = {name: json.dumps(part, sort_keys=True) for name, part in covered.items()}
        return {name: hashlib.sha256(text.encode()).hexdigest()[:16] for name, text in texts.items()}

    def decided(self, outcome: Conclusion) -> "Review":
        """Return the review with this outcome, signed for everything as it is now."""
        review = self.put("decision.outcome", outcome)
        return review.put("decision.signed", {} if outcome == "undecided" else review.digests)


def _without(table: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in table.items() if key not in keys}


def to_toml(review: Review) -> str:
    return tomli_w.dumps(review.model_dump(exclude_none=True))


def from_toml(data: bytes, name: str) -> Review:
    """Read a review file of this format, or of any earlier one."""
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
        return _from_earlier_format(document) if version in (1, 2) else Review.model_validate(document)
    except ValidationError as error:
        raise InputError(f"{name}: {explain(error)}") from None
    except (AttributeError, TypeError):
        raise InputError(f"{name} has a plain value where a table belongs. Mend it, or save it again.") from None


def _from_earlier_format(document: migrations.Document) -> Review:
    """Return an earlier review in today's format. What had changed since signing still has. Format 1 was not signed."""
    review = Review.model_validate(migrations.upgraded(document))
    if not review.decision.signed:
        return review
    changed = migrations.changed_since_signed(document)
    if review.notice:
        changed.add("controls")
    signed = {part: "" if part in changed else digest for part, digest in review.digests.items()}
    return review.put("decision.signed", signed)
