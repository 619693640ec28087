"""How well `trees` detects with its defaults: in simulated stands, and in the real data of a folder if one is given."""

import sys
from pathlib import Path

import laspy
import numpy as np
import pandas as pd
import shapely
from scipy.spatial import KDTree

import landecho
from landecho.simulate.canopy_trees import canopy_scores
from landecho.simulate.flight import Flight, fly
from landecho.simulate.forest import grow_forest

SIZE, SEEDS, YOUNG = 270, (100, 201, 202, 203), 25


def row(title: str, scores: dict, flat_f: float | None = None) -> None:
    figures = [scores[name] for name in ("recall", "precision", "f", "height_bias", "height_rmse")] + [flat_f]
    cells = ["" if figure is None else f"{figure:.3f}" for figure in figures]
    print(f"| {title} | {scores['field_trees']:,} | {' | '.join(cells)} |", flush=True)


def simulated(seed: int) -> None:
    forest = grow_forest(SIZE, seed)
    stands, young = forest.stands["geometry"], forest.stands["age"] < YOUNG
    areas = {f"aged {YOUNG} or more": shapely.union_all(stands[~young]), "younger": shapely.union_all(stands[young])}
    areas["all"] = shapely.union_all(stands)
    for density in (2, 20):
        points = fly(forest, Flight(density=density), seed).drop(columns=["true_height", "scan_angle"])
        tops = landecho.trees(points, quiet=True).tops
        for title, area in areas.items():
            flat = canopy_scores(forest.trees, tops, area, in_space=False)
            row(f"Forest {seed}, {density} pulses/m², {title}", canopy_scores(forest.trees, tops, area), flat["f"])


def real(data: Path) -> None:
    found = landecho.trees(data / "chablais/cloud.laz", samples=data / "chablais/trees.gpkg", quiet=True)
    row("Chablais", found.summary["detection"])
    options = {"samples": data / "crowns/crowns.gpkg", "label": "species", "group": "plot"}
    found = landecho.trees(data / "crowns/plot-clouds", **options, quiet=True)
    row("IDTReeS crowns", found.summary["detection"])
    print(f"\n{found.summary['findings'][-1]}")

    names = ("x", "y", "z", "classification", "return_number", "number_of_returns")
    tiles = map(laspy.read, sorted((data / "town").rglob("*.la[sz]")))
    town = pd.concat(pd.DataFrame({name: np.asarray(tile[name]) for name in names}) for tile in tiles)
    town = town.sort_values("z").drop_duplicates(["x", "y"], keep="last")
    tops = landecho.trees(town.assign(classification=np.where(town["classification"] == 2, 2, 1)), quiet=True).tops
    classes = town["classification"].to_numpy()[KDTree(town[["x", "y"]]).query(tops.get_coordinates())[1]]
    print(f"Town, with only the ground classed: {(classes == 6).sum()} of {len(tops)} tops are on buildings.")


if __name__ == "__main__":
    print("| Data | Trees | Recall | Precision | F | Height bias, m | Height RMSE, m | F by position |")
    print("|---" * 8 + "|")
    for seed in SEEDS:
        simulated(seed)
    if len(sys.argv) > 1:
        real(Path(sys.argv[1]))
