"""The names and colours of classes, in the forms that QGIS reads."""

import sqlite3
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, tostring

from landecho.formats.colours import Colour, class_colours

# Names, and GDAL's numbers for their types and uses.
_RASTER_FIELDS = (("Value", 0, 5), ("Class", 2, 2), ("Red", 0, 6), ("Green", 0, 7), ("Blue", 0, 8))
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


def style_layers(
    path: Path | None, column: str, classes: Mapping[int, str], own: Mapping[int, Colour] | None = None
) -> None:
    """Colour the layers of a GeoPackage by the class names in `column`. Other formats have no place for that."""
    if path is None or path.suffix.lower() != ".gpkg":
        return
    colours = class_colours(classes) | dict(own or {})
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(_STYLE_TABLE)
        layers = database.execute("SELECT table_name, column_name, geometry_type_name FROM gpkg_geometry_columns")
        for layer, geometry, kind in layers.fetchall():
            style = _categories(column, classes, colours, is_points="POINT" in kind)
            database.execute(_STYLE_ROW, (layer, geometry, column, style))


def _categories(column: str, classes: Mapping[int, str], colours: Mapping[int, Colour], *, is_points: bool) -> str:
    style = Element("qgis", version="3.22.0", styleCategories="Symbology")
    renderer = SubElement(style, "renderer-v2", type="categorizedSymbol", attr=column)
    categories, symbols = SubElement(renderer, "categories"), SubElement(renderer, "symbols")
    kind, painter = ("marker", "SimpleMarker") if is_points else ("fill", "SimpleFill")
    # An empty value stands for all others, which would else be invisible.
    entries = [(name, name, colours[code][:3]) for code, name in classes.items()] + [("", "no class", (255, 255, 255))]
    for number, (value, label, colour) in enumerate(entries):
        SubElement(categories, "category", value=value, label=label, symbol=str(number), render="true")
        layer = SubElement(SubElement(symbols, "symbol", name=str(number), type=kind), "layer", {"class": painter})
        options = SubElement(layer, "Option", type="Map")
        # A black outline would hide the colours of small objects.
        fill, outline = (",".join(str(int(shade * each)) for each in colour) + ",255" for shade in (1, 0.8))
        paint = {"color": fill, "outline_color": outline, "outline_width": "0"}
        for name, setting in paint.items():
            SubElement(options, "Option", name=name, type="QString", value=setting)
    return tostring(style, "unicode")
