"""A source and its controls give a release. Every page, command, search and export gets its release here."""

from typing import Any

from riskcore.core.cache import cached
from riskcore.protect.controls import DatasetControls
from riskcore.protect.release import Release
from riskcore.protect.source import Source


def protect(source: Source[Any], controls: DatasetControls, seed: int) -> Any:
    """Return the release of a source under these controls, on this draw of the mask."""
    source = source.original
    controls = source.kind.in_force(source, controls)
    if source.pieces is None:  # pieces are prepared as they are read
        source = source.kind.prepared(source, controls)
    return _release(source, controls, seed)


@cached
def _release(source: Source[Any], controls: DatasetControls, seed: int) -> Release[Any]:
    return source.kind.release_type(controls)(source, controls, seed)
