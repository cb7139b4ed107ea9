"""The review file: everything needed to repeat an assessment, and none of the data."""

import datetime
import tomllib
from typing import Literal

import tomli_w
from pydantic import ValidationError

from riskcore.errors import InputError
from riskcore.inputs.files import decode
from riskcore.inputs.roles import Kind, Layout
from riskcore.settings import Adversary, Budget, Controls, Meetings, Seed, Settings, explain

FORMAT_VERSION = 1
Dataset = Literal["points", "traces", "ledger"]
DATASETS: tuple[Dataset, ...] = ("points", "traces", "ledger")


class Input(Settings):
    kind: Kind
    name: str
    sha256: str
    layout: Layout


class Provenance(Settings):
    """Where a real table of targets came from."""

    source: str = ""
    cost: str = ""
    lawful_basis: str = ""
    delete_by: datetime.date | None = None
    authorised_by: str = ""


class Decision(Settings):
    outcome: Literal["undecided", "approved", "approved with conditions", "rejected"] = "undecided"
    approver: str = ""
    conditions: str = ""
    accepted_risks: str = ""
    next_review: datetime.date | None = None


class Review(Settings):
    """A dataset in `finished` is audited as it stands; any other is source data. `seed` is for exploring only."""

    format_version: Literal[1] = 1
    title: str = "Privacy review"
    seed: Seed = 0
    finished: tuple[Dataset, ...] = ()
    releases_linked: bool = True
    controls: Controls = Controls()
    budget: Budget = Budget()
    adversary: Adversary = Adversary()
    meetings: Meetings = Meetings()
    provenance: Provenance = Provenance()
    decision: Decision = Decision()
    inputs: tuple[Input, ...] = ()
    pinned: tuple[Controls, ...] = ()

    def of(self, *kinds: Kind) -> tuple[Input, ...]:
        return tuple(entry for entry in self.inputs if entry.kind in kinds)

    @property
    def datasets(self) -> list[Dataset]:
        return [dataset for dataset in DATASETS if self.of(dataset)]


def to_toml(review: Review) -> str:
    return tomli_w.dumps(review.model_dump(exclude_none=True))


def from_toml(data: bytes, name: str) -> Review:
    try:
        document = tomllib.loads(decode(data, name).replace("\r\n", "\n").replace("\r", "\n"))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{name} is not valid TOML: {error}. Mend that line, or save the review again.") from None
    version = document.get("format_version")
    if version is None:
        raise InputError(f"{name} has no format_version at its top, so it is not a Riskcore review file.")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{name} is in format {version}, newer than this Riskcore reads ({FORMAT_VERSION}). Upgrade Riskcore."
        )
    try:
        return Review.model_validate(document)
    except ValidationError as error:
        raise InputError(f"{name}: {explain(error)}") from None
