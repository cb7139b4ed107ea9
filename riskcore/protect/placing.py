"""A source with zones in place of its positions."""

from dataclasses import replace
from typing import Any, TypeVar

from riskcore.core.cache import cached
from riskcore.core.errors import InputError
from riskcore.core.settings import ZONED
from riskcore.core.table import Table, check_same_form
from riskcore.core.zones import OUTSIDE, Hexagons, Zones
from riskcore.protect.controls import LocatedControls
from riskcore.protect.source import Source

AnyRows = TypeVar("AnyRows", bound=Table)


def placed(source: Source[Any], controls: LocatedControls) -> Source[Any]:
    """Return the source in the places that the controls publish. One that has zones, or is finished, keeps its own."""
    if source.table.zone_names is not None or source.finished or controls.places not in ZONED:
        return source
    if controls.places == "hexagons":
        return zoned(source, Hexagons.of_size(controls.blur.radius_m))
    if controls.places == "stations":
        stations = source.kind.stations(source)
        if stations is None:
            raise InputError(f"{source.table.intake.name} has no columns that name stations. Choose other places.")
        return zoned(source, stations)
    if source.zones is None:
        raise InputError("The review has no zones. Add a file of polygons, or choose hexagons or masked positions.")
    return zoned(source, source.zones)


@cached
def zoned(source: Source[Any], zones: Zones | None) -> Source[Any]:
    """Return the source with these zones as its places."""
    table = source.table
    if zones is None:
        raise InputError(f"{table.intake.name} names zones. Add the file of their polygons, so that it can be joined.")
    in_zones = table.in_zones(zones)
    if in_zones.zone_names.tolist() == [OUTSIDE]:
        raise InputError(
            f"Nothing in {table.intake.name} lies in any of the zones. Check that they cover the same place, and "
            "the coordinate system of each."
        )
    return replace(source, table=in_zones, placed=zones, raw=source.original)


def like(table: AnyRows, source: Source[Any]) -> AnyRows:
    """Return an adversary's table, in the release's zones if it has any."""
    if source.placed is not None:
        table = table.in_zones(source.placed)
    check_same_form([source.table, table])
    return table
