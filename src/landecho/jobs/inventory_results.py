"""What an inventory gives, and its folder."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from landecho.errors import counted
from landecho.forest.stands import ADVICE
from landecho.formats.outputs import Output
from landecho.formats.paths import Location
from landecho.formats.rasters import Raster
from landecho.formats.styles import style_layers, style_layers_by_value, write_raster_scale
from landecho.formats.tables import write_table
from landecho.jobs.results import Summary, write_report
from landecho.model.file import write_model
from landecho.model.quantity_model import QuantityModel

INVENTORY_FILES = ("plots.csv", "map.tif", "map.qml", "model.landecho", "report.html", "summary.json")
OPTIONAL_FILES = {"stands": ("stands.gpkg", "stands.xlsx"), "test_plots": ("test-plots.csv",)}
_VERDICTS = {1: "tend", 2: "leave", 3: "visit"}


@dataclass(frozen=True, repr=False)
class Inventory:
    """What the output folder holds, as objects. `stands` and `test_plots` are None when none were given."""

    summary: Summary
    model: QuantityModel
    plots: pd.DataFrame
    map: Raster
    stands: pd.DataFrame | None
    test_plots: pd.DataFrame | None = None

    def __repr__(self) -> str:
        stands = "" if self.stands is None else f"\n{counted(len(self.stands), 'stand')}"
        return f"{self.model!r}\n{self.summary['validation']}\n{self.map!r}{stands}"


def inventory_folder(folder: Path, given: list[str], overwrite: bool, inputs: list[Location]) -> Output:
    """`given` are keys of `OPTIONAL_FILES`. Such a file that neither this run nor the last one wrote is the user's."""
    with suppress(OSError, ValueError, AttributeError):
        given = [*given, *filter(json.loads((folder / "summary.json").read_bytes()).get, OPTIONAL_FILES)]
    names = [*INVENTORY_FILES, *(name for key in dict.fromkeys(given) for name in OPTIONAL_FILES[key])]
    return Output.folder(folder, names, overwrite=overwrite, inputs=inputs)


def write_inventory(result: Inventory, page: str, folder: Path) -> None:
    write_table(result.plots, folder / "plots.csv")
    for key, names in OPTIONAL_FILES.items():
        for name in names if getattr(result, key) is not None else ():
            write_table(getattr(result, key), folder / name)
    first = next(iter(result.model.targets))
    if result.stands is not None and result.model.tending:
        style_layers(folder / "stands.gpkg", ADVICE, _VERDICTS)
    elif result.stands is not None:
        style_layers_by_value(folder / "stands.gpkg", first, result.stands[first].to_numpy())
    result.map.write(folder / "map.tif")
    write_raster_scale(folder / "map.tif", result.map.cells().columns[first])
    write_model(result.model, folder / "model.landecho")
    write_report(folder, page, result.summary)
