"""All that differs between kinds of data. Code outside this package asks a `Kind`, and never which one it has."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

import pandas as pd

from riskcore.core.errors import InputError
from riskcore.core.settings import Budget, Counting
from riskcore.core.stats import Array, counted, share
from riskcore.core.table import Table
from riskcore.core.zones import Polygons
from riskcore.io.file_types import FileType
from riskcore.kinds import read_back
from riskcore.protect.cells import Measure, Unit
from riskcore.protect.controls import DatasetControls
from riskcore.protect.cost import Analysis, Answer
from riskcore.protect.release import Release
from riskcore.protect.sliders import Control
from riskcore.protect.source import Source
from riskcore.usefulness.tally import Tally

AnyRows = TypeVar("AnyRows", bound=Table)
AnyControls = TypeVar("AnyControls", bound=DatasetControls)


@dataclass(frozen=True)
class Way:
    """One way to publish a kind of data, which the search compares with the others."""

    label: str
    totals: bool = False
    seldom_passes: bool = False  # it is also slow to attack, so its safest setting is tried first
    best_with_columns: bool = False  # it can pass with any columns, so it is given them back whatever else leads
    refines: str = ""  # it is tried only around the best setting of this other way


class Kind(ABC, Generic[AnyRows, AnyControls]):
    """How one kind of data is read, protected, described, valued and searched."""

    file_type: ClassVar[FileType]
    side_tables: ClassVar[tuple[FileType, ...]] = ()
    controls_type: type[AnyControls]
    ways: ClassVar[Mapping[str, Way]]  # the quickest to try come first

    row_noun: ClassVar[str] = "record"
    owner_noun: ClassVar[str] = "person"
    of_nobody: ClassVar[str] = "Nothing says whose they are."
    population: ClassVar[str] = "people"  # releases add up only if they are of one population
    unit: ClassVar[Unit] = "record"  # what noise protects, where nothing says whose a row is
    measure: ClassVar[Measure] = "people"  # what its totals count
    publishes_owners: ClassVar[bool] = True  # whether its rows carry pseudonyms
    rows_are_events: ClassVar[bool] = False  # if so, two files of one period are taken to hold the same rows
    is_of_a_period: ClassVar[bool] = True  # whether a release of its rows is named after their dates
    is_always_rewritten: ClassVar[bool] = False  # whether an export treats even a finished file as source data

    @property
    def name(self) -> str:
        return self.file_type.name

    @property
    def side_table_names(self) -> tuple[str, ...]:
        return tuple(side_table.name for side_table in self.side_tables)

    @property
    def is_joined_with_targets(self) -> bool:
        """Whether its adversary holds a table of targets, and knows some of its attributes."""
        return "targets" in self.side_table_names

    # What was read

    def read_back(self, table: AnyRows, polygons: Polygons | None, whole: bool = True) -> str:
        """Return what the table holds, where and when, and who is one. One that is not `whole` is only a sample."""
        what = counted(table.intake.used, self.row_noun)
        if whole:
            what = " ".join(filter(None, [what, self.parties(table), read_back.where(table, polygons)]))
            what = ", ".join(filter(None, [what, read_back.when(table)]))
        return f"{what}. {self.who_is_one(table)}"

    def parties(self, table: AnyRows) -> str:
        """Return a phrase for whose the rows are, such as "of 59 people". It is empty where that adds nothing."""
        people = len(pd.unique(table.contributors))
        if not table.intake.owner or people == len(table):
            return ""
        return f"of {people:,} {'person' if people == 1 else 'people'}"

    def who_is_one(self, table: AnyRows) -> str:
        """Return a sentence that names the column which stands for a person or a firm. It holds no figure."""
        owner = table.intake.owner_in_words
        return f"Each {owner} is one {self.owner_noun}." if owner else self.of_nobody

    # Protection

    @property
    def forms(self) -> list[str]:
        """The forms that it can be published in."""
        return [self.name]

    def form(self, controls: AnyControls) -> str:
        """Return what a release's files hold under these controls: the name of a kind of data, or "counts"."""
        return self.name if controls.chosen_form == "rows" else controls.chosen_form

    def in_force(self, source: Source[AnyRows], controls: AnyControls) -> AnyControls:
        """Return the controls without those that have no bearing, so that changing one computes nothing again.

        The blur of a finished file says how it was made, even while counts are tried on it.
        """
        return controls if source.finished else controls.in_force()

    def prepared(self, source: Source[AnyRows], controls: AnyControls) -> Source[Any]:
        """Return the source in the form and the places that are to be published."""
        return source

    def to_count(self, source: Source[AnyRows], counting: Counting) -> Source[Any]:
        """Return the source with the rows that a table counts."""
        if counting.flows and len(source.table.place_names) < 2:
            raise InputError(f"{source.table.intake.name} has no journeys to count as flows. Count it by zone.")
        return source

    def stations(self, source: Source[AnyRows]) -> Polygons | None:
        """Return the stations that the source's own columns name and place, if they do."""
        return None

    @abstractmethod
    def release_type(self, controls: AnyControls) -> type[Release[Any]]:
        """Return the class of its release under these controls."""

    @abstractmethod
    def unprotected(self, controls: AnyControls) -> AnyControls:
        """Return the controls that publish the source in the same form, and all but as it is."""

    def links_releases(self, controls: AnyControls) -> bool:
        """Return whether a contributor could be followed from one release to the next."""
        return True

    def unread_share(self, source: Source[AnyRows]) -> float:
        """Return the share of the data that could not be read."""
        return share(sum(part.table.intake.unusable for part in source.parts), source.rows_read)

    # Releases in pieces

    def splits(self, controls: AnyControls, roles: Collection[str], finished: bool) -> bool:
        """Return whether files with these roles can be released piece by piece. Counts of dated events can."""
        counting = controls.counts
        is_plain = counting.by_place and not (counting.by or counting.flows or counting.more)
        return self.rows_are_events and controls.is_totals and is_plain and "window" not in roles

    def clock_moments_s(self, table: AnyRows) -> Array:
        """Return the instants from which the table's clock was read."""
        assert table.times is not None
        return table.times.seconds

    # The controls as users meet them

    @property
    @abstractmethod
    def widgets(self) -> Sequence[Control]:
        """All of its controls, in the order in which a page shows them."""

    def widgets_for(self, controls: AnyControls) -> list[Control]:
        """Return the widgets that have something to do under these controls."""
        return [widget for widget in self.widgets if widget.when(controls)]

    @abstractmethod
    def in_words(self, controls: AnyControls) -> list[str]:
        """Return a phrase for each setting that is in force."""

    def describe(self, controls: AnyControls) -> str:
        return ", ".join(self.in_words(controls))

    def as_applied(self, source: Source[Any], controls: AnyControls) -> str:
        """Return what the controls do to this source. That may be less than they say."""
        return self.describe(controls)

    def definitions(self, controls: AnyControls) -> list[str]:
        """Return what a reader has to know of anything that these controls derive from the rows."""
        return []

    # An analyst's questions

    @abstractmethod
    def answers(self, release: Any, analysis: Analysis) -> Iterator[Answer]:
        """Yield how well the release answers each question that its source can."""

    @abstractmethod
    def who_loses_most(self, release: Any, analysis: Analysis) -> str:
        """Return a sentence on where the release falls furthest short of its source."""

    def tallies(self, release: Any, analysis: Analysis) -> tuple[Tally, Tally] | None:
        """Return the source and the release, counted by area and time. Data with no places has neither."""
        return None

    def journeys(self, source: Source[AnyRows]) -> tuple[Array, Array] | None:
        """Return the rows at which each journey starts and ends, if journeys lie between the rows."""
        return None

    # The variants that the search tries

    @abstractmethod
    def way_of(self, controls: AnyControls) -> str:
        """Return which of its `ways` these controls take."""

    @abstractmethod
    def ladders(self, source: Source[AnyRows], now: AnyControls, way: str, budget: Budget) -> list[list[AnyControls]]:
        """Return settings of this way at the present blur. Each ladder's rungs keep less and less.

        There are none where the source can't be published in this way.
        """

    def starts(self, source: Source[AnyRows], now: AnyControls, way: str, analysis: Analysis) -> list[AnyControls]:
        """Return the controls to search this way from, so that it serves the release's purpose."""
        return [now]

    def blurs(self, source: Source[AnyRows], now: AnyControls, way: str) -> list[AnyControls]:
        """Return the controls under each blur that is worth trying."""
        return [now]

    def fallbacks(self, source: Source[AnyRows], now: AnyControls, way: str) -> list[AnyControls]:
        """Return coarser settings to start from, in turn, for as long as nothing of this way passes."""
        return []

    def refinements(self, source: Source[AnyRows], best: AnyControls, way: str) -> list[AnyControls]:
        """Return the settings of a way that refines another, given that one's `best`."""
        return []

    def attributes(self, source: Source[AnyRows]) -> pd.DataFrame:
        """Return the columns that a rule can coarsen or withhold."""
        return pd.DataFrame()

    def with_room_for_columns(self, source: Source[AnyRows], bare: AnyControls) -> list[AnyControls]:
        """Return settings that are safer than these, and so may pass with more columns."""
        return []

    def advice(self, controls: AnyControls) -> list[str]:
        """Return what a recommendation of these controls has to say, beyond its way and its columns."""
        return []
