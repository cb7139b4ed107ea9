"""The grid of two sliders, risk against usefulness, and the table of forms. A click on any setting goes there."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import streamlit as st

from pages.parts import show
from pages.parts.marks import mark
from pages.parts.widgets import on_report
from riskcore.protect.controls import DatasetControls
from riskcore.protect.cost import QUESTIONS
from riskcore.review.candidate import Candidate, frontier
from riskcore.review.sweep import Sweep
from riskcore.review.tracks import Plane

HTML, CSS, SCRIPT = (Path(__file__).with_suffix(end).read_text(encoding="utf-8") for end in (".html", ".css", ".js"))
KEY = "trade-offs"
Named = Mapping[str, Candidate]


def draw(
    sweep: Sweep, plane: Plane | None, flagged: Named, forms: Named, go: Callable[[DatasetControls], None]
) -> None:
    """Draw all that the sweep has tried. The `flagged` are named in the chart, and the `forms` are compared."""
    tried = sweep.candidates
    data = {
        "grid": _grid(sweep, plane) if plane else None,
        "points": list(map(_point, tried)),
        "frontier": [_point(one)["id"] for one in frontier([one for one in tried if one.keeps_enough])],
        "flags": [{"name": name, **_point(one)} for name, one in flagged.items()],
        "forms": _forms(forms),
        "now": _id(sweep.controls),
    }

    def clicked(report: Any) -> None:
        if chosen := report.get("go"):
            go(type(sweep.controls).model_validate_json(chosen["id"]))

    # Registered at each use: the registry belongs to the running server, and outlives no restart of it.
    board = st.components.v2.component("riskcore_tradeoffs", html=HTML, css=CSS, js=SCRIPT)
    board(key=KEY, data=data, on_go_change=on_report(KEY, clicked))


def _id(controls: DatasetControls) -> str:
    return controls.model_dump_json(exclude_defaults=True)


def _point(tried: Candidate) -> dict[str, Any]:
    return {
        "id": _id(tried.controls),
        "settings": show.worded(f"{tried.form}: {tried.settings}"),
        **(mark(tried) or {}),
    }


def _grid(sweep: Sweep, plane: Plane) -> dict[str, Any]:
    across = plane.across.slider
    down = plane.down.slider if plane.down else None
    return {
        "across": across.label,
        "down": down.label if down else "",
        "columns": list(map(across.text, plane.columns)),
        "rows": list(map(down.text, plane.rows)) if down else [""],
        "cells": [[_cell(sweep, controls) for controls in row] for row in plane.cells],
    }


def _cell(sweep: Sweep, controls: DatasetControls) -> dict[str, Any]:
    tried = sweep.tried.get(controls)
    return _point(tried) if tried else {"id": _id(controls)}


def _forms(forms: Named) -> dict[str, Sequence[object]]:
    """Return each form's answer to each question that any of them is asked."""
    answers = [{answer.question: answer for answer in tried.cost.answers} for tried in forms.values()]
    rows = []
    for question, words in QUESTIONS.items():
        if any(question in of_form for of_form in answers):
            cells = [
                answer
                and {"brief": answer.brief or "lost", "useful": answer.useful, "tip": show.worded(answer.sentence)}
                for answer in (of_form.get(question) for of_form in answers)
            ]
            rows.append({"question": words.capitalize(), "cells": cells})
    return {"columns": [{"name": name, **_point(tried)} for name, tried in forms.items()], "rows": rows}
