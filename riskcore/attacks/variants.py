"""One attack, made again under other settings. Each attack names its variants, and the figures to compare."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import pandas as pd

from riskcore.attacks.outcome import Outcome, attack
from riskcore.protect import protect
from riskcore.protect.controls import DatasetControls
from riskcore.protect.source import Source

AnyOutcome = TypeVar("AnyOutcome", bound=Outcome[Any])


@dataclass(frozen=True)
class Variant:
    """One dataset's controls under a name. `source` stands in for the dataset's own, if given."""

    name: str
    controls: DatasetControls
    source: Source[Any] | None = None


def as_source_data(source: Source[Any]) -> Source[Any]:
    """Return a source that the controls blur, even if it is a finished file, whose blur they would only state."""
    return replace(source, finished=False) if source.finished else source


def attacked(outcome: AnyOutcome, variants: Iterable[Variant]) -> Iterator[tuple[Variant, AnyOutcome]]:
    """Yield each variant with the outcome of the same attack on it, by the same adversary and on the same draw."""
    for variant in variants:
        release = protect(variant.source or outcome.source, variant.controls, outcome.release.seed)
        yield variant, attack(release, type(outcome), outcome.knowledge)


def compared(
    outcome: AnyOutcome, variants: Iterable[Variant], figures: Callable[[Variant, AnyOutcome], Mapping[str, object]]
) -> pd.DataFrame:
    """Return a row of figures for each variant."""
    return pd.DataFrame([figures(variant, its_outcome) for variant, its_outcome in attacked(outcome, variants)])
