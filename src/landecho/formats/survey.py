"""A survey: all the cloud files of one job, in one reference system."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np
from pyproj import CRS

from landecho.errors import LandechoError, counted, listing
from landecho.formats.holes import Hole
from landecho.formats.las import CloudFile
from landecho.formats.paths import Location, split_common
from landecho.geo.crs import (
    crs_name,
    horizontal,
    horizontal_unit,
    mercator_stretch,
    same_map,
    unusable_because,
    vertical_unit,
)
from landecho.geo.lattice import TICKS, Box

_FARTHEST, _EARTHLY = 1e8, 10_000  # metres

Note = Callable[[str], None]


@dataclass(frozen=True)
class Survey:
    files: tuple[CloudFile, ...]  # those that have points
    empty: tuple[CloudFile, ...]
    crs: CRS | None  # the horizontal part
    unit: float  # metres per map unit
    holes: dict[Location, Hole] = field(default_factory=dict)  # grows as files prove damaged, for all passes to come

    def add_hole(self, hole: Hole) -> Hole:
        return self.holes.setdefault(hole.path, hole._replace(crs=self.crs))

    def give_up(self, path: Location, fault: str) -> Hole:
        """For a file whose header was sound."""
        file = next(file for file in self.files if file.path == path)
        (west, south, _), (east, north, _) = file.low.tolist(), file.high.tolist()
        return self.add_hole(Hole(path, fault, (west, south, east, north)))

    @property
    def sound_files(self) -> list[CloudFile]:
        return [file for file in self.files if file.path not in self.holes]

    @property
    def hole_boxes(self) -> list[Box]:
        known = sorted(hole.bounds for hole in self.holes.values() if hole.bounds)
        return [Box(*(edge * self.unit * TICKS for edge in bounds)) for bounds in known]

    @property
    def paths(self) -> list[Location]:
        return [file.path for file in (*self.files, *self.empty) if file.data is None]

    @property
    def name(self) -> str:
        """For messages: the one file, or the folder that holds them all."""
        paths = [file.path for file in self.files]
        folder = split_common([path.absolute() for path in paths])[0].name
        return str(paths[0]) if len(paths) == 1 else f"the {len(paths):,} clouds{f' in {folder}' * bool(folder)}"

    @property
    def box(self) -> Box:
        return Box.around([file.box for file in self.files])

    @property
    def z_resolution(self) -> float:
        """In ticks: the finest of any file, as one merged file would have."""
        return min(file.z_resolution for file in self.files)


def survey_of(
    found: list[CloudFile],
    *,
    note: Note,
    crs: CRS | None = None,
    force_crs: CRS | None = None,
    guess: CRS | None = None,
) -> Survey:
    """Settle the CRS and units of opened files. `guess` serves when neither a file nor an option names a CRS."""
    files, empty = [file for file in found if file.count], [file for file in found if not file.count]
    if not files:
        raise LandechoError(f"There are no points in {_names(empty) or 'the input'}. Check that it is the right file.")
    if empty:
        note(f"Skipped {counted(len(empty), 'file')} with no points: {_names(empty)}.")
    _note_copies(files, note)

    assumed = force_crs or _assumed_crs(files, crs, guess, note)
    files = [_with_units(file, assumed, forced=force_crs is not None, given=crs) for file in files]
    if assumed is None and len({file.unit for file in files}) > 1:
        raise LandechoError("The clouds have no CRS and state different units. Name their CRS with --crs.")
    low, high = min(file.low[2] * file.z_unit for file in files), max(file.high[2] * file.z_unit for file in files)
    if low > _EARTHLY or high < -_EARTHLY:
        files = [replace(file, level=round(low if low > 0 else high)) for file in files]
    return Survey(tuple(files), tuple(empty), assumed and horizontal(assumed), files[0].unit)


def _names(files: list[CloudFile]) -> str:
    return listing((file.path for file in files), 3)


def _note_copies(files: list[CloudFile], note: Note) -> None:
    """Z is not compared, as a normalised copy may lie in a folder below its source."""
    alike = defaultdict(list)
    for file in files:
        alike[file.count, *file.low[:2], *file.high[:2]].append(file)
    if copies := [file for group in alike.values() if len(group) > 1 for file in group]:
        note(f"{_names(copies)} match in point count and bounds. All were read; if some are copies, move them away.")


def _assumed_crs(files: list[CloudFile], given: CRS | None, guess: CRS | None, note: Note) -> CRS | None:
    """The CRS that all files share, which is also what those without one are taken to be in."""
    stating = {id(file.stated.crs): file for file in files if file.stated.crs}
    lacking = [file for file in files if not file.stated.crs]
    systems = [(file.stated.crs, f"{file.path} is in") for file in stating.values() if file.stated.crs]
    if given and lacking:
        systems.append((given, f"--crs puts {lacking[0].path} in"))
    for other, source in systems[1:]:
        if not same_map(systems[0][0], other):
            raise LandechoError(
                f"{systems[0][1]} {crs_name(systems[0][0])}, but {source} {crs_name(other)}. Run them separately or "
                "reproject one. If a file states the wrong CRS, name the true one with --force-crs."
            )
    shared = systems[0][0] if systems else guess if guess and guess.is_projected else None
    if given and not lacking and shared and not same_map(given, shared):
        note(f"The clouds state {crs_name(shared)}, so --crs does not apply to them. --force-crs would.")
    if lacking and not given:
        unreadable = " that can be read" if any(file.stated.unreadable for file in lacking) else ""
        unit = lacking[0].stated.unit or 1.0
        assumption = f"units of {unit:.4g} m" if unit != 1 else "metres"
        if shared:
            assumption = f"{crs_name(shared)}, like the other {'files' if systems else 'inputs'}"
        note(f"No CRS{unreadable} in {_names(lacking)}: assumed {assumption}. --crs names one.")
    return shared


def _with_units(file: CloudFile, shared: CRS | None, *, forced: bool, given: CRS | None) -> CloudFile:
    if reason := unusable_because(shared, file.low, file.high, file.scales[0]):
        raise LandechoError(f"{file.path} {reason}")
    if not forced and shared and (stretch := mercator_stretch(shared, file.low[1])) > 1.02:
        raise LandechoError(
            f"{file.path} is in {crs_name(shared)}, which makes lengths there {stretch:.2f} times too long. "
            "Reproject it to a local projection, such as its UTM zone."
        )
    unit = horizontal_unit(shared) if shared else file.stated.unit or 1.0
    if forced:
        # A file that is wrong about its map unit is not trusted about its heights either.
        trusted = file.stated.z_unit if np.isclose(file.stated.unit or unit, unit) else None
        z_unit = _vertical_unit(shared) or trusted
    elif file.stated.crs:
        z_unit = file.stated.z_unit
    else:
        z_unit = _vertical_unit(given) or file.stated.z_unit or _vertical_unit(shared)
    file = replace(file, unit=unit, z_unit=z_unit or unit)
    corners = np.abs([file.low, file.high])
    if corners[:, :2].max() * unit > _FARTHEST:
        raise LandechoError(f"{file.path} has coordinates beyond {_FARTHEST:,.0f} m. Check its scales and offsets.")
    return file


_vertical_unit = cache(vertical_unit)
