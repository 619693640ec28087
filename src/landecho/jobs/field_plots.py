"""`sample` for a metric raster: field plots with their subplots."""

from typing import Any

import geopandas
import numpy as np
import pandas as pd
import shapely

from landecho.errors import LandechoError, counted
from landecho.features.options import checked_seed, names_in, one_of
from landecho.features.plot_cells import Sites, plot_sites
from landecho.forest import plot_designs
from landecho.forest.plot_designs import REPRESENTED, SUBPLOT_LAYOUTS, SUBPLOT_RADIUS, Drawn, subplot_offsets
from landecho.formats.geometries import geometries_of, repaired, reprojected
from landecho.formats.outputs import Output
from landecho.formats.stack import Stack
from landecho.formats.table import Table
from landecho.formats.tables import TABLE_SUFFIXES
from landecho.formats.waypoints import GPX, with_subplot_columns, write_plots
from landecho.geo.pixel_sizes import metres_per_unit, pixel_side
from landecho.jobs.inputs import Inputs
from landecho.jobs.results import closing
from landecho.learn.candidates import NOT_FOREST, chosen_names

_HEIGHTS = ("hd", "height", "mean_height", "ht", "h90", "zq90", "p90", "hmean", "chm")
_STRUCTURE = ("hmean", "h90", "hcv", "d0", "d5")
_SMALLEST_CELL, _MOST_PLOTS, _BORDER = 10.0, 5000, 10.0


