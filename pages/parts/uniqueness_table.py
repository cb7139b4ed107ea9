"""The suppliers by their number of buyers, with their twins as measured and as the model expects."""

from typing import Any

import streamlit as st

from pages.parts import show
from riskcore.attacks.suppliers.outcome import Suppliers
from riskcore.attacks.suppliers.uniqueness import uniqueness
from riskcore.core.stats import percent

HEADER = """<tr><th rowspan="2">Buyers</th><th rowspan="2">Suppliers</th>
<th colspan="2">Twins: as many buyers</th><th colspan="2">Twins: the same buyers</th>
<th rowspan="2" title="Red: exposed to this adversary">Share of spend</th></tr>
<tr><th>found</th><th title="What a power law of buyers would give">model κ</th>
<th>found</th><th title="The same, if all sets of buyers were equally likely">model κ<sub>N</sub></th></tr>"""


def draw(result: Suppliers) -> None:
    found = uniqueness(result)
    if found is None:
        show.text("No supplier has a pseudonym of its own.")
        return
    critical = found.fit.model.critical_degree
    rows = list(map(_row, found.table.itertuples()))
    past = f"k* = {critical:,.1f}: with more buyers, the model expects no twin"
    rows.insert(int((found.table["least"] <= critical).sum()), f'<tr class="critical"><td colspan="7">{past}</td></tr>')
    fit = "fits poorly, so go by what was found" if found.fit.poor else "fits"
    note = f"Twins: how many others look the same, on average. The model (α = {found.fit.alpha:.1f}) {fit}."
    st.html(f'<table class="unique">{HEADER}{"".join(rows)}</table><p class="notes">{note} Red: exposed.</p>')


def _row(row: Any) -> str:
    buyers = f"{row.least}" if row.least == row.most else f"{row.least}–{row.most}"
    twins = "".join(
        f'<td><b>{_twins(found)}</b></td><td class="model">{_twins(expected)}</td>'
        for found, expected in ((row.twins, row.model_twins), (row.same_buyers, row.model_same_buyers))
    )
    shares = f"--share: {row.spend:.1%}; --exposed: {row.exposed:.1%}"
    spend = f'<td class="bar" style="{shares}">{percent(row.spend).replace("under ", "&lt;")}</td>'
    return f"<tr><td><b>{buyers}</b></td><td>{row.suppliers:,}</td>{twins}{spend}</tr>"


def _twins(count: float) -> str:
    if 0 < count < 0.01:
        return "&lt;0.01"
    return f"{count:,.0f}" if count >= 10 else f"{count:.2g}"
