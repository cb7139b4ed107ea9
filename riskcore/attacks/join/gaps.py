"""Blank or misspelt cells in the adversary's table. They weaken this adversary, and not the next one."""

from collections.abc import Iterator

import numpy as np

from riskcore.attacks.join.candidates import encode
from riskcore.attacks.join.figures import JoinFigures
from riskcore.core.stats import Array, percent
from riskcore.core.verdict import Objection, Question

FEW_GAPS = 0.05
FULL_TABLE_GAIN = 2  # giving each record to one person can make a guess nearly so many times as good
NO_FULLER_TABLE = Question("gaps", "nobody has a fuller table than the adversary's that was given")


def sound_targets(join: JoinFigures) -> Array:
    """Mark the targets whose known attributes are all filled in, with categories spelt as in the release."""
    sound = np.ones(len(join.targets), bool)
    for name in join.known if join.targets_are_uploaded else ():
        of_records, of_targets = encode(join.compared.records, join.compared.targets, name)
        if of_records.max(initial=-1) >= 0:
            sound &= of_targets >= 0
            if 20 * len(np.unique(of_records)) <= len(of_records) and not join.targets.is_time(name):
                sound &= np.isin(of_targets, of_records)
    return sound


def questions(join: JoinFigures) -> Iterator[Objection]:
    """Ask about the gaps if, without them, the best guess could be over its budget."""
    sound = sound_targets(join)
    sizes = join.best_strategy.counts.candidates[sound, -1]
    blank_in_release = join.compared.records.attributes[join.known].dropna(axis=1, how="all").isna().any(axis=1).mean()
    if 1 - sound.mean() <= FEW_GAPS + blank_in_release or not sizes.any():
        return
    if FULL_TABLE_GAIN * np.mean(1 / sizes[sizes > 0]) > join.knowledge.budget.pi_guess:
        gaps = f"{percent(1 - sound.mean())} of the rows of {join.targets.intake.name} have a blank or unmatched value"
        yield NO_FULLER_TABLE.asked(f"{gaps}, and a table without those could be over the budget.")
