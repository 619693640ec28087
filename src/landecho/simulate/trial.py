"""A simulated trial: one scene flown at several heights, as the files that a user would receive."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import shapely

from landecho.formats.channels import ChannelMapping
from landecho.formats.paths import PathLike
from landecho.formats.tables import write_table
from landecho.simulate.delivery import CHANNELS, _as_las, _on_map, write_polygons
from landecho.simulate.field import draw_samples
from landecho.simulate.flight import THREE_BEAMS, Flight, fly, lines_over, trajectory
from landecho.simulate.forest import grow_forest
from landecho.simulate.landscape import Landscape, lay_out

_NAMES = ChannelMapping.parse(CHANNELS).names
_REFERENCES = ("asphalt", "gravel", "bare land")


def write_trial(
    folder: PathLike,
    *,
    heights: Sequence[float] = (400, 800, 1200),
    size: float = 200,
    open_width: float = 200,
    density: float = 4.5,
    drift: float = 0.2,
    seed: int = 0,
) -> None:
    """Write `flights/`, `trajectory.csv`, `plan.csv`, `samples.gpkg`, `reference.gpkg`, and the true gains and cover.

    Each height has a folder, such as `flights/400/`, with a file for each line. `density` is that of all three beams at
    the first height, and falls in proportion to height. `drift` is the deviation of the log of a beam's gain by line.
    """
    folder = Path(folder)
    land, tracks, plans, gains = lay_out(grow_forest(size, seed), open_width, seed), [], [], []
    for number, height in enumerate(heights, 1):
        flight = Flight(density * heights[0] / height, height, overlap=0.4, beams=THREE_BEAMS, drift=drift)
        flight = flight._replace(heave=0.02 * height, first_line=100 * number + 1)
        (own := folder / "flights" / f"{height:g}").mkdir(parents=True)
        for line, points in fly(land, flight, seed + number).groupby("point_source_id"):
            _as_las(points).write(own / f"line_{line}.laz")
        tracks.append(trajectory(land, flight))
        pulse_rate = flight.density / len(flight.beams) * flight.swath * flight.speed
        settings = {"pulse_rate_hz": round(pulse_rate), "speed_m_s": flight.speed, "fov": 2 * flight.half_angle}
        for line in lines_over(land, flight, seed + number):
            plans.append({"line": line.number, "height": height} | settings)
            gains.append({"line": line.number} | dict(zip(_NAMES, line.gains, strict=True)))
    write_table(_on_map(pd.concat(tracks)).round(2), folder / "trajectory.csv")
    write_table(pd.DataFrame(plans), folder / "plan.csv")
    write_table(pd.DataFrame(gains).round(4), folder / "true-gains.csv")
    samples = draw_samples(land)
    polygons = {"samples": samples, "reference": _references(land, samples), "true-cover": land.patches}
    for name, table in polygons.items():
        write_polygons(table, folder / f"{name}.gpkg")


def _references(land: Landscape, samples: pd.DataFrame) -> pd.DataFrame:
    """The samples on hard, bare surfaces, with their true reflectance."""
    chosen = samples[samples["cover"].isin(_REFERENCES)]
    patches = land.patch_at(*shapely.get_coordinates(shapely.point_on_surface(chosen["geometry"].to_numpy())).T)
    columns = zip(_NAMES, np.round(land.patch_reflectance[patches], 4).T, strict=True)
    return chosen.assign(**{f"reflectance_{name}": values for name, values in columns})
