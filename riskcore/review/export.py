"""Write the protected release, then audit the very bytes that were written."""

import io
import secrets
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from riskcore.colocation.study import per_subject_totals
from riskcore.errors import InputError
from riskcore.geo import Positions
from riskcore.inputs import times, values
from riskcore.inputs.roles import Layout, Role, match_column
from riskcore.review.assessment import Assessment, assess
from riskcore.review.desk import Desk, File
from riskcore.review.file import Input, Review
from riskcore.settings import Controls, LedgerControls, PointControls
from riskcore.stats import Array, generator
from riskcore.suppliers.fingerprints import band
from riskcore.suppliers.graph import POOL_NAME
from riskcore.tables import codes

Format = Literal["csv", "geoparquet", "gpkg"]
SECOND_RELEASE = (
    "Each export draws a new mask. A second export of the same people is a second release: together, two narrow "
    "down where everyone is. Publish one, and destroy any other."
)
Columns = dict[str, tuple[Role, object]]


@dataclass(frozen=True, eq=False)
class Export:
    """`files` are for publishing. `assessment` audits them under its own review, which names them as finished."""

    files: dict[str, bytes]
    assessment: Assessment
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class _Table:
    """One file to write. `source` is None for aggregates, which no attack applies to."""

    columns: Columns
    positions: Positions | None = None
    source: Input | None = None


def export(review: Review, desk: Desk, form: Format) -> Export:
    """The draw comes from the operating system, and is dropped on return: with it, anyone could undo the mask."""
    secret, drawing, rng = review.but(seed=secrets.randbits(128)), Desk(desk.files), generator(None)
    makers = {"points": _points, "traces": _traces, "ledger": _ledger}
    files, notes, inputs, audit = {}, [SECOND_RELEASE], [], Desk(desk.files)
    for dataset in review.datasets:
        tables = list(makers[dataset](secret, drawing, rng))
        for number, table in enumerate(tables, 1):
            name = f"{dataset}_{'release' if table.source else 'totals'}{f'_{number}' * (len(tables) > 1)}"
            name, data, roles = _written(name, table, form, rng)
            files[name] = data
            if table.source is None:
                notes.append(f"{name} holds totals only, which the audit does not attack.")
                continue
            file = audit.files[dataset, name] = File(name, data, list(roles))
            local = table.positions is not None and not table.positions.geographic
            layout = Layout(
                columns=roles, crs="local" if local else None, timezone=table.source.layout.timezone, decimal="."
            )
            inputs.append(
                Input(kind=dataset, name=name, sha256=file.sha256, layout=layout.over(file.sheet.cells.columns))
            )
    return Export(files, assess(_audit_review(review, inputs), audit), tuple(notes))


def _audit_review(review: Review, written: list[Input]) -> Review:
    """Nothing is left to apply, but the adversary's own table must still be coarsened to match."""
    now, datasets = review.controls, tuple(dict.fromkeys(entry.kind for entry in written))
    left = [column for entry in written if entry.kind == "points" for column in entry.layout.all("attribute")]
    knows, skew_by = review.adversary.knows, review.adversary.skew_by
    adversary = review.adversary.but(
        knows=knows and tuple(name for name in knows if match_column(name, left)),
        skew_by=skew_by and match_column(skew_by, left),
    )
    controls = Controls(
        blur=now.blur,
        points=PointControls(coarsen=tuple(how for how in now.points.coarsen if match_column(how.column, left))),
        ledger=LedgerControls(
            band_ratio=now.ledger.band_ratio or 10, period="month" if now.ledger.period == "none" else now.ledger.period
        ),
    )
    aids = review.of("targets", "addresses", "marginals") if "points" in datasets else ()
    decision = review.decision.but(outcome="undecided")  # these very files have not been approved yet
    return review.but(
        finished=datasets,
        controls=controls,
        adversary=adversary,
        inputs=(*written, *aids),
        pinned=(),
        decision=decision,
    )


def _pseudonyms(people: Array, prefix: str, rng: np.random.Generator) -> Array:
    """Missing (-1) stays blank."""
    return np.where(
        people < 0,
        "",
        np.char.add(prefix, np.char.zfill(rng.permutation(people.max(initial=0) + 1).astype(str), 7))[people],
    )


