"""A file's layout with the reader's guesses fixed, so that later files are read as this one was."""

from riskcore.io.guesses import Notation
from riskcore.io.parts import Part
from riskcore.io.roles import Layout, match_column


def settled_layout(part: Part) -> Layout:
    """Return the part's layout, with all that was guessed from its values stated in `notations`.

    What the file gives no evidence for stays open, and so does what the reader has asked about.
    """
    layout = part.entry.layout
    notations = dict(layout.notations or {})
    for heading, guessed in part.file.intake(part.entry.kind, layout).guessed.items():
        name = match_column(heading, layout.columns) or heading
        notations[name] = notations.get(name, Notation()).replace(**guessed)
    return layout.replace(notations=notations or None)
