"""What the controls of every kind of data have in common. Each kind adds its own."""

from collections.abc import Iterable
from typing import ClassVar, Self

from riskcore.core.settings import NO_BLUR, ZONED, Blur, Coarsening, Counting, Settings, Threshold
from riskcore.io.roles import match_column


class DatasetControls(Settings):
    """The settings that turn one dataset into a release. `counts` applies where that is one of totals."""

    k: Threshold = 1
    counts: Counting = Counting()

    takes_rules: ClassVar[bool] = False  # whether it has `coarsen`, a rule for each column

    @property
    def chosen_form(self) -> str:
        """The form to publish in: "rows" for the kind's own, or else the name of another."""
        return "rows"

    @property
    def is_totals(self) -> bool:
        """Whether sums are published, and not rows."""
        return self.chosen_form == "counts"

    @property
    def is_noisy(self) -> bool:
        """Whether the sums are published under differential privacy."""
        return self.is_totals and self.counts.epsilon is not None

    @property
    def stated_blur(self) -> Blur:
        """How positions and times are blurred if rows are published, or were in a finished file."""
        return NO_BLUR

    @property
    def publishes_places(self) -> bool:
        """Whether each row is published with its own place."""
        return False

    @property
    def moves_positions(self) -> bool:
        """Whether a position is published, moved at random, and not as its zone or its group."""
        return False

    @property
    def is_grouped(self) -> bool:
        """Whether neighbours share a place."""
        return False

    @property
    def rules(self) -> tuple[Coarsening, ...]:
        """How its columns are coarsened or withheld."""
        return ()

    def with_rule(self, column: str, rule: Coarsening | None) -> Self:
        """Return the controls with this as the column's rule, or with none for it."""
        others = [other for other in self.rules if other.column != column]
        return self.replace(coarsen=[*others, rule] if rule else others)

    def withholding(self, columns: Iterable[str]) -> Self:
        """Return the controls with a rule that withholds each of these columns."""
        controls = self
        for column in dict.fromkeys(columns):
            controls = controls.with_rule(column, Coarsening(column=column, rule="prefix", size=0))
        return controls

    def without_zones(self) -> Self:
        """Return the controls for a review that has no file of zones."""
        return self

    def as_totals(self) -> Self:
        """Return the controls that publish sums in place of rows."""
        return self.replace(form="counts")

    def with_blur_of(self, other: "DatasetControls") -> Self:
        """Return the controls with the other's blur, if they have one."""
        return self

    def in_force(self) -> Self:
        """Return the controls with those that have no bearing on the release at their defaults."""
        return self


class LocatedControls(DatasetControls):
    """The controls of data that has places. A kind narrows `places` and `form` to those that it offers."""

    blur: Blur = Blur()
    places: str = "masked"
    form: str = "rows"

    @property
    def chosen_form(self) -> str:
        return self.form

    @property
    def stated_blur(self) -> Blur:
        return self.blur

    @property
    def publishes_places(self) -> bool:
        return not self.is_totals

    @property
    def moves_positions(self) -> bool:
        return self.publishes_places and self.places not in ZONED and not self.is_grouped

    def without_zones(self) -> Self:
        controls = self.put("counts.zones", False)
        return controls.replace(places="masked") if self.places == "zones" else controls

    def as_totals(self) -> Self:
        return super().as_totals().put("counts.zones", self.counts.zones or self.places == "zones")

    def with_blur_of(self, other: DatasetControls) -> Self:
        return self.replace(blur=other.stated_blur)

    def in_force(self) -> Self:
        if not self.is_totals:
            return self
        split_by = [name for table in self.counts.tables for name in table.by]
        rules = [rule for rule in self.rules if rule.size and match_column(rule.column, split_by)]
        counted = type(self)(form=self.form, counts=self.counts)
        return counted.replace(coarsen=rules) if rules else counted