def field_plots(stack: Stack, design: str, options: dict[str, Any], inputs: Inputs) -> Any:
    run, grid, side, n = inputs.run, stack.grid, 2 if options["clustered"] else 1, options["n"]
    cell, border = _cell(stack), _BORDER if options["inset"] is None else options["inset"]
    if n % side**2 or n > _MOST_PLOTS:
        raise LandechoError(f"-n counts plots: at most {_MOST_PLOTS:,}, and with --clustered a multiple of 4.")
    if not 0 <= border <= 1000:
        raise LandechoError(f"--inset must be from 0 to 1,000 metres, not {border:g}.")
    layout = one_of(options["subplots"] or ("diagonal" if side > 1 else "cardinal"), SUBPLOT_LAYOUTS, "--subplots")
    stack, unit = stack.only(_bands(stack, design, options)), metres_per_unit(grid.crs, grid.transform.f)[0]
    stands = None if options["stands"] is None else inputs.table(options["stands"])
    interiors = shapely.buffer(_outlines(stands, stack, inputs), -border / unit) if stands else None
    draft = None
    if options["output"] is not None:
        file = Output.file(
            options["output"], (*TABLE_SUFFIXES, GPX), overwrite=options["overwrite"], inputs=inputs.paths
        )
        if file.path.suffix.lower() == GPX and grid.crs is None:
            raise LandechoError(f"GPX is in degrees, and {stack.name} has no CRS to convert from. Give --crs.")
        draft = run.stage(file)

    sites = plot_sites(stack, side, interiors, run)
    if (room := len(sites.rows) * side**2) < n:
        where = (
            f", {border:g} m inside the stands of {stands.name}. Check their CRS, or lower --inset or"
            if stands
            else ". Lower"
        )
        raise LandechoError(f"{stack.name} has whole cells for only {counted(room, 'plot')}{where} -n.")
    drawn = _drawn(design, sites, n // side**2, np.random.default_rng(checked_seed(options["seed"])))
    plots = _plots(sites, drawn, side, cell, stack, stands)
    subplots = _subplots(plots, layout, unit)
    if draft is None:
        return with_subplot_columns(plots, subplots)
    write_plots(plots, subplots, draft)
    bands = [] if design == "systematic" else list(stack.names)
    findings = [
        f"{counted(n, 'plot')} among {room:,} whole cells, {design}" + f" by {', '.join(bands)}" * bool(bands) + ".",
        f"For `inventory`, their radius is {cell / np.pi**0.5:.2f} m. `tally --blank --plots` makes their field sheet.",
    ]
    return {"n": n, "design": design, "bands": bands, "candidates": room, "findings": findings} | closing(run)


def _cell(stack: Stack) -> float:
    grid, cell = stack.grid, pixel_side(stack.grid) or 0
    is_square = grid.transform.is_rectilinear and np.isclose(abs(grid.transform.a), abs(grid.transform.e), rtol=0.01)
    if (grid.crs and grid.crs.is_geographic) or not is_square or cell < _SMALLEST_CELL:
        raise LandechoError(
            f"A plot is a cell, so {stack.name} must have square cells of {_SMALLEST_CELL:g} m or more on a projected "
            "map. Make one with `landecho metrics --cell 16`. For check points, give a class map."
        )
    return cell


def _bands(stack: Stack, design: str, options: dict[str, Any]) -> list[str]:
    if design == "spread":
        if not options["use"] and set(_STRUCTURE) <= set(stack.names):
            return list(_STRUCTURE)
        return chosen_names(stack.names, names_in(options["use"]), (), NOT_FOREST)
    if options["band"]:
        return [stack.band_named(options["band"], "--band")]
    heights = [name for usual in _HEIGHTS for name in stack.names if name.lower() == usual]
    if design == "stratified" and not heights and len(stack.names) > 1:
        raise LandechoError(f"No band of {stack.name} is known to be a height. Name one with --band.")
    return [*heights, *stack.names][:1]


def _outlines(stands: Table, stack: Stack, inputs: Inputs) -> np.ndarray:
    given, crs = geometries_of(stands, None, None, inputs.crs or stack.grid.crs)
    return reprojected(repaired(given, stands, inputs.run.note), crs, stack.grid.crs, stands, "the rasters")


def _drawn(design: str, sites: Sites, count: int, random: np.random.Generator) -> Drawn:
    if design == "systematic":
        return plot_designs.systematic(sites.rows, sites.columns, count, random)
    if design == "stratified":
        return plot_designs.stratified(sites.values[0], count, random)
    return plot_designs.spread(sites.values, count, random)


def _plots(sites: Sites, drawn: Drawn, side: int, cell: float, stack: Stack, stands: Table | None) -> pd.DataFrame:
    """Numbered from north to south."""
    cluster, within = np.divmod(np.arange(len(drawn.chosen) * side**2), side**2)
    site = np.sort(drawn.chosen)[cluster]
    rows, columns = sites.rows[site] * side + within // side, sites.columns[site] * side + within % side
    strata, (x, y) = drawn.strata[site], stack.grid.transform @ (columns + 0.5, rows + 0.5)
    hectares = np.bincount(drawn.strata)[strata] * (side * cell) ** 2 / 10_000 / np.bincount(strata)[strata]
    table = {"plot": np.arange(1, len(site) + 1)} | ({"cluster": cluster + 1} if side > 1 else {})
    if stands:
        table["stand"] = np.array(stands.identifiers()[1])[sites.stands[site]]
    table |= {"x": x, "y": y, "stratum": strata + 1, REPRESENTED: hectares.round(6)}
    return _on_map(pd.DataFrame(table), stack.grid.crs)


def _subplots(plots: pd.DataFrame, layout: str, unit: float) -> pd.DataFrame:
    parts = [
        pd.DataFrame({"plot": plots["plot"], "subplot": name}).join((plots[["x", "y"]] + offset / unit).round(3))
        for name, offset in subplot_offsets(layout).items()
    ]
    return _on_map(pd.concat(parts).sort_index(kind="stable").assign(radius=SUBPLOT_RADIUS), plots.crs)


def _on_map(table: pd.DataFrame, crs: Any) -> pd.DataFrame:
    return geopandas.GeoDataFrame(table, geometry=shapely.points(table["x"], table["y"]), crs=crs)
