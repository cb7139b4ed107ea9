"""A source and the controls give a release. Every page, command, search and export gets its release here."""

from typing import Any

from riskcore.cache import cached
from riskcore.inputs.source import Source
from riskcore.protect.counts import CountRelease, in_counted_zones
from riskcore.protect.ledger import LedgerRelease
from riskcore.protect.placing import prepared
from riskcore.protect.points import PointRelease
from riskcore.protect.release import Release
from riskcore.protect.traces import TraceRelease
from riskcore.protect.trips import TripRelease
from riskcore.settings import Blur, Controls, Form, LedgerControls

RELEASES: dict[Form, type[Release[Any]]] = {
    "points": PointRelease,
    "traces": TraceRelease,
    "trips": TripRelease,
    "ledger": LedgerRelease,
    "counts": CountRelease,
}
UNPROTECTED = Controls(blur=Blur(radius_m=1, window_min=0), ledger=LedgerControls(band_ratio=1))


def protect(source: Source[Any], controls: Controls, seed: int) -> Any:
    """Settings that don't bear on this dataset are left out, so that changing them recomputes nothing."""
    source, own = source.raw or source, Controls().put(source.dataset, controls.get(source.dataset))
    if source.dataset == "ledger":
        return _release(source, own, seed)
    if controls.form(source.dataset) == "counts":
        counting = controls.get(source.dataset).counts
        own = Controls().put(source.dataset, {"form": "counts", "counts": counting})
        return _release(in_counted_zones(source, counting), own, seed)
    own = own.replace(blur=controls.blur)
    ready = prepared(source, own)
    if own.form(source.dataset) == "trips" and ready.raw and ready.placed is source.zones is not None:
        own = own.put("blur.radius_m", 0)
    return _release(ready, own, seed)


@cached
def _release(source: Source[Any], controls: Controls, seed: int) -> Release[Any]:
    return RELEASES[controls.form(source.dataset)](source, controls, seed)
