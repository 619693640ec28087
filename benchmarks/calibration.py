"""Print the figures of docs/quality.md."""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import laspy
import numpy as np
import pandas as pd

import landecho
from landecho.simulate.delivery import CHANNELS
from landecho.simulate.trial import write_trial

SEEDS = (11, 12, 13, 14, 15)
REAL = (
    "chablais",
    "town/tiles",
    "three-channel",
    "young-forest/tiles/*.laz",
    "young-forest/plot-clouds",
    "crowns",
    "formats/lidR/M*.laz",
    "formats/laspy/append-bug.laz",
    "formats/pdal/warsaw_small.las",
)


def overlaps(clouds: Path, **options: object) -> Iterator[dict[str, object]]:
    summary = landecho.calibrate(clouds, quiet=True, **options)
    summary = getattr(summary, "attrs", {"summary": summary})["summary"]
    tracked = sum(line["track"] != "none" for line in summary["lines"])
    for channel, facts in summary["channels"].items():
        yield {"channel": channel, "lines": len(summary["lines"]), "tracked": tracked} | {
            name: facts[name] for name in ("exponent", "gains", "overlap_cells", "overlap_before", "overlap_after")
        }


def real(data: Path) -> None:
    rows = []
    for path in (path for pattern in REAL for path in sorted(data.glob(pattern))):
        channels = "swir=*c1*,nir=*c2*,green=*c3*" if path.name == "three-channel" else None
        rows += [{"survey": str(path.relative_to(data))} | row for row in overlaps(path, channels=channels)]
    print(pd.DataFrame(rows).round(3).to_string(index=False))


def range_errors(trial: Path) -> np.ndarray:
    """Of every return on a line with a rebuilt track, as shares."""
    rebuilt, true, errors = pd.read_csv(trial / "out/track.csv"), pd.read_csv(trial / "trajectory.csv"), []
    for line, track in rebuilt.groupby("line"):
        las = laspy.read(next(trial.glob(f"flights/*/line_{line}.laz")))
        ours, theirs = (
            np.linalg.norm([np.interp(las.gps_time, each["time"], each[k]) - np.array(las[k]) for k in "xyz"], axis=0)
            for each in (track, true)
        )
        errors.append(np.abs(ours / theirs - 1))
    return np.concatenate(errors)


def simulated() -> None:
    rows = []
    for seed, heights in ((seed, heights) for heights in ((400,), (400, 800, 1200)) for seed in SEEDS):
        with tempfile.TemporaryDirectory() as name:
            write_trial(trial := Path(name), heights=heights, seed=seed)
            found = list(overlaps(trial / "flights", channels=CHANNELS, output=trial / "out"))
            errors = range_errors(trial)
        about = {"heights": len(heights), "seed": seed, "mean_range_error": errors.mean(), "worst": errors.max()}
        about["within_1"] = (errors < 0.01).mean()
        rows += [about | row for row in found]
    table = pd.DataFrame(rows)
    print(table.assign(fall=1 - table["overlap_after"] / table["overlap_before"]).round(4).to_string(index=False))


def cover() -> None:
    rows = []
    for seed, drift in ((seed, drift) for drift in (0, 0.2) for seed in SEEDS[:3]):
        with tempfile.TemporaryDirectory() as name:
            write_trial(trial := Path(name), heights=(400, 600) if drift else (400,), drift=drift, seed=seed)
            for calibrate in (False, True):
                options = {"samples": trial / "samples.gpkg", "label": "cover", "method": "random-forest"}
                options |= {
                    "channels": CHANNELS,
                    "calibrate": calibrate,
                    "quiet": True,
                    "output": trial / "model.landecho",
                }
                model = landecho.train(trial / "flights/400", overwrite=True, **options)
                row = {"drift": drift, "calibrate": calibrate, "held out": model.summary["overall_accuracy"]}
                for flight in sorted((trial / "flights").iterdir()):
                    landecho.predict(model, flight, output=trial / "map.tif", overwrite=True, quiet=True)
                    found = landecho.assess(
                        trial / "map.tif", reference=trial / "true-cover.gpkg", label="cover", quiet=True
                    )
                    row[f"map at {flight.name} m"] = found["overall_accuracy"]
                rows.append(row)
    print(pd.DataFrame(rows).groupby(["drift", "calibrate"]).agg(["mean", "min", "max"]).round(3).to_string())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["real", "simulated", "cover"])
    parser.add_argument("data", type=Path, nargs="?", help="the folder of real data, for the part `real`")
    arguments = parser.parse_args()
    if arguments.part == "real":
        real(arguments.data)
    else:
        {"simulated": simulated, "cover": cover}[arguments.part]()
