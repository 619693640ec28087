"""Print the figures for inventories in docs/benchmarks.md.

plots DATA    held-out errors on real plots, and on samples of 20 of them. DATA is the folder of real data.
stands COUNT  stand errors and the coverage of their intervals, over COUNT simulated surveys of each kind
speed FOLDER  four targets on 100 plots beside the floor. FOLDER is that of run.py.
"""

import sys
import tempfile
from collections import defaultdict
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from run import HERE, LANDECHO, medians

import landecho
from landecho.simulate.delivery import write_survey, write_young_survey

METHODS = ("auto", "regression")


def errors(source: object, **options: object) -> dict[str, float]:
    targets = landecho.train(source, quiet=True, **options).summary["targets"]
    return {name: scores["rmse_percent"] for name, scores in targets.items()}


def plots(data: str) -> None:
    young = Path(data, "young-forest")
    reading = {"radius": 11.28, "crs": 25832, "set": "forest,variation", "denoise": True, "quiet": True}
    measured = landecho.metrics(young / "plot-clouds", zones=young / "plots.gpkg", **reading)
    mountains = pd.read_csv(Path(data, "plot-tables/quatre-montagnes.csv"))
    for table, target, group, seeds in (
        (measured, "mean_height", "site", 5),
        (mountains, "G_m2_ha,N_ha,D_mean_cm", "cluster_id", 1),
    ):
        options = {"target": target, "group": group}
        for method in METHODS:
            whole = pd.DataFrame(errors(table, **options, method=method, seed=seed) for seed in range(seeds))
            few = pd.DataFrame(errors(table.sample(20, random_state=k), **options, method=method) for k in range(8))
            print(method, "all plots", whole.mean().round(1).to_dict(), "20 plots", few.mean().round(1).to_dict())


def simulated_plots(folder: Path, seed: int, young: bool) -> dict[str, object]:
    if young:
        write_young_survey(folder, seed=seed)
        tallied = landecho.tally(folder / "field-sheet.csv", plots=folder / "positions.csv", quiet=True)
        return {
            "samples": tallied,
            "target": "Hd,Ht,Nt,Nd",
            "weight": "Hd=Nd,Ht=Nt",
            "cap": "Nd=2000",
            "group": "cluster",
        }
    write_survey(folder, open_width=0, density=3, seed=seed)
    return {
        "samples": folder / "plots.csv",
        "target": "height,volume,stems",
        "per_hectare": "volume,stems",
        "group": "stand_id",
    }


def stands(count: str) -> None:
    """Each survey is mapped by its own model, which had plots in every stand, and by that of the survey before."""
    for young in (True, False):
        found, last = defaultdict(list), None
        for seed in range(1, int(count) + 1):
            with tempfile.TemporaryDirectory() as name:
                options = simulated_plots(folder := Path(name), seed, young)
                model = landecho.train(folder / "tiles", radius=9.03, folds=10, denoise=True, quiet=True, **options)
                truth = pd.read_csv(folder / "true-stands.csv").add_suffix("_true")
                trials = {"with plots": (model, "area"), "without": (last, "area"), "without, inner": (last, "inner")}
                for title, (used, borders) in trials.items():
                    if used:
                        mapping = {"stands": folder / "stands.gpkg", "borders": borders, "quiet": True}
                        found[title].append(landecho.predict(used, folder / "tiles", **mapping).join(truth))
                last = model
        for (title, surveys), name in product(found.items(), model.targets):
            table = pd.concat(surveys)
            error, mean = table[name] - table[f"{name}_true"], table[f"{name}_true"].mean()
            rmse, within = np.sqrt((error**2).mean()) / mean, (error.abs() < 1.96 * table[f"{name}_se"]).mean()
            print(title, name, len(table), f"RMSE {rmse:.1%}, bias {error.mean() / mean:+.1%}, covered {within:.1%}")


def speed(folder: str) -> None:
    """The field values are made up from the metrics, with noise."""
    survey, random = str(Path(folder, "survey")), np.random.default_rng(0)
    table = pd.read_csv(Path(folder, "plots.csv"))[["x", "y"]][:100]
    metrics = landecho.metrics(survey, zones=table, radius=9, quiet=True)
    for target, metric in {"A": "h90", "B": "hmean", "C": "d0", "D": "d5"}.items():
        table[target] = (metrics[metric] + 0.1) * random.lognormal(0, 0.2, len(table))
    with tempfile.TemporaryDirectory() as scratch:
        table.to_csv(path := f"{scratch}/plots.csv", index=False)
        command = [*LANDECHO, "inventory", survey, "--plots", path, "--radius", "9", "--target", "A,B,C,D"]
        command += ["--folds", "10", "-o", f"{scratch}/out", "--overwrite", "--quiet"]
        medians({"warm-up": command}, 1)
        floor, ours = medians({"floor": [sys.executable, str(HERE / "floor.py"), survey], "ours": command}, 3).values()
    print(f"{ours.seconds:.1f} s and {ours.megabytes:.0f} MB, {ours.seconds / floor.seconds:.1f} times the floor")


if __name__ == "__main__":
    {"plots": plots, "stands": stands, "speed": speed}[sys.argv[1]](sys.argv[2])