def _plain(cells: pd.DataFrame, layout: Layout, *roles: Role) -> Columns:
    """Columns as they are, but with one spelling for each value: a stray capital would set a record apart."""
    return {name: (role, values.identifiers(cells[name]).astype(object)) for role in roles for name in layout.all(role)}


def _stamps(seconds: Array, original: pd.Series, timezone: str | None, clock: bool = False) -> Array:
    moment = pd.Series(pd.to_datetime(seconds, unit="s", utc=True))
    if clock:
        return np.asarray(moment.dt.strftime("%H:%M:%S"))
    row, distinct = pd.factorize(moment.dt.tz_convert(timezone or "UTC"))
    form = "%Y-%m-%dT%H:%M:%S" + "%z" * bool(timezone or times.has_zone(original))
    return np.append(distinct.strftime(form), "")[row]


def _points(review: Review, desk: Desk, rng: np.random.Generator) -> Iterator[_Table]:
    study, chosen = desk.points(review), review.controls.points
    records, rows = study.published(review.controls.blur, chosen)
    names = _pseudonyms(records.people, "p", rng)
    for number, entry in enumerate(review.of("points")):
        these = np.flatnonzero(study.release_of[rows] == number)
        part, sheet = records.take(these), desk.file(entry).sheet.cells
        layout, cells = entry.layout.over(sheet.columns), sheet.loc[part.rows]
        columns: Columns = {}
        if identifier := layout.one("pseudonym") or layout.one("id"):
            columns["pseudonym" if "pseudonym" not in sheet.columns.drop(identifier) else identifier] = (
                "pseudonym",
                names[these],
            )
        columns |= _plain(cells, layout, "attribute", "sensitive", "publish")
        for name in layout.all("attribute"):
            held = match_column(name, part.attributes.columns) or name
            rules = [how for how in chosen.coarsen if match_column(how.column, [name])]
            if any(how.size == 0 for how in rules):
                del columns[name]
            elif part.is_time(held):
                columns[name] = (
                    "attribute",
                    _stamps(part.attributes[held].to_numpy(), cells[name], layout.timezone, held in part.clocks),
                )
            elif rules:
                columns[name] = "attribute", part.attributes[held].to_numpy(object)
        yield _Table(columns, part.positions, entry)


def _traces(review: Review, desk: Desk, rng: np.random.Generator) -> Iterator[_Table]:
    study, blur = desk.traces(review), review.controls.blur
    if review.controls.traces.aggregates_only:
        totals = per_subject_totals(study.source)
        totals["subject"] = _pseudonyms(np.arange(len(totals)), "s", rng)
        yield _Table({name: ("publish", column.to_numpy()) for name, column in totals.items()})
        return
    traces, kept = study.blurred(blur), study.published(blur, review.controls.traces, review.meetings)
    subjects, households = (
        _pseudonyms(codes(traces.subjects), "s", rng),
        _pseudonyms(codes(traces.households), "h", rng),
    )
    for number, entry in enumerate(review.of("traces")):
        these = np.flatnonzero(kept & (study.release_of == number))
        part, sheet = traces.take(these), desk.file(entry).sheet.cells
        layout, cells = entry.layout.over(sheet.columns), sheet.loc[part.rows]
        columns: Columns = {
            layout.all("subject")[0]: ("subject", subjects[these]),
            **_plain(cells, layout, "cell", "publish"),
        }
        role: Role = "window" if part.cells is not None and layout.one("window") else "time"
        when = layout.all(role)[0]
        stamps = (
            _stamps(part.time, cells[when], layout.timezone)
            if part.window_names is None
            else part.window_names[part.time]
        )
        columns[when] = role, np.asarray(stamps)
        if household := layout.one("household"):
            columns[household] = "household", households[these]
        yield _Table(columns, part.positions, entry)


