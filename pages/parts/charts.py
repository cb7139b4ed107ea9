"""Plotly charts. Plotly reads tags in its text, so users' text is escaped on the way in."""

import textwrap
from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from pages.parts.stepper import HEIGHT
from riskcore.attacks.outcome import Outcome
from riskcore.core.stats import percent, spoken
from riskcore.review.assessment import Result

BLUE, GREY, RED, GREEN, AMBER, PURPLE = "#1f5f8b", "#a9b1bd", "#b3261e", "#17663a", "#b97800", "#6b4c9a"
INK = "#1c2430"
VERDICTS = "The verdict's figure"
Spec = dict[str, Any]


def plain(words: object) -> str:
    return escape(str(words), quote=False)


def wrapped(words: object, width: int, lines: int = 2) -> str:
    return "<br>".join(map(plain, textwrap.wrap(str(words), width, max_lines=lines, placeholder="…")))


def shortened(words: str) -> str:
    """To one line, keeping both ends: long headings often differ only in their last word."""
    return plain(words if len(words) <= 21 else f"{words[:10]}…{words[-10:]}")


def label(x: float, y: float, words: str, **more: Any) -> Spec:
    """On white, so that no line runs through it."""
    return {
        "x": x,
        "y": y,
        "text": plain(words),
        "showarrow": False,
        "bgcolor": "white",
        "font": {"size": 15, "color": INK},
    } | more


def axis(title: str, **more: Any) -> Spec:
    return {"title": {"text": title}, **more}


def share_axis(title: str = "") -> Spec:
    return axis(title, tickformat=".0%", range=[0, 1.12])


def line(name: str, x: Any, y: Any, colour: str = BLUE, **more: Any) -> Spec:
    return {
        "type": "scatter",
        "name": name,
        "x": list(x),
        "y": list(y),
        "mode": "lines",
        "line": {"color": colour},
    } | more


def dots(name: str, x: Any, y: Any, colour: str, symbol: str = "circle", size: Any = 9, **more: Any) -> Spec:
    marker = {"color": colour, "symbol": symbol, "size": size, "opacity": 0.9, "line": {"color": colour}}
    return line(name, x, y, mode="markers", marker=marker) | more


def bars(name: str, x: Any, y: Any, colour: str | list[str] = BLUE, **more: Any) -> Spec:
    style = {"marker": {"color": colour}, "textposition": "outside"}
    return {"type": "bar", "name": name, "x": list(x), "y": list(y), **style, **more}


def draw(
    key: str,
    traces: Sequence[Spec],
    *,
    x: Spec | None = None,
    y: Spec | None = None,
    limit: tuple[float, str] | None = None,
    sideways: bool = False,
    height: int = 330,
    layout: Spec | None = None,
    **options: Any,
) -> None:
    """`limit` is a dashed line across the chart, and its name in the legend. If `sideways`, it marks x."""
    whole: Spec = {"xaxis": x or {}, "yaxis": y or {}, "height": height, "uirevision": key, "template": {}}
    whole |= {"margin": {"l": 10, "r": 10, "t": 10, "b": 10}, "showlegend": True}
    legend = {"orientation": "h", "y": 1, "yanchor": "top", "yref": "container", "x": 0.5, "xanchor": "center"}
    whole |= {"legend": legend | {"xref": "container"}, **(layout or {})}
    if limit:
        along, at = "yx" if sideways else "xy"
        rule = {"type": "line", f"{along}ref": "paper", f"{along}0": 0, f"{along}1": 1, "name": limit[1]}
        rule |= {f"{at}0": limit[0], f"{at}1": limit[0]}
        rule |= {"showlegend": True, "line": {"color": RED, "dash": "dash", "width": 2}}
        whole["shapes"] = [*whole.get("shapes", ()), rule]
    figure = go.Figure({"data": traces, "layout": whole}, _validate=False)
    st.plotly_chart(figure, key=key, config={"displayModeBar": False}, height=height, **options)


