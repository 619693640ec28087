"""Write simulated surveys for run.py that differ from the usual one in density, format and tiling."""

import sys
from pathlib import Path

import laspy
import numpy as np
import pandas as pd

from landecho.simulate.delivery import write_survey

# Pulses per square metre, the side of the simulated square, its copies along each axis, the tile size, and the suffix.
SURVEYS = {
    "small": (3, 200, 1, 200, ".laz"),
    "sparse": (0.5, 1000, 3, 1000, ".laz"),
    "dense": (30, 200, 2, 200, ".laz"),
    "many-tiles": (3, 400, 3, 50, ".laz"),
    "plain-las": (3, 400, 3, 400, ".las"),
}


def mirrored_survey(folder: Path, density: float, size: int, copies: int, tile: int, suffix: str) -> None:
    write_survey(folder / "source", size=size, open_width=0, density=density)
    parts = [laspy.read(path) for path in sorted((folder / "source/tiles").iterdir())]
    header, points, side = parts[0].header, np.concatenate([part.points.array for part in parts]), 100 * size
    (folder / "survey").mkdir()
    for column, row in np.ndindex(copies, copies):
        copy = points.copy()
        for axis, index in (("X", column), ("Y", row)):
            copy[axis] = index * side + (side - 1 - copy[axis] if index % 2 else copy[axis])
        for (x, y), rows in pd.DataFrame({axis: copy[axis] // (100 * tile) for axis in "XY"}).groupby(["X", "Y"]):
            records = laspy.PackedPointRecord(copy[rows.index], header.point_format)
            laspy.LasData(header, records).write(folder / "survey" / f"{x}_{y}{suffix}")
    centres = header.offsets[:2] + np.random.default_rng(0).uniform(10, copies * size - 10, (2000, 2))
    pd.DataFrame(centres, columns=["x", "y"]).to_csv(folder / "plots.csv", index=False)


if __name__ == "__main__":
    for name, settings in SURVEYS.items():
        mirrored_survey(Path(sys.argv[1], name), *settings)
