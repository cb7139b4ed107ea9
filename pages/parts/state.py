"""One user's session: the review being made, its files, and how they are shown."""

import hashlib
import secrets
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from pages.parts.ahead import LookAhead
from riskcore.attacks import gate
from riskcore.attacks.details import is_detail
from riskcore.attacks.outcome import Outcome
from riskcore.attacks.risk import Risk
from riskcore.attacks.suppliers.extend import Extension
from riskcore.core.cache import Task
from riskcore.core.settings import Settings
from riskcore.core.threads import BackgroundJob
from riskcore.io.parts import File
from riskcore.io.streets import Streets
from riskcore.kinds import Dataset, Form
from riskcore.protect.controls import DatasetControls
from riskcore.protect.sliders import Control
from riskcore.review.assessment import Assessment, Result, assess
from riskcore.review.file import Review, from_toml
from riskcore.review.publishing import Publication
from riskcore.review.recommend import Recommendation
from riskcore.review.search import Search
from riskcore.review.suggestions import Trials, on_trial
from riskcore.review.sweep import Sweep, Sweeps, with_controls
from riskcore.review.workspace import SAMPLE_REVIEW, AnyOutcome, Workspace
from riskcore.review.writing import Format

Files = dict[tuple[str, str], File]
ALIAS_LETTERS = "BCDFGHJKLMNPQRSTVWXZ"  # no digit or vowel, so that an alias is not taken for a real number or name


class Display(Settings):
    """Choices that change what is shown, and no verdict."""

    reveal: bool = False
    buyer_names: bool = False
    walking: bool = False
    basemap: bool = False
    dataset: Dataset | None = None
    extension: Extension = Extension()
    epsilon: float = 3.0
    export_format: Format = "csv"


@dataclass(frozen=True)
class UndoStep:
    """Something that was done, with the review and the files as they were on its other side.

    `result` is the review as it left it. All the moves of one `gesture`, such as a drag, are one step.
    """

    name: str
    review: Review
    result: Review
    files: Files
    outline: Streets | None = None
    gesture: str = ""


@dataclass
class Searching:
    """One dataset's search, which runs beside the pages, and what it came to."""

    search: Search
    recommendation: Recommendation | None = None
    job: BackgroundJob = field(default_factory=lambda: BackgroundJob(()))


@dataclass(frozen=True)
class Exported:
    """The last export that passed, in the format that it was last asked for in."""

    file_format: Format
    publication: Publication


