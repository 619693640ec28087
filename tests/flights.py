"""Made-up flights over flat ground, whose pulses, ranges and intensities are known exactly."""

import numpy as np
import pandas as pd
from scenes import SOUTH, WEST

GROUND, SPEED = 100.0, 50.0


def pulses(along, across, box=(-40, -30, 40, 30), line=1, seed=0):
    """Rows `along` metres apart, flown north, with a pulse every `across` metres. Each is moved by up to 2 cm."""
    west, south, east, north = box
    x, y = np.meshgrid(np.arange(west + across / 2, east, across), np.arange(south + along / 2, north, along))
    x, y = np.array([x.ravel(), y.ravel()]) + np.random.default_rng([seed, line]).uniform(-0.02, 0.02, (2, x.size))
    place = {"x": WEST + x.round(2), "y": SOUTH + y.round(2), "z": GROUND, "gps_time": 1000.0 * line + y / SPEED}
    return pd.DataFrame(place).assign(point_source_id=line, return_number=1, number_of_returns=1, classification=2)


def reflectance(points):
    """Squares of 32 m, dark and bright in turn."""
    return np.where(((points["x"] - WEST) // 32 + (points["y"] - SOUTH) // 32) % 2, 0.2, 0.5)


def survey(gains=(1.0, 1.5, 0.7), exponent=2.0, heights=(200, 260, 200), brightness=8000):
    """Lines 64 m apart that each see 128 m, with their `range` as a column, and their trajectory."""
    lines, tracks, flown = [], [], np.arange(-200.0, 200, 5)
    for number, (gain, height) in enumerate(zip(gains, heights, strict=True), 1):
        middle = 64 * (number - 2)
        own = pulses(1, 1, (middle - 64, -48, middle + 64, 48), number)
        own["range"] = np.hypot(own["x"] - WEST - middle, height)
        speckle = np.random.default_rng(number).normal(1, 0.03, len(own))
        intensity = brightness * gain * reflectance(own) * (200 / own["range"]) ** exponent * speckle
        lines.append(own.assign(intensity=intensity.round().astype(int)))
        place = {"x": WEST + middle, "y": SOUTH + flown, "z": GROUND + height}
        tracks.append(pd.DataFrame({"time": 1000.0 * number + flown / SPEED} | place))
    return pd.concat(lines, ignore_index=True), pd.concat(tracks, ignore_index=True)
