"""Words, figures and tables on a page. Everything goes through here as text, so users' text is never markup."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from html import escape
from typing import Any

import pandas as pd
import streamlit as st

from pages.parts.personal import scrubbed
from riskcore.attacks.outcome import Listing
from riskcore.attacks.risk import NAMES, Risk
from riskcore.core.errors import InputError, unexpected
from riskcore.core.stats import percent
from riskcore.core.verdict import Finding
from riskcore.review.assessment import Assessment, Result

MARKS = {"pass": "✓ Pass", "fail": "✗ Fail", "inconclusive": "? Inconclusive", "none": "Not assessed"}
WORST_AREAS = 4
FLAGS = re.compile(r" ?\(--[a-z][^()]*?(?:, or (on the [^()]*))?\)")


def worded(words: str) -> str:
    """Return a message as a page shows it: with no personal detail, and without the command line's flags."""
    return FLAGS.sub(lambda match: f" ({match[1]})" if match[1] else "", scrubbed(words))


def text(words: str) -> None:
    st.html(f'<p class="plain">{escape(worded(words))}</p>')


def lead(words: str) -> None:
    st.html(f'<p class="lead">{escape(worded(words))}</p>')


def question(words: str) -> None:
    st.html(f'<div class="question" role="status"><b>?</b> {escape(worded(words))}</div>')


def problem(words: str) -> None:
    st.html(f'<div class="problem" role="alert">{escape(worded(words))}</div>')


@contextmanager
def problems() -> Iterator[None]:
    """Show a failure of the block in its place, and go on. Bad input gets its message; no other quotes any data."""
    try:
        yield
    except InputError as error:
        problem(str(error))
    except Exception as error:
        logging.getLogger("riskcore").error(unexpected(error))
        problem(unexpected(error))


def notes(lines: Iterable[str]) -> None:
    if items := "".join(f"<li>{escape(worded(line))}</li>" for line in lines):
        st.html(f'<ul class="notes">{items}</ul>')


def code(words: str) -> str:
    """Return users' text for a widget's label, which is Markdown."""
    return "`" + " ".join(words.replace("`", "'").split()) + " `"


def plain(words: str) -> str:
    """Return a sentence for a widget's label, with nothing in it that Markdown would act on."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(worded(words).split()))


def banner(verdict: str, reason: str, small: str = "", *, style: str = "") -> None:
    words = f"<p><b>{MARKS[verdict]}</b>{escape(worded(reason))}</p><small>{escape(small)}</small>"
    st.html(f'<div class="verdict {verdict} {style}" role="status">{words}</div>')


def finding(result: Result) -> None:
    """Draw an attack's verdict and its reason."""
    basis = "A what-if: only an audit of the exported file approves it." if result.what_if else "The file as it stands."
    pointer = " See the note below." if result.finding.warnings else ""
    small = f"{percent(result.account.cost.kept)} of the data kept. {result.account.who_is_one} {basis}{pointer}"
    banner(result.finding.verdict, result.finding.reason, small)


def risk(answers: Risk) -> None:
    """Draw the answers to the four questions in one row, which opens on each in full."""
    chips = []
    details = []
    for row in answers.rows():
        name = row.asked.name
        mark = MARKS[row.verdict][0]
        sentences = escape(worded(" ".join(line.sentence for line in row.lines)))
        figure = f"<b>{percent(row.line.value)}</b>"
        chips.append(f'<span class="{row.verdict}" title="{sentences}">{mark} {name} {figure}</span>')
        details.append(
            f"<li><b>{name}, with a budget of {percent(row.line.limit)}.</b> {row.asked.question} {sentences}</li>"
        )
    if chips and "inferred" not in answers.answers:
        chips.append(f'<span class="none">– {NAMES["inferred"]}: no sensitive column</span>')
    if chips:
        st.html(f'<details class="risk"><summary>{"".join(chips)}</summary><ul>{"".join(details)}</ul></details>')


def cost(result: Result) -> None:
    """Draw what the release gives up, and then the notes on its verdict."""
    figures(result.account.cost.shown())
    one_note([*result.finding.warnings, result.account.cost.loses_most, *result.account.cost.remarks])


def one_note(lines: Iterable[str]) -> None:
    """Draw the first of these notes. The others fold away under it."""
    first, *others = [escape(worded(line)) for line in lines if line] or [""]
    if others:
        items = "".join(f"<li>{line}</li>" for line in others)
        st.html(
            f'<details class="notes"><summary>{first} <b>{len(others)} more</b></summary><ul>{items}</ul></details>'
        )
    elif first:
        st.html(f'<p class="notes">{first}</p>')


