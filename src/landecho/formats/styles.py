"""The names and colours of classes, and scales of values, in the forms that QGIS reads."""

import sqlite3
from collections.abc import Mapping
from contextlib import closing
from itertools import pairwise
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, tostring

import numpy as np

from landecho.formats.colours import Colour, class_colours, shades

# Names, and GDAL's numbers for their types and uses.
_RASTER_FIELDS = (("Value", 0, 5), ("Class", 2, 2), ("Red", 0, 6), ("Green", 0, 7), ("Blue", 0, 8))
# Dark to light, in every kind of colour vision.
_VIRIDIS = np.array([(68, 1, 84), (59, 82, 139), (33, 145, 140), (94, 201, 98), (253, 231, 37)])
_MOST_STEPS = 8
_STYLE_TABLE = """
CREATE TABLE IF NOT EXISTS layer_styles (
    id INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL, f_table_catalog TEXT, f_table_schema TEXT, f_table_name TEXT,
    f_geometry_column TEXT, styleName TEXT, styleQML TEXT, styleSLD TEXT, useAsDefault BOOLEAN, description TEXT,
    owner TEXT, ui TEXT, update_time DATETIME
);
INSERT OR IGNORE INTO gpkg_contents (table_name, data_type, identifier)
VALUES ('layer_styles', 'attributes', 'layer_styles');
"""
_STYLE_ROW = """
INSERT INTO layer_styles (f_table_catalog, f_table_schema, f_table_name, f_geometry_column, styleName, styleQML,
    useAsDefault) VALUES ('', '', ?, ?, ?, ?, 1)
"""


def write_raster_legend(path: Path, classes: Mapping[int, str], colours: Mapping[int, Colour]) -> None:
    """GeoTIFF has no place for class names that a GIS looks in, so GDAL keeps them beside the file.

    With the attribute table, QGIS lists just these classes instead of the whole palette.
    """
    band = SubElement(dataset := Element("PAMDataset"), "PAMRasterBand", band="1")
    names, table = SubElement(band, "CategoryNames"), SubElement(band, "GDALRasterAttributeTable", tableType="thematic")
    for code in range(max(classes) + 1):
        SubElement(names, "Category").text = classes.get(code, "")
    for index, field in enumerate(_RASTER_FIELDS):
        definition = SubElement(table, "FieldDefn", index=str(index))
        for tag, value in zip(("Name", "Type", "Usage"), field, strict=True):
            SubElement(definition, tag).text = str(value)
    for index, code in enumerate(sorted(classes)):
        row = SubElement(table, "Row", index=str(index))
        for value in (code, classes[code], *colours[code][:3]):
            SubElement(row, "F").text = str(value)
    ElementTree(dataset).write(f"{path}.aux.xml", "utf-8")


def write_raster_scale(path: Path, values: np.ndarray) -> None:
    """Show the first band, which has these values. QGIS would else mix three bands as red, green and blue."""
    breaks, style = _breaks(values), _style()
    ends = {"classificationMin": str(breaks[0]), "classificationMax": str(breaks[-1])}
    renderer = SubElement(SubElement(style, "pipe"), "rasterrenderer", ends, type="singlebandpseudocolor", band="1")
    shader = SubElement(SubElement(renderer, "rastershader"), "colorrampshader", colorRampType="INTERPOLATED")
    for value, colour in zip(breaks, shades(_VIRIDIS, len(breaks)), strict=True):
        SubElement(shader, "item", value=str(value), label=f"{value:g}", color=f"#{bytes(colour).hex()}", alpha="255")
    ElementTree(style).write(path.with_suffix(".qml"), "utf-8")


def style_layers(
    path: Path | None, column: str, classes: Mapping[int, str], own: Mapping[int, Colour] | None = None
) -> None:
    """Colour the layers of a GeoPackage by the class names in `column`."""
    colours = class_colours(classes) | dict(own or {})
    # An empty value stands for all others, which would else be invisible.
    entries = [({"value": name, "label": name}, colours[code]) for code, name in classes.items()]
    entries.append(({"value": "", "label": "no class"}, (255, 255, 255)))
    _add_styles(path, column, "categorizedSymbol", "categories", "category", entries)


def style_layers_by_value(path: Path | None, column: str, values: np.ndarray) -> None:
    """Colour the layers of a GeoPackage in even steps of the numbers in `column`, whose ends are among `values`."""
    steps = list(pairwise(_breaks(values)))
    ranges = [{"lower": str(low), "upper": str(high), "label": f"{low:g} to {high:g}"} for low, high in steps]
    entries = list(zip(ranges, shades(_VIRIDIS, len(steps)), strict=True))
    _add_styles(path, column, "graduatedSymbol", "ranges", "range", entries)


def _breaks(values: np.ndarray) -> list[float]:
    """Round numbers in even steps, from below the least value to above the greatest."""
    known = values[np.isfinite(values)].astype(float)
    low, high = (known.min(), known.max()) if len(known) else (0.0, 0.0)
    least = (high - low or abs(high) or 1) / (_MOST_STEPS - 1)
    digits = -int(np.floor(np.log10(least)))
    step = next(step for factor in (1, 2, 5, 10) if (step := factor / 10**digits) >= least)
    return [round(k * step, digits) for k in range(int(low // step), int(high // step) + 2)]


def _style() -> Element:
    return Element("qgis", version="3.22.0", styleCategories="Symbology")


def _add_styles(
    path: Path | None, column: str, kind: str, group: str, tag: str, entries: list[tuple[dict[str, str], Colour]]
) -> None:
    """`kind`, `group` and `tag` are QGIS's words for the renderer and its entries. Only GeoPackages hold styles."""
    if path is None or path.suffix.lower() != ".gpkg":
        return
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(_STYLE_TABLE)
        layers = database.execute("SELECT table_name, column_name, geometry_type_name FROM gpkg_geometry_columns")
        for layer, geometry, shapes in layers.fetchall():
            renderer = SubElement(style := _style(), "renderer-v2", type=kind, attr=column)
            legend, symbols = SubElement(renderer, group), SubElement(renderer, "symbols")
            for number, (entry, colour) in enumerate(entries):
                SubElement(legend, tag, entry, symbol=str(number), render="true")
                symbols.append(_symbol(str(number), colour, is_point="POINT" in shapes))
            database.execute(_STYLE_ROW, (layer, geometry, column, tostring(style, "unicode")))


def _symbol(name: str, colour: Colour, *, is_point: bool) -> Element:
    kind, painter = ("marker", "SimpleMarker") if is_point else ("fill", "SimpleFill")
    layer = SubElement(symbol := Element("symbol", name=name, type=kind), "layer", {"class": painter})
    options = SubElement(layer, "Option", type="Map")
    # A black outline would hide the colours of small objects.
    fill, outline = (",".join(str(int(shade * each)) for each in colour[:3]) + ",255" for shade in (1, 0.8))
    for option, setting in {"color": fill, "outline_color": outline, "outline_width": "0"}.items():
        SubElement(options, "Option", name=option, type="QString", value=setting)
    return symbol
