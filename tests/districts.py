"""A long survey in tiles, ways to damage it, and the content of outputs for comparing them."""

import hashlib
import json
from pathlib import Path

import laspy
import rasterio
from scenes import WEST, scene, write

TILES, TILE = 12, 300


def write_district(folder, density=0.4):
    """Tiles 0.laz to 11.laz, from west to east."""
    points = scene(0, 0, TILES * TILE, 50, density=density)
    for number, tile in points.groupby((points["x"] - WEST) // TILE):
        write(folder / f"{number:.0f}.laz", tile)
    return folder


def spoil(path):
    """Zeros late in the coordinates, which only decoding shows."""
    content = bytearray(path.read_bytes())
    start = len(content) * 4 // 10
    content[start : start + 500] = bytes(500)
    path.write_bytes(content)


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-2000])


def content(output):
    """Digests of the values in a file or folder, by name. Reports and provenance are left out."""
    output = Path(output)
    files = [output] if output.is_file() else sorted(filter(Path.is_file, output.rglob("*")))
    return {
        str(path.relative_to(output)): hashlib.sha1(_values(path)).hexdigest()
        for path in files
        if path.suffix not in (".html", ".landecho")
    }


def _values(path):
    if path.suffix == ".tif":
        with rasterio.open(path) as raster:
            return raster.read().tobytes() + repr(raster.transform).encode()
    if path.suffix == ".laz":
        return laspy.read(path, laz_backend=laspy.LazBackend.Lazrs).points.array.tobytes()
    if path.suffix == ".gpkg":
        import pyogrio

        return "".join(
            pyogrio.read_dataframe(path, layer=name).to_csv() for name, shapes in pyogrio.list_layers(path) if shapes
        ).encode()
    if path.name == "summary.json":
        return repr(json.loads(path.read_bytes()) | {"output": None, "report": None}).encode()
    return path.read_bytes()
