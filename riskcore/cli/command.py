"""What the attacks' commands share: each builds a review from its flags, runs one attack, and prints the result."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NoReturn

from riskcore.cli import flags, output
from riskcore.core.errors import InputError
from riskcore.core.settings import ZONED
from riskcore.core.zones import RESOLUTIONS, Hexagons
from riskcore.io.file_types import FileKind
from riskcore.io.files import check_not_an_input, read_bytes
from riskcore.io.parts import File
from riskcore.io.roles import Given, Layout, match_column
from riskcore.kinds import DATASETS, KINDS, Dataset
from riskcore.kinds.recognition import file_kind_of
from riskcore.protect.controls import DatasetControls
from riskcore.review import approval, saved
from riskcore.review.arrivals import with_zones_matched
from riskcore.review.assessment import assess
from riskcore.review.draft import Draft
from riskcore.review.workspace import AnyOutcome

COMMAND_FOR = {"points": "join", "traces": "identify", "trips": "trips", "ledger": "graph"}


class Command(Draft):
    """The review that a command's flags describe."""

    def __init__(self, run: flags.RunFlags) -> None:
        super().__init__()
        self.run = run
        self.set({"seed": run.seed})
        if run.on_source_data:
            self.set({"finished": ()})
        if run.save:
            self.review = saved.begun_at(run.save, self.review, self.workspace)

    def read(self, kind: FileKind, path: Path | None, named: Given, layout: Layout) -> None:
        """Add a file to the review, if one was given. A side table that lacks a named column has it guessed."""
        if path is None:
            return
        name = path.name
        if self.run.save:
            check_not_an_input(self.run.save, [path])
            name = saved.seen_from(self.run.save.parent, path)
        columns = {role: column for role, column in named.items() if column}
        with output.working("Reading"):
            file = File.open(name, read_bytes(path), list(columns.values()))
        if kind not in (*DATASETS, "zones"):
            headings = file.sheet.cells.columns
            columns = {role: column for role, column in columns.items() if match_column(column, headings)}
        self.add(file, kind, columns, layout)
        if kind in DATASETS:
            self._check_kind(file, kind)

    def _check_kind(self, file: File, kind: Dataset) -> None:
        """Read the file just added. If it can't be read as this kind of data and looks like another, say so."""
        try:
            with output.working("Reading"):
                file.table(kind, self.review.inputs[-1].layout)
        except InputError as error:
            likely = file_kind_of(file.sheet)
            if likely == kind or likely not in COMMAND_FOR or KINDS[likely].is_joined_with_targets:
                raise
            raise InputError(f"{error} It looks like {likely}, which `riskcore {COMMAND_FOR[likely]}` takes.") from None

    def read_zones(self, given: flags.ZoneFlags) -> Hexagons | None:
        """Return the hexagons that `--zones` names. If it names a file of polygons, add that to the review."""
        if given.zones is None:
            return None
        if not given.zones.lower().startswith("h3:"):
            self.read("zones", Path(given.zones), {"zone": given.zone_name}, Layout(crs=given.zones_crs))
            if not given.zone_name:
                self.review = with_zones_matched(self.review, self.workspace)
            return None
        resolution = given.zones[len("h3:") :]
        if resolution not in map(str, RESOLUTIONS):
            raise InputError(
                f"--zones {given.zones}: give a resolution from {RESOLUTIONS[0]} to {RESOLUTIONS[-1]}, as in h3:8."
            )
        return Hexagons(int(resolution))

    def set_controls(self, dataset: Dataset, controls: DatasetControls) -> None:
        self.set({f"controls.{dataset}": controls})

    def protect(self, dataset: Dataset, blur: flags.BlurFlags, zoning: flags.ZoneFlags, run: flags.AuditFlags) -> None:
        """Give a dataset its blur, threshold, zones and accepted columns. Call it once its files are read.

        Zones take the place of the mask, unless there is a radius too: then polygons only name the areas.
        """
        controls = self.review.controls.of(dataset).replace(
            blur={"radius_m": blur.radius_m or 0, "mask": blur.mask, "window_min": blur.window_min or 0},
            k=flags.threshold(blur.min_subjects),
        )
        hexagons = self.read_zones(zoning)
        if hexagons and blur.radius_m is not None:
            raise InputError("Hexagons take the place of a mask. Give --radius-m or --zones, and not both.")
        if hexagons:
            controls = controls.replace(places="hexagons").put("blur.radius_m", round(hexagons.radius_m))
        elif zoning.zones is not None and blur.radius_m is None and controls.get("places") != "stations":
            controls = controls.replace(places="zones")
        self.set_controls(dataset, controls)
        self.accept(run.accept or ())
        self._check_blur_is_given(dataset, blur)

    def _check_blur_is_given(self, dataset: Dataset, blur: flags.BlurFlags) -> None:
        source = self.workspace.source(self.review, dataset)
        if source.table.zone_names is not None:
            return
        zoned = self.review.controls.of(dataset).get("places") in ZONED
        holds = f"{source.table.intake.name} holds positions"
        if zoned and source.finished:
            raise InputError(f"{holds}, and not zones. Add --apply to put it in zones, or --radius-m to audit it.")
        if blur.window_min is None or (blur.radius_m is None and not zoned):
            raise InputError(f"{holds}, so say how they are masked: --radius-m and --window-min, or --zones.")

    def finish(
        self,
        attack: type[AnyOutcome],
        extra_figures: Callable[[AnyOutcome], Mapping[str, object]] = lambda _: {},
        notes: Sequence[str] = (),
    ) -> NoReturn:
        """Run the attack, save the review if that was asked for, print the result, and exit with its status.

        `extra_figures` gives those that only this command prints, and `notes` go before the warnings.
        """
        self.confirm(self.run.confirm or ())
        with output.working("Attacking"):
            result = assess(self.review, self.workspace, first=attack).leading
            figures = result.figures() | {"audience": approval.audience(self.review)}
            extras = dict(extra_figures(self.outcome(attack)))
        if self.run.save:
            saved.save(self.review, self.workspace, self.run.save)
        lines = []
        if not self.run.as_json:
            lines = output.summary(result, self.review)
            for name, rows in extras.items():
                if name not in figures:
                    lines += ["", name.replace("_", " ").capitalize(), output.table(rows)]
        warnings = [*notes, *figures["warnings"]]
        output.finish(figures | extras | {"warnings": warnings}, lines, self.run.as_json)
