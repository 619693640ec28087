"""Print the accuracy figures for the ground of docs/benchmarks.md. DATA is the folder of real data."""

import sys
import tempfile
from pathlib import Path

import laspy
import numpy as np
import pandas as pd

import landecho


def ground(data: Path) -> None:
    scores = {}
    for path in sorted((data / "isprs").glob("*.laz")):
        truth, found = laspy.read(path).classification == 2, landecho.ground(path, quiet=True)["classification"] == 2
        error, chance = (truth != found).mean(), truth.mean() * found.mean() + (1 - truth.mean()) * (1 - found.mean())
        scores[path.stem] = {"error, %": 100 * error, "kappa": 1 - error / (1 - chance)}
    table = pd.DataFrame(scores)
    print(table.assign(mean=table.mean(axis=1)).round(3))
    for name in ("town/tiles", "young-forest/tiles", "chablais"):
        with tempfile.TemporaryDirectory() as folder:
            landecho.ground(data / name, output=folder, quiet=True)
            ours, theirs = (
                landecho.rasterize(each, cell=1, layers="dtm", quiet=True).to_frame() for each in (folder, data / name)
            )
        print(f"{name}: DTM RMSE {np.sqrt(((ours['dtm'] - theirs['dtm']) ** 2).mean()):.3f} m")


if __name__ == "__main__":
    ground(Path(sys.argv[1]))
