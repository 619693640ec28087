"""Planes to project a scan onto, such as a wall."""

from typing import NamedTuple

import numpy as np

from landecho.errors import LandechoError

_TRIALS, _LEAST_SHARE = 600, 0.25
_NEARLY_LEVEL = np.cos(np.radians(10))
_SCANNER_RANGE = 200  # metres


class Plane(NamedTuple):
    """In metres. The viewer has `right` to the right and `up` upward, and looks along `away`."""

    origin: tuple[float, ...]
    right: tuple[float, ...]
    up: tuple[float, ...]
    away: tuple[float, ...]
    standoff: float | None = None  # how far in front of the plane the scanner stood, where that is known


def upright_plane(name: str, centre: np.ndarray) -> Plane:
    """`xz` is seen from the south and `yz` from the east.

    Depth counts from the whole 100 m nearest `centre`, as 32-bit floats could not hold centimetres of a northing.
    """
    x, y = (np.round(centre, -2) + 0).tolist()
    if name == "xz":
        return Plane((0, y, 0), (1, 0, 0), (0, 0, 1), (0, 1, 0))
    return Plane((x, 0, 0), (0, 1, 0), (0, 0, 1), (-1, 0, 0))


def fit_plane(points: np.ndarray) -> Plane:
    """The plane that a quarter of these rows of x, y, z lie closest to, so that clutter and ground do not tilt it."""
    centre = points.mean(axis=0)
    a, b, c = (points - centre)[np.random.default_rng(0).integers(len(points), size=(3, _TRIALS))]
    normals = np.cross(b - a, c - a)
    lengths = np.linalg.norm(normals, axis=1)
    if not (spanning := lengths > 1e-10).any():
        raise LandechoError("No plane can be fitted, as the points lie on one line. Use --plane xy, xz or yz.")
    normals = normals[spanning] / lengths[spanning, None]
    distances = np.abs(normals @ (points - centre).T - (normals * a[spanning]).sum(axis=1)[:, None])
    closeness = np.quantile(distances, _LEAST_SHARE, axis=1)
    offsets, limit = distances[closeness.argmin()], 4 * closeness.min() + 1e-4
    for _ in range(5):
        inliers = points[np.abs(offsets) <= limit]
        centre = inliers.mean(axis=0)
        away = np.linalg.eigh((inliers - centre).T @ (inliers - centre))[1][:, 0]
        offsets = (points - centre) @ away
        limit = 3 * np.sqrt(np.mean(((inliers - centre) @ away) ** 2)) + 1e-4

    level = abs(away[2]) > _NEARLY_LEVEL
    away *= -np.sign(away[2]) if level else _side(centre, away, offsets[np.abs(offsets) > 2 * limit])
    up = np.array([0.0, 1, 0] if level else [0.0, 0, 1])
    up -= (up @ away) * away
    up /= np.linalg.norm(up)
    origin, right, upward, inward = (tuple(vector.tolist()) for vector in (centre, np.cross(away, up), up, away))
    return Plane(
        origin, right, upward, inward, float(centre @ away) if _seen_from_origin(centre, away) and not level else None
    )


def _seen_from_origin(centre: np.ndarray, normal: np.ndarray) -> bool:
    return bool(np.linalg.norm(centre) < _SCANNER_RANGE and abs(centre @ normal) > 0.5)


def _side(centre: np.ndarray, normal: np.ndarray, clutter: np.ndarray) -> float:
    """1 if the scanner looked along `normal`, else -1: it stood at a nearby origin, or on the side of the clutter."""
    if _seen_from_origin(centre, normal):
        return float(np.sign(centre @ normal))
    return float(-np.sign(np.sign(clutter).sum()) or np.sign(normal[1]) or -np.sign(normal[0]))