def worst_off(answers: Risk, areas: pd.DataFrame, label: Callable[[object], str], how: str = "by area") -> None:
    """Draw who is worst off, and then the share that is picked out in the first few of these areas."""
    lines = [answers.answers[key] for key in ("worst_group", "worst_group_guessed") if key in answers.answers]
    worst = next((line for line in lines if line.is_over), next(iter(lines), None))
    head = f"<b>{percent(worst.value)}</b><p>{escape(worded(worst.sentence))}</p>" if worst else ""
    highest = areas.head(WORST_AREAS).sort_values("pi_unique", ascending=False, kind="stable")
    rows = "".join(
        f'<div style="--share: {share:.1%}"><span>{escape(worded(label(name)))}</span><b>{percent(share)}</b></div>'
        for name, share in highest[["name", "pi_unique"]].to_numpy()
        if share
    )
    caption = f'<p class="notes">Picked out, {how}</p>' if rows else ""
    st.html(f'<section class="worst"><h2>Who is worst off</h2>{head}{caption}{rows}</section>')


def overall(assessment: Assessment) -> None:
    """Draw the worst verdict, and anything wrong with the review itself."""
    verdict = assessment.verdict
    reasons = [objection.text for objection in assessment.objections]
    if names := [result.title for result in assessment.results if result.finding.verdict == verdict]:
        state = {"pass": "Within the budget", "fail": "Fails on", "inconclusive": "No conclusion"}[verdict]
        reasons.append(f"{state}: {', '.join(names)}.")
    if assessment.what_if:
        reasons.append("This is a what-if: only an audit of the exported files approves them.")
    banner(verdict, " ".join(reasons), style="overall")


def figures(rows: Iterable[tuple[str, str, str]]) -> None:
    """Draw a row of large figures, each from a label, a value and a tooltip."""
    cells = (
        f'<div title="{escape(worded(tip))}"><b>{escape(value)}</b><span>{escape(name)}</span></div>'
        for name, value, tip in rows
    )
    st.html(f'<div class="figures">{"".join(cells)}</div>')


def gauge(finding: Finding) -> None:
    """Draw the figure that a verdict's reason speaks of against its budget, if that is a share."""
    line = next((line for line in finding.lines if line.sentence in finding.reason), None)
    if line is None or not 0 < line.limit < 1 or line.value > 1:
        return
    marks = f"--now: {line.value:.1%}; --limit: {line.limit:.1%}"
    words = f"<b>{percent(line.value)}</b> (budget {percent(line.limit)})"
    st.html(f'<div class="gauge" title="{escape(line.name)}">{words}<i style="{marks}"></i></div>')


def grid(rows: pd.DataFrame) -> None:
    """Draw a small table of words. Its cells wrap, so nothing is cut off."""
    st.html(rows.to_html(index=False, na_rep="–", classes="grid", border=0, justify="left"))


def _number_format(numbers: pd.Series) -> str:
    """Return a format with the places that keep small numbers apart."""
    sizes = numbers.abs()
    if sizes.median() > 100:
        return "%,.0f"
    return "%.3f" if sizes.between(0, 0.05, inclusive="neither").any() else "%.2f"


def table(
    rows: pd.DataFrame, headings: Mapping[str, str], tips: Mapping[str, str] | None = None, **options: Any
) -> None:
    """Draw these columns under these headings. A heading that ends in % marks a share."""
    shown = rows.reindex(columns=list(headings))
    config = {}
    for name, heading in headings.items():
        tip = (tips or {}).get(name)
        if heading.endswith(" %"):
            shown[name] = 100 * shown[name].astype(float)
            config[name] = st.column_config.NumberColumn(heading.removesuffix(" %"), format="%.1f %%", help=tip)
        elif pd.api.types.is_float_dtype(shown[name]):
            config[name] = st.column_config.NumberColumn(heading, format=_number_format(shown[name]), help=tip)
        elif pd.api.types.is_integer_dtype(shown[name]):
            config[name] = st.column_config.NumberColumn(heading, format="%,d", help=tip)
        else:
            config[name] = st.column_config.Column(heading, help=tip, width=None if heading.strip() else 30)
    st.dataframe(shown, column_config=config, hide_index=True, placeholder="–", **options)


def listing(listing: Listing) -> None:
    table(listing.rows, listing.headings)
