"""How long reports take to open, sort and zoom in Chromium: python benchmarks/reports.py DIR

Writes an inventory of 50,000 stands and a land cover of over 100,000 objects into DIR, both simulated.
"""

import shutil
import sys
import time
from pathlib import Path

import geopandas
import numpy as np
import shapely
from playwright.sync_api import sync_playwright

import landecho
from landecho.simulate.delivery import write_survey

PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def write_reports(folder: Path) -> None:
    random, quiet = np.random.default_rng(0), {"quiet": True, "overwrite": True}
    write_survey(folder, density=1.5, seed=5)
    area = geopandas.read_file(folder / "stands.gpkg")
    frame, seeds = shapely.box(*area.total_bounds), random.uniform(*area.total_bounds.reshape(2, 2), (50_000, 2))
    shapes = shapely.intersection(shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(seeds))), frame)
    plots = {"plots": folder / "plots.csv", "radius": 9.03, "target": "height,volume,stems", "method": "regression"}
    stands = geopandas.GeoDataFrame({"stand_id": range(len(shapes))}, geometry=shapes, crs=area.crs)
    landecho.inventory(folder / "tiles", **plots, stands=stands, output=folder / "stands", **quiet)

    truth = random.integers(1, 7, (400, 400), np.uint8).repeat(5, axis=0).repeat(5, axis=1)
    image, samples = truth + random.normal(0, 0.1, truth.shape), truth * (np.arange(2000) < 100)
    options = {"unit": "object", "scale": 2, "method": "likelihood"}
    landecho.landcover(image, samples=samples, **options, output=folder / "objects", **quiet)


def main(folder: Path) -> None:
    if not (folder / "objects").exists():
        write_reports(folder)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for path in (folder / name / "report.html" for name in ("stands", "objects")):
            page, times = browser.new_page(), [time.perf_counter()]
            page.goto(path.resolve().as_uri())
            for step in (None, page.get_by_title("Sort").nth(9), page.get_by_title("Zoom in").first):
                if step:
                    step.click()
                page.evaluate(PAINTED)
                times.append(time.perf_counter())
            megabytes, seconds = path.stat().st_size / 1e6, np.diff(times).round(2)
            print(f"{path.parent.name}: {megabytes:.1f} MB; open, sort and zoom take {seconds} s")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
