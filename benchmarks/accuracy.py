"""Print the accuracy figures of docs/benchmarks.md. DATA is the folder of real data."""

import sys
import tempfile
from pathlib import Path

import laspy
import numpy as np
import pandas as pd

import landecho
from landecho.simulate.delivery import write_survey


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


def regression(data: Path) -> None:
    young = data / "young-forest"
    plots = {"samples": young / "plots.gpkg", "radius": 11.28, "crs": 25832, "denoise": True}
    print(
        landecho.train(young / "plot-clouds", **plots, target="mean_height", group="site", quiet=True).summary[
            "targets"
        ]["mean_height"]["rmse_percent"]
    )
    model = landecho.train(
        data / "plot-tables/quatre-montagnes.csv", target="G_m2_ha,N_ha,D_mean_cm", group="cluster_id", quiet=True
    )
    print({name: round(scores["rmse_percent"], 1) for name, scores in model.summary["targets"].items()})


def simulated_stands() -> None:
    targets, rows = ["height", "volume", "stems"], []
    for seed in range(1, 9):
        with tempfile.TemporaryDirectory() as name:
            write_survey(folder := Path(name), seed=seed)
            inputs = {
                "plots": folder / "plots.csv",
                "stands": folder / "stands.gpkg",
                "radius": 9.03,
                "group": "stand_id",
            }
            stands = landecho.inventory(
                folder / "tiles", **inputs, target=targets, per_hectare=targets[1:], quiet=True
            ).stands
            rows.append(stands.join(pd.read_csv(folder / "true-stands.csv").add_suffix("_true")))
    stands = pd.concat(rows)
    for name in targets:
        errors, mean = stands[name] - stands[f"{name}_true"], stands[f"{name}_true"].mean()
        within = (errors.abs() < 2 * stands[f"{name}_se"]).mean()
        rmse, bias = np.sqrt((errors**2).mean()) / mean, errors.mean() / mean
        print(f"{name}: RMSE {rmse:.1%}, bias {bias:+.1%}, within 2 SE {within:.0%}")


if __name__ == "__main__":
    ground(Path(sys.argv[1]))
    regression(Path(sys.argv[1]))
    simulated_stands()
