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
from riskcore.io.roles import Role
from riskcore.protect.release import Published

Format = Literal["csv", "geoparquet", "gpkg"]
# Where a spreadsheet could start a cell, whichever separator it splits on, and then find a formula.
FORMULA = r"((?:^|[;\t\r\n])[\s\"]*)([=+@-])"


def written(stem: str, table: Published, form: Format, rng: np.random.Generator) -> tuple[str, bytes, dict[str, Role]]:
    """The file's name and bytes, with rows shuffled, and the roles of its columns as it will be read back."""
    positions, buffer = table.positions, io.BytesIO()
    mapped = positions is not None and form != "csv"
    names = _apart(list(table.columns), ["geometry", "geom", "riskcore_row"]) if mapped else list(table.columns)
    frame = pd.DataFrame({name: cells for name, (_, cells) in zip(names, table.columns.values(), strict=True)})
    roles = {name: role for name, (role, _) in zip(names, table.columns.values(), strict=True)}
    if positions is not None:
        axes: tuple[Role, Role] = ("lon", "lat") if positions.geographic else ("x", "y")
        x, y = (f"geometry {axis}" if mapped or axis in frame else axis for axis in axes)
        positions = positions.rounded()
        frame = frame.reindex(range(len(positions))).assign(**{y: positions.y, x: positions.x})
        roles |= {x: axes[0], y: axes[1]}
    frame = frame.iloc[rng.permutation(len(frame))].reset_index(drop=True)
    if positions is not None and mapped:
        import geopandas  # slow to import

        geometry = geopandas.points_from_xy(frame.pop(x), frame.pop(y), crs=4326 if positions.geographic else None)
        frame = geopandas.GeoDataFrame(frame, geometry=geometry)
    if form == "geoparquet":
        frame.to_parquet(buffer, index=False)
        return f"{stem}.parquet", buffer.getvalue(), roles
    if mapped:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # local metres have no coordinate system
            frame.to_file(buffer, driver="GPKG", layer=stem, layer_options={"FID": "riskcore_row"})
        return f"{stem}.gpkg", buffer.getvalue(), roles
    frame = frame.apply(lambda column: column if pd.api.types.is_numeric_dtype(column) else _as_text(column))
    frame.columns = _as_text(pd.Series(frame.columns))
    return f"{stem}.csv", frame.to_csv(index=False, lineterminator="\r\n").encode(), roles


def _apart(names: list[str], reserved: list[str]) -> list[str]:
    """A map file keeps some names for itself, and ignores case."""
    taken = list(reserved)
    for name in names:
        while name.lower() in map(str.lower, taken):
            name += "_"
        taken.append(name)
    return taken[len(reserved) :]


def _as_text(column: pd.Series) -> pd.Series:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    row, cells = spelling.distinct(column)
    safe = cells.where(cells.str.fullmatch(r"[+-]?[\d.]+"), cells.str.replace(FORMULA, r"\1'\2", regex=True))
    return pd.Series(safe.array.take(row), column.index)


def write_file(path: Path, data: bytes) -> None:
    """Write the file whole or not at all. One that is replaced keeps its mode."""
    try:
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            (draft := Path(scratch, "draft")).write_bytes(data)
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
    if not (there := path if path.exists() else path.parent).is_dir() or not os.access(there, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write {path}. Name a new folder, inside one that exists and can be written to.")
