"""Print the figures for classes in docs/benchmarks.md.

accuracy DATA  on the published test splits, on the town, and by channel on a simulated survey
speed FOLDER   `predict` from three channels to a map, beside the floor. FOLDER is that of run.py.
"""

import sys
import tempfile
from pathlib import Path

import laspy
import numpy as np
from run import HERE, LANDECHO, medians, once

import landecho
from landecho.simulate.delivery import CHANNELS, write_survey

SEEDS = range(5)


def accuracy(data: Path, scratch: Path) -> None:
    for name, label in (("statlog", "classes"), ("urban-objects", "class")):
        training, test = (data / f"class-tables/{name}-{part}.csv" for part in ("train", "test"))
        models = (landecho.train(training, label=label, seed=seed, folds=2, quiet=True) for seed in SEEDS)
        _print_spread(name, [landecho.assess(landecho.predict(m, test), label=label, quiet=True) for m in models])
    town = {"samples": data / "town/samples.gpkg", "label": "cover", "folds": 2, "quiet": True}
    maps = (landecho.landcover(data / "town/tiles", **town, seed=seed) for seed in SEEDS)
    checking = {"reference": data / "town/check.gpkg", "label": "cover", "quiet": True}
    _print_spread("town", [landecho.assess(each, **checking) for each in maps])
    write_survey(scratch)
    simulated = {"samples": scratch / "samples.gpkg", "label": "cover", "channels": CHANNELS, "quiet": True}
    summary = landecho.compare(scratch / "tiles", **simulated, preset="study")
    print(
        summary["leading_method"],
        {name: each[summary["leading_method"]]["overall_accuracy"] for name, each in summary["sets"].items()},
    )
    for step in summary["steps"]:
        print(step["to"], np.round([step["difference"], *step["difference_interval"]], 3))


def _print_spread(name: str, summaries: list[dict]) -> None:
    scores = [100 * each["overall_accuracy"] for each in summaries]
    print(f"{name}: {np.mean(scores):.1f} % ({min(scores):.1f} to {max(scores):.1f})", flush=True)


def speed(folder: Path, scratch: Path) -> None:
    """A model of a simulated survey maps that, and the usual survey with its pulses dealt to three channels."""
    write_survey(scratch, size=600, open_width=300, density=10)
    samples = {"samples": scratch / "samples.gpkg", "label": "cover", "channels": CHANNELS, "denoise": True}
    landecho.train(scratch / "tiles", **samples, folds=2, output=scratch / "model.landecho", quiet=True)
    (scratch / "dealt").mkdir()
    for path in (folder / "survey").iterdir():
        cloud = laspy.read(path)
        cloud.user_data = np.unique(cloud.gps_time, return_inverse=True)[1] % 3 + 1
        cloud.write(scratch / "dealt" / path.name)
    for name in ("dealt", "tiles"):
        options = [str(scratch / "model.landecho"), str(scratch / name), "-o", str(scratch / "map.tif")]
        commands = {
            "floor": [sys.executable, str(HERE / "floor.py"), str(scratch / name)],
            "ours": [*LANDECHO, "predict", *options, "--overwrite", "--quiet"],
        }
        once(commands["ours"])  # fills the kernel cache
        floor, ours = (each.seconds for each in medians(commands, 3).values())
        print(f"{name}: read {floor:.2f} s, predict {ours:.2f} s, ratio {ours / floor:.2f}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        {"accuracy": accuracy, "speed": speed}[sys.argv[1]](Path(sys.argv[2]), Path(scratch))