def _ledger(review: Review, desk: Desk, rng: np.random.Generator) -> Iterator[_Table]:
    study, chosen, (entry,) = desk.ledger(review), review.controls.ledger, review.of("ledger")
    ledger, defended, sheet = study.ledger, study.assess(chosen, 1).defended, desk.file(entry).sheet.cells
    these = np.flatnonzero(defended.edge[study.edge_of_row] >= 0)
    edge, graph = defended.edge[study.edge_of_row[these]], defended.graph
    layout, cells = entry.layout.over(sheet.columns), sheet.loc[ledger.rows[these]]
    buyer: Columns = {layout.one("buyer") or "buyer": ("buyer", np.asarray(graph.buyer_names[graph.buyer[edge]]))}
    if chosen.pseudonyms == "totals":
        by = pd.DataFrame({name: column for name, (_, column) in (buyer | _plain(cells, layout, "category")).items()})
        amount = pd.Series(
            1 if ledger.amount is None else ledger.amount[these],
            by.index,
            name="payments" if ledger.amount is None else "total",
        )
        totals = amount.groupby([by[name] for name in by], dropna=False).sum().round(2).reset_index()
        yield _Table({name: ("publish", column.to_numpy()) for name, column in totals.items()})
        return
    node = graph.supplier[edge]
    names = _pseudonyms(np.arange(len(node)) if chosen.pseudonyms == "row" else node, "v", rng)
    columns: Columns = {
        layout.all("supplier")[0]: ("supplier", np.where(node == graph.pool, POOL_NAME, names)),
        **buyer,
    }
    if (name := layout.one("date")) and chosen.period != "none":
        row, months = pd.factorize(ledger.month[these])
        periods = pd.PeriodIndex(months.astype(np.int64).astype("datetime64[M]"), freq="M")
        columns[name] = (
            "date",
            np.append(periods.strftime({"month": "%Y-%m", "quarter": "%Y-Q%q", "year": "%Y"}[chosen.period]), "")[row],
        )
    if (name := layout.one("amount")) and ledger.amount is not None and chosen.band_ratio:
        low = band(ledger.amount[these], chosen.band_ratio)
        row, ends = pd.factorize(low)
        columns[name] = (
            "amount",
            np.array([_band_name(end, chosen.band_ratio) for end in ends], str)[row] if chosen.band_ratio > 1 else low,
        )
    yield _Table(columns | _plain(cells, layout, "category", "publish"), None, entry)


def _band_name(low: float, ratio: float) -> str:
    ends = (np.format_float_positional(abs(end), 4, trim="-") for end in (low, low * ratio))
    return "minus " * bool(low < 0) + " to ".join(ends) if low else "0"


def _written(stem: str, table: _Table, form: Format, rng: np.random.Generator) -> tuple[str, bytes, dict[str, Role]]:
    """The file's name and bytes, with rows shuffled, and the roles of its columns as it will be read back."""
    frame = pd.DataFrame({name: column for name, (_, column) in table.columns.items()})
    roles: dict[str, Role] = {name: role for name, (role, _) in table.columns.items()}
    if (positions := table.positions) is not None:
        axes: tuple[Role, Role] = ("lon", "lat") if positions.geographic else ("x", "y")
        x, y = (f"geometry {axis}" if form != "csv" or axis in frame else axis for axis in axes)
        digits = 7 if positions.geographic else 2
        frame = frame.reindex(range(len(positions))).assign(
            **{y: positions.y.round(digits), x: positions.x.round(digits)}
        )
        roles |= {x: axes[0], y: axes[1]}
    if frame.empty:
        raise InputError(
            f"The controls leave nothing of {stem.split('_')[0]} to export. Lower the suppression threshold."
        )
    frame, buffer = frame.iloc[rng.permutation(len(frame))].reset_index(drop=True), io.BytesIO()
    if form == "csv" or (form == "gpkg" and positions is None):
        frame = frame.apply(lambda column: column if pd.api.types.is_numeric_dtype(column) else as_text(column))
        frame.columns = as_text(pd.Series(frame.columns))
        return f"{stem}.csv", frame.to_csv(index=False, lineterminator="\n").encode(), roles
    if positions is not None:
        import geopandas  # slow to import

        geometry = geopandas.points_from_xy(frame.pop(x), frame.pop(y), crs=4326 if positions.geographic else None)
        frame = geopandas.GeoDataFrame(frame, geometry=geometry)
    if form == "geoparquet":
        frame.to_parquet(buffer, index=False)
        return f"{stem}.parquet", buffer.getvalue(), roles
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # local metres have no coordinate system
        frame.to_file(buffer, driver="GPKG", layer=stem, layer_options={"FID": "riskcore_row"})
    return f"{stem}.gpkg", buffer.getvalue(), roles


def as_text(column: pd.Series) -> pd.Series:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    cells = values.text(column)
    return cells.mask(cells.str.match(r"[=+@-]") & ~cells.str.fullmatch(r"[+-]?[\d.]+"), "'" + cells)
