"""The kinds of data. Each is a folder with a `Kind`, and a line in this list."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Literal, cast

from pydantic import create_model

import riskcore.io.polygons
import riskcore.kinds.counts.reader  # noqa: F401  # the two types of file that go with any kind
from riskcore.core.settings import Settings
from riskcore.kinds.kind import Kind
from riskcore.protect.controls import DatasetControls

_LISTED = [
    "riskcore.kinds.points:PointKind",
    "riskcore.kinds.traces:TraceKind",
    "riskcore.kinds.trips:TripKind",
    "riskcore.kinds.ledger:LedgerKind",
]
KINDS: dict[str, Kind[Any, Any]] = {kind.name: kind for kind in (resolve_name(name)() for name in _LISTED)}
DATASETS = tuple(KINDS)

if TYPE_CHECKING:
    Dataset = str
    Form = str
    _OfEachKind = Settings
else:  # pydantic and typer check a value against these
    Dataset = Literal[DATASETS]
    Form = Literal[Dataset, "counts"]
    _fields = {name: (kind.controls_type, kind.controls_type()) for name, kind in KINDS.items()}
    _OfEachKind = create_model("OfEachKind", __base__=Settings, **_fields)


class Controls(_OfEachKind):
    """The controls of every kind of data, each under its name."""

    def of(self, dataset: Dataset) -> DatasetControls:
        """Return one dataset's controls."""
        return cast(DatasetControls, self.get(dataset))

    def form(self, dataset: Dataset) -> Form:
        """Return what a release of the dataset holds."""
        return KINDS[dataset].form(self.of(dataset))

    def describe(self, dataset: Dataset) -> str:
        """Return one dataset's settings in words."""
        return KINDS[dataset].describe(self.of(dataset))
