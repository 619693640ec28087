"""Made-up young stands: planted conifers, among broadleaves that came up by themselves."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import shapely

from landecho.simulate.forest import Forest, bare_land, top_height, with_crowns

_SMALLEST = 0.5  # metres


def grow_young_forest(size: float = 450, seed: int = 0) -> Forest:
    """Stands of about 0.8 ha, with top heights from 2 to 9 m."""
    random = np.random.default_rng([seed, 7])
    land = bare_land(size, random)
    count, ages = len(land.stands), np.arange(1, 60)
    tops, sites = random.permutation(np.geomspace(2, 9, count)), land.stands["site_index"].to_numpy()
    age = ages[np.abs(top_height(sites[:, None], ages) - tops[:, None]).argmin(axis=1)]
    stands = land.stands.assign(age=age, species=np.where(sites > 12, "spruce", "pine"))
    trees = pd.concat([_trees(stand, random) for stand in stands.itertuples()], ignore_index=True)
    return replace(land, stands=stands, trees=trees)


def _trees(stand: Any, random: np.random.Generator) -> pd.DataFrame:
    """Broadleaves are thicker on rich sites. Both kinds come in patches."""
    top, corners = top_height(stand.site_index, stand.age), np.reshape(stand.geometry.bounds, (2, 2))
    wild = 2500 * np.exp(0.08 * (stand.site_index - 15) + random.uniform(-1.6, 1.2))
    kinds = {stand.species: (random.uniform(1300, 2600), 0.3, 1), "birch": (wild, 0.8, random.uniform(0.7, 1))}
    parts = []
    for species, (stems, patchiness, stature) in kinds.items():
        x, y = random.uniform(corners[0], corners[1], (int(2 * stems * np.ptp(corners, axis=0).prod() / 10_000), 2)).T
        phases = random.uniform(0, 2 * np.pi, (2, 2))
        vigour, stocking = (np.sin(x / 11 + one) * np.sin(y / 14 + other) for one, other in phases)
        height = stature * top * (1 + 0.2 * vigour) * (1.05 - random.beta(2, 5, len(x)))
        alive = shapely.contains_xy(stand.geometry, x, y) & (2 * random.random(len(x)) < 1 + patchiness * stocking)
        trees = pd.DataFrame({"stand_id": stand.stand_id, "x": x, "y": y, "species": species, "height": height})
        parts.append(trees[alive & (height >= _SMALLEST)])
    return with_crowns(pd.concat(parts, ignore_index=True), random)
