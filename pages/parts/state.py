"""One user's session: the review being made, its files, and how they are shown."""

import hashlib
import secrets
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from pages.parts import personal
from pages.parts.ahead import Ahead
from pages.parts.background import Job
from riskcore.attacks.outcome import Outcome
from riskcore.attacks.suppliers.extend import Extension
from riskcore.core.cache import Task
from riskcore.core.errors import InputError, unexpected
from riskcore.core.settings import Settings
from riskcore.io.parts import File
from riskcore.kinds import DATASETS, KINDS, Dataset, Form
from riskcore.protect.controls import DatasetControls
from riskcore.protect.sliders import Control
from riskcore.review.assessment import Assessment, Result, assess
from riskcore.review.file import Review, from_toml
from riskcore.review.publishing import Publication
from riskcore.review.recommend import Recommendation
from riskcore.review.search import Search
from riskcore.review.workspace import SAMPLE_REVIEW, AnyOutcome, Workspace
from riskcore.review.writing import Format

TRIED_FIRST: tuple[Dataset, ...] = ("traces", "trips", "points")


class View(Settings):
    """Choices that change what is shown, and no verdict."""

    reveal: bool = False
    basemap: bool = False
    dataset: Dataset | None = None
    extension: Extension = Extension()
    epsilon: float = 3.0
    export_format: Format = "csv"


@dataclass(frozen=True)
class Step:
    """Something that was done, with the review and the files as they were on its other side."""

    name: str
    review: Review
    files: dict[tuple[str, str], File]
    outline: Any = None


@dataclass(frozen=True)
class Exported:
    """The last export that passed, in the format that it was last asked for in."""

    form: Format
    publication: Publication


@dataclass
class Session:
    review: Review
    workspace: Workspace
    view: View = field(default_factory=View)
    outline: Any = None
    search: Search | None = None
    searching: Job | None = None
    recommendation: Recommendation | None = None
    page: Task | None = None  # keeps the results that are on screen
    ahead: Ahead | None = None
    export: Exported | None = None
    exporting: threading.Lock = field(default_factory=threading.Lock)
    done: tuple[Step, ...] = ()
    undone: tuple[Step, ...] = ()
    problem: str | None = None  # from a callback, for the next page drawn
    uploads: int = 0
    _salt: bytes = field(default_factory=secrets.token_bytes)

    def get(self, path: str) -> Any:
        """A setting by its path, such as `review.controls.blur.radius_m`."""
        name, _, rest = path.partition(".")
        return getattr(self, name).get(rest)

    def put(self, path: str, value: Any) -> None:
        name, _, rest = path.partition(".")
        setattr(self, name, getattr(self, name).put(rest, value) if rest else value)

    def outcome(self, kind: type[AnyOutcome]) -> AnyOutcome:
        return self.workspace.outcome(self.review_for(kind.form), kind, dataset=self.in_view(kind.form))

    def review_for(self, form: Form) -> Review:
        """Until some dataset is published as counts, their page tries them on one."""
        review = self.review
        sources = [name for name in TRIED_FIRST if review.of(name) and name not in review.finished]
        able = [name for name in sources if form in KINDS[name].forms]
        if form in DATASETS or review.published_as(form) or not able:
            return review
        return review.put(f"controls.{able[0]}.form", form)

    def in_view(self, form: Form) -> Dataset | None:
        """Of the datasets that are published in this form, the one that its page shows."""
        datasets = self.review_for(form).published_as(form)
        return self.view.dataset if self.view.dataset in datasets else next(iter(datasets), None)

    def result(self, kind: type[Outcome[Any]]) -> Result:
        return assess(self.review_for(kind.form), self.workspace, dataset=self.in_view(kind.form), first=kind).leading

    def assessment(self, verdict_only: bool = False) -> Assessment:
        return assess(self.review, self.workspace, verdict_only=verdict_only)

    def look_ahead(self, page: Task, form: Form | None, dataset: Dataset, sliders: Sequence[Control]) -> None:
        def controls() -> DatasetControls:
            return (self.review_for(form) if form else self.review).controls.of(dataset)

        now, came_from, self.page = controls(), None, page
        if before := self.ahead:
            before.job.stopped, came_from = True, before.came_from if before.now == now else before.now
            came_from = came_from if type(came_from) is type(now) else None
        self.ahead = Ahead(
            page, dataset, sliders, now, came_from, lambda stop: stop != controls(), verdicts_only=form is None
        )

    def rest(self) -> None:
        """Nobody is looking, so no result need be kept or made ready."""
        if self.ahead:
            self.ahead.job.stopped = True
        self.page = self.ahead = None

    def record_search(self) -> None:
        """Keep the forms that a search tried in the review, for its report, whether or not one was taken."""
        if self.search and self.recommendation and self.search.review.files == self.review.files:
            recorded = self.recommendation.recorded(self.review, self.review.controls)
            if recorded.alternatives != self.review.alternatives:
                self.review = recorded

    def drop_search(self) -> None:
        if self.searching:
            self.searching.stopped = True
        self.search = self.searching = self.recommendation = None

    def shown(self, noun: str, identifier: object) -> str:
        """An identifier as the room may see it: under an alias until the user asks."""
        if self.view.reveal:
            return str(identifier)
        alias = hashlib.blake2b(str(identifier).encode(), key=self._salt, digest_size=3).hexdigest().upper()
        return f"{noun} {alias}".strip()

    def label(self, value: object) -> str:
        """The name of a buyer, category or zone: as it is, unless it is a person's contact details or position."""
        return self.shown("Hidden", value) if personal.is_detail(str(value)) else str(value)


@st.cache_resource(show_spinner="Opening the sample")
def _common() -> tuple[Review, Workspace]:
    """The sample and its results are all that users share."""
    review = from_toml(SAMPLE_REVIEW.read_bytes(), SAMPLE_REVIEW.name)
    workspace = Workspace.beside(review, [SAMPLE_REVIEW.parent])
    for dataset in review.datasets:
        workspace.source(review, dataset)
    return review, workspace


def sample() -> tuple[Review, dict[tuple[str, str], File]]:
    return _common()[0], _common()[1].files


def fresh() -> Session:
    review, common = _common()
    return Session(review, Workspace(common.files, common))


def current() -> Session:
    return st.session_state["session"]


def reported(key: str) -> Any:
    """A widget's value, for its callback. Indexing the state would let the next click end the run, and lose it."""
    return st.session_state.to_dict()[key]


def guarded(action: Callable[..., object]) -> Callable[..., None]:
    """For callbacks, which run before the page and so outside its error handling."""
    session = current()

    def callback(*args: Any) -> None:
        try:
            action(*args)
        except Exception as error:
            session.problem = str(error) if isinstance(error, InputError) else unexpected(error)

    return callback


def control(
    widget: Callable[..., Any], label: str, value: Any, change: Callable[[Any], object], key: str, /, **options: Any
) -> Any:
    """A widget that shows `value` and reports changes, so that the session alone holds the truth."""
    st.session_state[key] = value
    widget(label, key=key, on_change=guarded(lambda: change(reported(key))), **options)
    return value


def setting(widget: Callable[..., Any], label: str, path: str, **options: Any) -> Any:
    """A widget for one setting of the session."""
    session = current()
    return control(widget, label, session.get(path), lambda value: session.put(path, value), path, **options)


def number(label: str, path: str, least: float, most: float | None, step: float, **options: Any) -> Any:
    """A fraction is shown with all its places, as 0.005 would otherwise read 0.01."""
    options = {"format": "%g"} | options if isinstance(step, float) else options
    return setting(st.number_input, label, path, min_value=least, max_value=most, step=step, **options)
