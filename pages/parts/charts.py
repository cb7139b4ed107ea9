"""Plotly charts. Plotly reads tags in its text, so users' text is escaped on the way in."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from pages.parts.stepper import HEIGHT
from riskcore.attacks.outcome import Outcome
from riskcore.attacks.risk import Risk
from riskcore.core.stats import percent, spoken
from riskcore.review.assessment import Result

BLUE = "#1f5f8b"
GREY = "#a9b1bd"
RED = "#b3261e"
AMBER = "#b97800"
PURPLE = "#6b4c9a"
INK = "#1c2430"
VERDICTS_FIGURE = "The verdict's figure"
MARGIN = {"l": 10, "r": 10, "t": 10, "b": 10}
LEGEND_ON_TOP = {
    "orientation": "h",
    "x": 0.5,
    "xanchor": "center",
    "xref": "container",
    "y": 1,
    "yanchor": "top",
    "yref": "container",
}
FROM_THE_BACK = {"tickfont": {"size": 15, "color": INK}}
MOST_WRAPPED_NAMES = 8  # with more bars, each name has room for one line only
LABEL_ROOM = 0.16  # how much of an axis of shares a label takes, above or below its point
Spec = dict[str, Any]


@dataclass(frozen=True)
class Limit:
    """A dashed line across a chart, and its name in the legend."""

    value: float
    name: str


def plain(words: object) -> str:
    return escape(str(words), quote=False)


def wrapped(words: object, width: int, lines: int = 2) -> str:
    return "<br>".join(map(plain, textwrap.wrap(str(words), width, max_lines=lines, placeholder="…")))


def shortened(words: str) -> str:
    """Return one short line that keeps both ends: long headings often differ only in their last word."""
    return plain(words if len(words) <= 21 else f"{words[:10]}…{words[-10:]}")


def label(x: float, y: float, words: str, **options: Any) -> Spec:
    """Return an annotation. It is on white, so that no line runs through it."""
    style = {"showarrow": False, "bgcolor": "white", "font": {"size": 15, "color": INK}}
    return {"x": x, "y": y, "text": plain(words), **style, **options}


def axis(title: str, **options: Any) -> Spec:
    return {"title": {"text": title}, **options}


def share_axis(title: str = "") -> Spec:
    """Return an upright axis of shares, with room for a label over 100 %."""
    return axis(title, tickformat=".0%", range=[0, 1.12])


def bar_share_axis(title: str) -> Spec:
    return axis(title, tickformat=".0%", range=[0, 1.02])


def line(name: str, x: Iterable[object], y: Iterable[object], colour: str = BLUE, **options: Any) -> Spec:
    style = {"mode": "lines", "line": {"color": colour}}
    return {"type": "scatter", "name": name, "x": list(x), "y": list(y), **style, **options}


def unprotected_curve(shares: Sequence[float]) -> Spec:
    return line("Unprotected", range(len(shares)), shares, line={"color": GREY, "dash": "dot"})


def dots(
    name: str,
    x: Iterable[object],
    y: Iterable[object],
    colour: str,
    symbol: str = "circle",
    size: float | list[float] = 9,
    **options: Any,
) -> Spec:
    marker = {"color": colour, "symbol": symbol, "size": size, "opacity": 0.9, "line": {"color": colour}}
    return line(name, x, y, mode="markers", marker=marker) | options


def bars(name: str, x: Iterable[object], y: Iterable[object], colour: str = BLUE, **options: Any) -> Spec:
    style = {"marker": {"color": colour}, "textposition": "outside"}
    return {"type": "bar", "name": name, "x": list(x), "y": list(y), **style, **options}


def draw(
    key: str,
    traces: Sequence[Spec],
    *,
    x: Spec,
    y: Spec,
    limit: Limit | None = None,
    sideways: bool = False,
    height: int = 330,
    layout: Spec | None = None,
    **options: Any,
) -> None:
    """Draw a chart. Its `limit` marks a value of y or, if the chart is `sideways`, of x."""
    whole: Spec = {"xaxis": x, "yaxis": y, "height": height, "uirevision": key, "template": {}}
    whole |= {"margin": MARGIN, "showlegend": True, "legend": LEGEND_ON_TOP, **(layout or {})}
    if limit:
        whole["shapes"] = [*whole.get("shapes", ()), _rule(limit, sideways)]
    figure = go.Figure({"data": traces, "layout": whole}, _validate=False)
    st.plotly_chart(figure, key=key, config={"displayModeBar": False}, height=height, **options)


def _rule(limit: Limit, upright: bool) -> Spec:
    if upright:
        ends = {"yref": "paper", "y0": 0, "y1": 1, "x0": limit.value, "x1": limit.value}
    else:
        ends = {"xref": "paper", "x0": 0, "x1": 1, "y0": limit.value, "y1": limit.value}
    style = {"color": RED, "dash": "dash", "width": 2}
    return {"type": "line", "name": limit.name, "showlegend": True, "line": style, **ends}


def _shade(first: float, last: float) -> Spec:
    """Return a grey band behind the steps that a verdict leaves out."""
    band = {"type": "rect", "yref": "paper", "y0": 0, "y1": 1, "x0": first, "x1": last}
    return band | {"layer": "below", "fillcolor": "#e9ebef", "line": {"width": 0}}


def _verdicts_label(step: int, figure: float, curve: float) -> Spec:
    """Return the label of the verdict's figure: over its mark, or under the curve if the curve's own label is there."""
    words = f"Verdict: {percent(figure)}"
    font = {"size": 15, "color": PURPLE}
    if figure - curve < LABEL_ROOM < curve:
        return label(step, curve, words, yshift=-24, font=font)
    return label(step, max(figure, curve + 0.09), words, yshift=22, font=font)


def _clear_of(placed: Spec, step: int, share: float) -> Spec:
    """Return the label, moved to the left if it would cover a mark at this step and share."""
    covers = placed["x"] == step and placed["yshift"] > 0 and 0 < share - placed["y"] < LABEL_ROOM
    return placed | {"xanchor": "right", "xshift": -12} if covers else placed


def steps_of_knowledge(
    key: str,
    result: Result,
    answers: Risk,
    traces: Sequence[Spec],
    x: Spec,
    y: str,
    sightings: Mapping[str, float] | None = None,
) -> None:
    """Draw a curve, shaded behind the steps that the verdict leaves out. What its averages hide is marked above it.

    `sightings` are further steps, at which one rider is seen on several days.
    """
    chart = result.outcome.chart()
    assert chart and chart.judged
    traces = list(traces)
    steps = len(chart.values)
    last = chart.judged - 1

    # A label that the budget's dashes would touch, like a minus sign, goes above them.
    heights = [chart.limit if 0 < chart.limit - rate < 0.12 else rate for rate in chart.values]
    texts = [percent(rate).replace("under ", "<").replace("over ", ">") for rate in chart.values]
    large = {"size": 20, "color": INK}
    labels = [label(step, heights[step], text, yshift=20, font=large) for step, text in enumerate(texts)]

    tip = {"hovertemplate": "%{y:.1%}"}
    best = chart.topped_by(result.finding)
    if best:
        traces.append(dots(VERDICTS_FIGURE, [last], [best], PURPLE, "circle-open-dot", 22, showlegend=False) | tip)
        labels.append(_verdicts_label(last, best, heights[last]))
    if worst_off := answers.answers.get("worst_group"):
        worst = worst_off.value
        traces.append(dots(worst_off.name, [last], [worst], RED, "diamond", 14) | tip)
        labels = [_clear_of(one, last, worst) for one in labels]
        room_from = (best or chart.values[last]) + 0.3
        if worst > room_from:
            labels.append(label(last, worst, percent(worst), yshift=-22))

    layout = {"annotations": labels}
    if chart.judged < steps:
        layout["shapes"] = [_shade(last + 0.5, steps - 0.5) | {"name": "Beyond this adversary", "showlegend": True}]
    if sightings:
        further = range(steps, steps + len(sightings))
        style = {"mode": "lines+markers", "line": {"color": PURPLE, "width": 3}}
        traces.append(dots("A rider's destination", further, list(sightings.values()), PURPLE) | style | tip)
        x = x | {"ticktext": [*x["ticktext"][:steps], *sightings]}
        ungated_from = steps + result.outcome.knowledge.facts.sightings - 1.5
        steps += len(sightings)
        layout.setdefault("shapes", []).append(_shade(ungated_from, steps - 0.5))
    x = x | {"tickvals": list(range(steps)), "tickangle": 0, "range": [-0.4, steps - 0.6]}
    limit = Limit(chart.limit, f"Budget {percent(chart.limit)}")
    draw(key, traces, x=x | FROM_THE_BACK, y=share_axis(y) | FROM_THE_BACK, limit=limit, height=HEIGHT, layout=layout)


def rows(
    key: str,
    names: Sequence[str],
    values: Iterable[float],
    texts: Iterable[str],
    measure: Spec,
    limit: Limit,
    *,
    before: Sequence[float] = (),
    height: int = 370,
) -> None:
    """Draw bars on their side, so that many long names stay readable. Each has its text at the right."""
    at = list(range(len(names)))
    traces = [bars("Unprotected", before, at[: len(before)], GREY, opacity=0.6, orientation="h")] if before else []
    traces.append(bars("Now", values, at, width=0.5, orientation="h"))
    y = {
        "tickvals": at,
        "ticktext": [wrapped(name, 18) if len(names) <= MOST_WRAPPED_NAMES else shortened(name) for name in names],
        "tickfont": {"size": 14, "color": INK},
        "range": [len(at) - 0.5, -0.5],
        "zeroline": False,
        "showgrid": False,
    }
    labels = [label(1, row, text, xref="paper", xanchor="left", xshift=4) for row, text in enumerate(texts)]
    longest = max((len(annotation["text"]) for annotation in labels), default=0)
    layout = {"barmode": "overlay", "annotations": labels, "margin": MARGIN | {"r": 16 + 8 * longest}}
    draw(key, traces, x=measure, y=y, limit=limit, sideways=True, height=height, layout=layout)


def before_and_now(outcome: Outcome[Any], verdicts_figure: float | None = None) -> None:
    """Draw any attack's chart, with the unprotected data's behind it, and last the verdict's figure if given."""
    now = outcome.chart()
    if now is None:
        return
    unprotected = outcome.unprotected
    earlier = unprotected.chart() if unprotected else None
    before = []
    if earlier and earlier.labels:
        by_label = dict(zip(earlier.labels, earlier.values, strict=True))
        before = [by_label.get(name, 0) for name in now.labels]
    names = list(map(spoken, now.labels))
    values = list(now.values)
    if verdicts_figure:
        names.append(VERDICTS_FIGURE)
        values.append(verdicts_figure)
    measure = bar_share_axis(now.measure) if now.shares else axis(now.measure)
    limit = Limit(now.limit, f"Budget {now.text(now.limit)}")
    rows(outcome.key, names, values, map(now.text, values), measure, limit, before=before, height=HEIGHT)
