"""A release's tables as the bytes of files, and those bytes to disk."""

import io
import os
import shutil
import tempfile
import warnings
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from riskcore.core import spelling
from riskcore.core.errors import InputError
from riskcore.io.parts import File, Input
from riskcore.io.roles import Layout, Role
from riskcore.kinds import Dataset, Form
from riskcore.protect.release import Published

Format = Literal["csv", "geoparquet", "gpkg"]
MAP_NAMES = ["geometry", "geom", "riskcore_row"]
# Where a spreadsheet could start a cell, whichever separator it splits on, and then find a formula.
FORMULA = r"((?:^|[;\t\r\n])[\s\"]*)([=+@-])"


def written(stem: str, table: Published, form: Format, rng: np.random.Generator) -> tuple[str, bytes, dict[str, Role]]:
    """Return the file's name, its bytes with the rows shuffled, and its columns' roles as it will be read back."""
    positions = table.positions
    is_map = positions is not None and form != "csv"
    names = _apart(list(table.columns), MAP_NAMES) if is_map else list(table.columns)
    columns = dict(zip(names, table.columns.values(), strict=True))
    frame = pd.DataFrame({name: cells for name, (_, cells) in columns.items()})
    roles = {name: role for name, (role, _) in columns.items()}
    if positions is not None:
        axes: tuple[Role, Role] = ("lon", "lat") if positions.geographic else ("x", "y")
        x, y = (f"geometry {axis}" if is_map or axis in frame else axis for axis in axes)
        positions = positions.rounded()
        frame = frame.reindex(range(len(positions))).assign(**{y: positions.y, x: positions.x})
        roles |= {y: axes[1], x: axes[0]}
    frame = frame.iloc[rng.permutation(len(frame))].reset_index(drop=True)
    if positions is not None and is_map:
        import geopandas  # slow to import

        geometry = geopandas.points_from_xy(frame.pop(x), frame.pop(y), crs=4326 if positions.geographic else None)
        frame = geopandas.GeoDataFrame(frame, geometry=geometry)
    if form == "geoparquet":
        return f"{stem}.parquet", _parquet(frame), roles
    if is_map:
        return f"{stem}.gpkg", _geopackage(frame, stem), roles
    return f"{stem}.csv", _csv(frame), roles


def finished_input(dataset: Dataset, form: Form, file: File, roles: dict[str, Role], table: Published) -> Input:
    """Return the entry for a file that was just written, which leaves its reader nothing to ask."""
    if "x" in roles.values() or "start_x" in roles.values():
        crs: str | None = "local"
    else:
        crs = "EPSG:4326" if table.part.layout.crs else None  # stated, as the source's was
    layout = Layout(columns=roles, crs=crs, decimal=".", payments_negative=False)
    return Input(
        kind=form,
        name=file.sheet.name,
        sha256=file.sha256,
        layout=layout.over(file.sheet.cells.columns).replace(timezone=table.part.layout.timezone),
        accepted=table.part.entry.accepted,
        confirmed=table.part.entry.confirmed,
        made_from=None if dataset == form else dataset,
    )


def _parquet(frame: pd.DataFrame) -> bytes:
    buffer = io.BytesIO()
    frame.to_parquet(buffer, index=False)
    return buffer.getvalue()


def _geopackage(frame: pd.DataFrame, layer: str) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # local metres have no coordinate system
        frame.to_file(buffer, driver="GPKG", layer=layer, layer_options={"FID": "riskcore_row"})
    return buffer.getvalue()


def _csv(frame: pd.DataFrame) -> bytes:
    frame = frame.apply(lambda column: column if pd.api.types.is_numeric_dtype(column) else _as_text(column))
    frame.columns = as_headings(list(frame.columns))
    return frame.to_csv(index=False, lineterminator="\r\n").encode()


def as_headings(names: list[str]) -> list[str]:
    """Return the names as a CSV file's header has them."""
    return list(_as_text(pd.Series(names)))


def _apart(names: list[str], reserved: list[str]) -> list[str]:
    """Return the names, made to differ from each other and from those that a map file keeps. It ignores case."""
    taken = list(reserved)
    for name in names:
        while name.lower() in map(str.lower, taken):
            name += "_"
        taken.append(name)
    return taken[len(reserved) :]


def _as_text(column: pd.Series) -> pd.Series:
    """Return the cells with an apostrophe before any that a spreadsheet would run as a formula."""
    row, cells = spelling.distinct(column)
    safe = cells.where(cells.str.fullmatch(r"[+-]?[\d.]+"), cells.str.replace(FORMULA, r"\1'\2", regex=True))
    return pd.Series(safe.array.take(row), column.index)


def write_file(path: Path, data: bytes) -> None:
    """Write the file whole or not at all. One that is replaced keeps its mode."""
    try:
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            draft = Path(scratch, "draft")
            draft.write_bytes(data)
            if path.exists():
                shutil.copymode(path, draft)
            os.replace(draft, path)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Choose a folder that exists and can be written to."
        ) from None


def check_folder(path: Path) -> None:
    """Refuse before the work what could not be written after it."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path} already holds files, and an export replaces nothing. Name a new folder.")
    folder = path if path.exists() else path.parent
    if not folder.is_dir() or not os.access(folder, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write {path}. Name a new folder, inside one that exists and can be written to.")