def steps_of_knowledge(
    key: str, result: Result, traces: Sequence[Spec], x: Spec, y: str, worst_area: float | None = None
) -> None:
    """A curve, shaded behind the steps that the verdict leaves out. What its averages hide is marked above it.

    A label that the budget's dashes would touch, like a minus sign, goes above them.
    """
    chart = result.outcome.chart()
    assert chart and chart.judged

    heights = [chart.limit if 0 < chart.limit - rate < 0.12 else rate for rate in chart.values]
    texts = (percent(rate).replace("under ", "<") for rate in chart.values)
    labels = [label(step, heights[step], text, yshift=18) for step, text in enumerate(texts)]
    last, best, tip = chart.judged - 1, chart.topped_by(result.finding), {"hovertemplate": "%{y:.1%}"}
    if best:
        traces = [*traces, dots(VERDICTS, [last], [best], PURPLE, "circle-open-dot", 22, showlegend=False, **tip)]
        words, font = f"Verdict: {percent(best)}", {"size": 15, "color": PURPLE}
        labels.append(label(last, max(best, min(heights[last] + 0.09, 1)), words, yshift=22, font=font))
    if worst_area is not None:
        traces = [*traces, dots("Worst area or hour", [last], [worst_area], RED, "diamond", 14, **tip)]
        if worst_area > (best + 0.3 if best else chart.values[last] + 0.2):
            labels.append(label(last, worst_area, percent(worst_area), yshift=-22))
    steps, layout = len(chart.values), {"annotations": labels}
    if chart.judged < steps:
        beyond = {"type": "rect", "yref": "paper", "y0": 0, "y1": 1, "x0": last + 0.5, "x1": steps, "layer": "below"}
        beyond |= {"fillcolor": "#e9ebef", "line": {"width": 0}, "name": "Beyond this adversary", "showlegend": True}
        layout["shapes"] = [beyond]
    x = x | {"tickvals": list(range(steps)), "tickangle": 0, "range": [-0.4, steps - 0.6]}
    limit = chart.limit, f"Budget {percent(chart.limit)}"
    draw(key, traces, x=x, y=share_axis(y), limit=limit, height=HEIGHT, layout=layout)


def rows(
    key: str,
    names: Sequence[str],
    values: Iterable[float],
    texts: Iterable[str],
    measure: Spec,
    limit: tuple[float, str],
    before: Sequence[float] = (),
    height: int = 370,
) -> None:
    """Bars on their side, so that many long names stay readable. Each has its text at the right."""
    at, values = list(range(len(names))), list(values)
    traces = [bars("Unprotected", before, at[: len(before)], GREY, opacity=0.6, orientation="h")] if before else []
    traces.append(bars("Now", values, at, width=0.5, orientation="h"))
    labels = [label(1, row, text, xref="paper", xanchor="left", xshift=4) for row, text in enumerate(texts)]
    ticks = {"tickvals": at, "ticktext": [wrapped(name, 18) if len(at) < 9 else shortened(name) for name in names]}
    y = ticks | {
        "range": [len(at) - 0.5, -0.5],
        "tickfont": {"size": 14, "color": INK},
        "zeroline": False,
        "showgrid": False,
    }
    room = 16 + 8 * max((len(one["text"]) for one in labels), default=0)
    layout = {"barmode": "overlay", "annotations": labels, "margin": {"l": 10, "r": room, "t": 10, "b": 10}}
    draw(key, traces, x=measure, y=y, limit=limit, sideways=True, height=height, layout=layout)


def before_and_now(outcome: Outcome[Any], verdicts: float | None = None) -> None:
    """Any attack's chart, with the unprotected data's behind it, and last the `verdicts` figure if that is another."""
    if (now := outcome.chart()) is None:
        return
    earlier = outcome.unprotected and outcome.unprotected.chart()
    was = dict(zip(earlier.labels, earlier.values, strict=True)) if earlier else {}
    before = [was.get(name, 0) for name in now.labels] if was else []
    measure = axis(now.measure, tickformat=".0%", range=[0, 1.02]) if now.shares else axis(now.measure)
    names, limit = list(map(spoken, now.labels)), (now.limit, f"Budget {now.text(now.limit)}")
    names, values = ([*names, VERDICTS], [*now.values, verdicts]) if verdicts else (names, now.values)
    rows(outcome.key, names, values, map(now.text, values), measure, limit, before, HEIGHT)