@dataclass
class Session:
    """All that one browser tab holds. The widgets only show it, so it outlives a change of page."""

    review: Review
    workspace: Workspace
    view: Display = field(default_factory=Display)
    outline: Streets | None = None
    sweeps: Sweeps = field(default_factory=Sweeps)
    searches: dict[Dataset, Searching] = field(default_factory=dict)
    trials: Trials | None = None
    is_drawing: bool = False  # a whole page, and not just a part that fills in
    errands: Iterable[object] = ()  # what that page wants done in the background
    in_sight: dict[str, Any] = field(default_factory=dict)  # the tabs and examples that were chosen, and pages seen
    page: Task | None = None  # keeps the results that are on screen
    ahead: LookAhead | None = None
    export: Exported | None = None
    exporting: threading.Lock = field(default_factory=threading.Lock)
    done: tuple[UndoStep, ...] = ()
    undone: tuple[UndoStep, ...] = ()
    problem: str | None = None  # from a callback, for the next page drawn
    uploads: int = 0
    _salt: bytes = field(default_factory=secrets.token_bytes)

    def get(self, path: str) -> Any:
        """Return a setting by its path, such as `review.controls.points.blur.radius_m`."""
        name, _, rest = path.partition(".")
        return getattr(self, name).get(rest)

    def put(self, path: str, value: Any) -> None:
        """Change a setting by its path."""
        name, _, rest = path.partition(".")
        setattr(self, name, getattr(self, name).put(rest, value) if rest else value)

    def use(self, dataset: Dataset, controls: DatasetControls) -> None:
        """Take these controls for one dataset."""
        self.review = with_controls(self.review, dataset, controls)

    def review_for(self, form: Form | None) -> Review:
        """Return the review as the page about this form shows it."""
        return on_trial(self.review, form) if form else self.review

    def in_view(self, form: Form) -> Dataset | None:
        """Return the dataset that this form's page shows, of those that are published so."""
        datasets = self.review_for(form).published_as(form)
        return self.view.dataset if self.view.dataset in datasets else next(iter(datasets), None)

    def outcome(self, attack: type[AnyOutcome]) -> AnyOutcome:
        return self.workspace.outcome(self.review_for(attack.form), attack, dataset=self.in_view(attack.form))

    def result(self, attack: type[Outcome[Any]]) -> Result:
        dataset = self.in_view(attack.form)
        result = assess(self.review_for(attack.form), self.workspace, dataset=dataset, first=attack).leading
        return result.at_its_worst(self.risk(result))

    def assessment(self, verdict_only: bool = False) -> Assessment:
        return assess(self.review, self.workspace, verdict_only=verdict_only)

    def risk(self, result: Result) -> Risk:
        """Return the answers to the four questions, as the room may see them."""
        return result.risk if self.view.reveal else gate.risk(result.outcome, False)

    def look_ahead(self, page: Task, form: Form | None, sweep: Sweep, sliders: Sequence[Control]) -> None:
        """Keep the results of a page that has just been drawn, and begin on its errands and its sliders' stops."""

        def in_hand() -> DatasetControls:
            return self.review_for(form).controls.of(sweep.dataset)

        self.page = page
        earlier = self.ahead
        if earlier:
            earlier.job.cancel()
        self.ahead = LookAhead(sweep, page, sliders, earlier, in_hand, self.errands, in_full=form is not None)

    def set_drawing(self, is_drawing: bool) -> None:
        """Note that a page begins or ends. Errands refer to its results, so none outlasts it here."""
        self.is_drawing = is_drawing
        self.errands = ()

    @property
    def is_working(self) -> bool:
        """Whether more may yet come of the background, without the user doing anything."""
        return self.is_drawing or bool(self.ahead and self.ahead.job.thread.is_alive())

    def rest(self) -> None:
        """Keep no result and make none ready, as nobody is looking."""
        if self.ahead:
            self.ahead.job.cancel()
        self.page = None
        self.ahead = None
        self.set_drawing(False)
        self.drop_searches(unfinished_only=True)

    def record_searches(self) -> None:
        """Keep the forms that the searches tried in the review, for its report, whether or not one was taken."""
        for searching in list(self.searches.values()):
            if searching.recommendation and searching.search.review.files == self.review.files:
                recorded = searching.recommendation.recorded(self.review, self.review.controls)
                if recorded.alternatives != self.review.alternatives:
                    self.review = recorded

    def drop_searches(self, unfinished_only: bool = False) -> None:
        for dataset, searching in list(self.searches.items()):
            if not (unfinished_only and searching.recommendation):
                searching.job.cancel()
                del self.searches[dataset]

    def shown(self, noun: str, identifier: object) -> str:
        """Return an identifier as the room may see it: under an alias until the user asks."""
        if self.view.reveal:
            return str(identifier)
        digest = hashlib.blake2b(str(identifier).encode(), key=self._salt, digest_size=6).digest()
        alias = "".join(ALIAS_LETTERS[byte % len(ALIAS_LETTERS)] for byte in digest)
        return f"{noun} {alias}".strip()

    def label(self, value: object) -> str:
        """Return the name of a buyer, category or zone, or an alias if it is a person's details or position."""
        return self.shown("Hidden", value) if is_detail(str(value)) else str(value)


@st.cache_resource(show_spinner="Opening the sample")
def _common() -> tuple[Review, Workspace]:
    """Return the sample with its results, which are all that users share."""
    review = from_toml(SAMPLE_REVIEW.read_bytes(), SAMPLE_REVIEW.name)
    workspace = Workspace.beside(review, [SAMPLE_REVIEW.parent])
    for dataset in review.datasets:
        workspace.source(review, dataset)
    return review, workspace


def sample_review() -> Review:
    review, _ = _common()
    return review


def sample_files() -> Files:
    _, workspace = _common()
    return workspace.files


def fresh() -> Session:
    """Return a new session on the sample."""
    review, common = _common()
    return Session(review, Workspace(common.files, common))


def current() -> Session:
    return st.session_state["session"]
