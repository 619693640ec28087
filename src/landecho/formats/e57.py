"""Points from the scans of an E57 file, placed by their poses, in chunks of named columns."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from pye57 import libe57
from pye57.utils import get_fields, get_node

from landecho.cloud.points import Points
from landecho.errors import LandechoError

_CHUNK = 500_000
_CARTESIAN = ("cartesianX", "cartesianY", "cartesianZ")
_SPHERICAL = ("sphericalRange", "sphericalAzimuth", "sphericalElevation")
_ATTRIBUTES = {"intensity": "intensity", "colorRed": "red", "colorGreen": "green", "colorBlue": "blue"}


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        image = libe57.ImageFile(str(path), "r")
        try:
            yield image
        finally:
            image.close()
    except (libe57.E57Exception, RuntimeError, KeyError) as error:
        cause = str(error).strip().splitlines()[0]
        raise LandechoError(
            f"{path} is damaged, or is not an E57 file ({cause}). Export or download it again."
        ) from None


def e57_crs(path: Path) -> str:
    with _opened(path) as image:
        root = image.root()
        return root["coordinateMetadata"].value() if root.isDefined("coordinateMetadata") else ""


def read_e57(path: Path) -> Iterator[Points]:
    with _opened(path) as image:
        scans = [image.root()["data3D"][number] for number in range(image.root()["data3D"].childCount())]
        fields = [get_fields(libe57.StructureNode(scan["points"].prototype())) for scan in scans]
        anywhere = [name for name in _ATTRIBUTES if any(name in own for own in fields)]
        for number, (scan, own) in enumerate(zip(scans, fields, strict=True), 1):
            coordinates = _CARTESIAN if _CARTESIAN[0] in own else _SPHERICAL
            state = "cartesianInvalidState" if coordinates is _CARTESIAN else "sphericalInvalidState"
            rotation, translation = _pose(scan)
            for chunk in _chunks(
                image, scan["points"], [name for name in (*coordinates, state, *anywhere) if name in own]
            ):
                first, second, third = (chunk[name] for name in coordinates)
                if coordinates is _SPHERICAL:
                    level = first * np.cos(third)
                    first, second, third = level * np.cos(second), level * np.sin(second), first * np.sin(third)
                valid = chunk[state] == 0 if state in chunk else np.ones(len(first), bool)
                placed = rotation @ np.array([first, second, third])[:, valid] + translation[:, None]
                points = dict(zip("xyz", placed, strict=True)) | {"point_source_id": np.full(valid.sum(), number)}
                yield points | {_ATTRIBUTES[name]: chunk.get(name, np.zeros(len(valid)))[valid] for name in anywhere}


def _chunks(image: Any, points: Any, names: list[str]) -> Iterator[Points]:
    if points.childCount() == 0:
        return
    columns, buffers = {name: np.empty(_CHUNK) for name in names}, libe57.VectorSourceDestBuffer()
    for name, column in columns.items():
        buffers.append(libe57.SourceDestBuffer(image, name, column, _CHUNK, True, True))
    reader = points.reader(buffers)
    try:
        while count := reader.read():
            yield {name: column[:count] for name, column in columns.items()}
    finally:
        reader.close()


def _pose(scan: Any) -> tuple[np.ndarray, np.ndarray]:
    def part(name: str, axes: str, default: list[float]) -> np.ndarray:
        if not (scan.isDefined("pose") and scan["pose"].isDefined(name)):
            return np.array(default)
        return np.array([get_node(scan["pose"][name], axis).value() for axis in axes], float)

    quaternion = part("rotation", "wxyz", [1, 0, 0, 0])
    w, x, y, z = quaternion / (np.linalg.norm(quaternion) or 1)
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return np.eye(3) + 2 * w * cross + 2 * cross @ cross, part("translation", "xyz", [0, 0, 0])
