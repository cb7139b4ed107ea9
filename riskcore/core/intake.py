"""The account of a file's rows: how many were used, and what is in doubt."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from riskcore.core.stats import Array
from riskcore.core.verdict import Choice, Question

A_COPY = "a copy of an earlier row"
NOT_A_PAYMENT = "not a payment"  # how the reason ends for which a ledger's titles, notes and totals are set aside


@dataclass(frozen=True, eq=False)
class Intake:
    """The account of one file's rows. A doubt stops a pass; `swapped` stops any verdict on a join.

    Some doubts have `questions`, by their text, that the reviewer may confirm, and some have `choices` that change the
    layout. Some are `moot_under_noise`: they can't weaken differential privacy. `unread_cells` names cells that no
    attack sees, in rows that are used. `guessed` has, by column, what the cells decided.

    `owner` names the column that stands for a person or a firm, with any other that it is only unique within. It is
    empty where nothing says whose the rows are.
    """

    name: str
    used: int
    set_aside: dict[str, Array] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    swapped: bool = False
    unusable: int = 0  # of the rows set aside, those that hold data
    questions: Mapping[str, Question] = field(default_factory=dict)
    choices: Mapping[str, tuple[Choice, ...]] = field(default_factory=dict)
    owner: tuple[str, ...] = ()
    moot_under_noise: frozenset[str] = frozenset()
    unread_cells: tuple[str, ...] = ()
    guessed: Mapping[str, Mapping[str, str | bool | float]] = field(default_factory=dict)

    @property
    def captions(self) -> Array:
        """The rows that were set aside as a ledger's titles, notes and totals."""
        rows = [rows for reason, rows in self.set_aside.items() if reason.endswith(NOT_A_PAYMENT)]
        return np.concatenate([np.zeros(0, np.int64), *rows])

    @property
    def owner_in_words(self) -> str:
        """The column that stands for a person or a firm, as a sentence names it."""
        return " within ".join(f"'{name}'" for name in self.owner)

    @property
    def read(self) -> int:
        """The number of rows, whether they were used or set aside."""
        return self.used + sum(map(len, self.set_aside.values()))


def joined_intake(intakes: Sequence[Intake]) -> Intake:
    """Return one account of several files. It leaves out what goes by a file's own rows and columns."""
    return Intake(
        " + ".join(intake.name for intake in intakes),
        sum(intake.used for intake in intakes),
        notes=tuple(note for intake in intakes for note in intake.notes),
        doubts=tuple(doubt for intake in intakes for doubt in intake.doubts),
        swapped=any(intake.swapped for intake in intakes),
        questions={doubt: question for intake in intakes for doubt, question in intake.questions.items()},
        owner=intakes[0].owner if all(intake.owner for intake in intakes) else (),
        unread_cells=tuple(text for intake in intakes for text in intake.unread_cells),
        moot_under_noise=frozenset(doubt for intake in intakes for doubt in intake.moot_under_noise),
    )
