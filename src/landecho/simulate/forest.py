"""A made-up forest: rolling terrain, and stands of three species at many ages."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import shapely

MEAN_ELEVATION = 200.0


class Species(NamedTuple):
    crown_width: float  # radius per metre of height
    crown_length: float  # share of the height
    taper: float  # 1 is a cone, and more is rounder
    opacity: float  # per metre of crown
    form: float  # stem volume over that of a cylinder


SPECIES = {
    "spruce": Species(0.11, 0.75, 1.0, 0.9, 0.50),
    "pine": Species(0.12, 0.40, 1.8, 0.6, 0.47),
    "birch": Species(0.15, 0.55, 2.6, 0.45, 0.44),
}


@dataclass(frozen=True)
class Forest:
    """Positions are metres from the south-west corner. Heights are metres, diameters centimetres, and volumes m³."""

    size: float
    waves: np.ndarray  # rows of amplitude, wave vector and phase
    stands: pd.DataFrame
    trees: pd.DataFrame

    def elevation(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        swells = (height * np.sin(east * x + north * y + phase) for height, east, north, phase in self.waves)
        return sum(swells, np.full(np.shape(x), MEAN_ELEVATION))


def grow_forest(size: float = 400, seed: int = 0) -> Forest:
    """A square of `size` metres, with stands of about 0.8 ha."""
    land = bare_land(size, random := np.random.default_rng([seed, 1]))
    trees = pd.concat([_trees(stand, random) for stand in land.stands.itertuples()], ignore_index=True)
    return replace(land, trees=trees)


def bare_land(size: float, random: np.random.Generator) -> Forest:
    lengths, bearings = np.array([600, 310, 140, 60, 17]), random.uniform(0, np.pi, 5)
    vectors = 2 * np.pi / lengths * np.array([np.cos(bearings), np.sin(bearings)])
    waves = np.column_stack([[14, 6, 2, 0.5, 0.1], *vectors, random.uniform(0, 2 * np.pi, 5)])
    return Forest(size, waves, _stands(size, random), pd.DataFrame())


def top_height(site_index: Any, age: Any) -> Any:
    """Site index is the top height at 40 years."""
    return site_index * ((1 - np.exp(-0.028 * age)) / (1 - np.exp(-0.028 * 40))) ** 1.5


def tessellation(box: shapely.Polygon, width: float, random: np.random.Generator) -> np.ndarray:
    """Uneven polygons about `width` metres across that fill an upright rectangle."""
    low, high = np.reshape(box.bounds, (2, 2))
    shape = np.maximum(np.round((high - low) / width).astype(int), 2)
    places = np.indices(shape).reshape(2, -1).T + random.uniform(0.2, 0.8, (shape.prod(), 2))
    centres = shapely.multipoints(low + places * (high - low) / shape)
    return shapely.intersection(shapely.get_parts(shapely.voronoi_polygons(centres, extend_to=box, ordered=True)), box)


def _stands(size: float, random: np.random.Generator) -> pd.DataFrame:
    outlines = tessellation(shapely.box(0, 0, size, size), 90, random)
    count = len(outlines)
    return pd.DataFrame(
        {
            "stand_id": np.arange(1, count + 1),
            "age": random.permutation(np.linspace(12, 110, count).round().astype(int)),
            "site_index": random.choice([11, 14, 17, 20], count),
            "species": random.permutation(np.resize(list(SPECIES), count)),
            "geometry": outlines,
        }
    )


def _trees(stand: NamedTuple, random: np.random.Generator) -> pd.DataFrame:
    """Stands thin out as they grow, and vary from patch to patch."""
    stand_id, age, site_index, main_species, outline = stand[1:]
    top = top_height(site_index, age)
    stems = min(2600, 26_000 / top**1.15) * random.uniform(0.7, 1.15)
    spacing, (west, south, east, north) = 100 / np.sqrt(stems), outline.bounds
    x, y = (axis.ravel() for axis in np.meshgrid(np.arange(west, east, spacing), np.arange(south, north, spacing)))
    x, y = x + random.uniform(0, 0.85 * spacing, len(x)), y + random.uniform(0, 0.85 * spacing, len(x))
    phases = random.uniform(0, 2 * np.pi, 4)
    vigour, stocking = (np.sin(x / 11 + one) * np.sin(y / 14 + other) for one, other in phases.reshape(2, 2))
    alive = shapely.contains_xy(outline, x, y) & (random.random(len(x)) < 0.8 + 0.2 * stocking)
    count = int(alive.sum())
    height = np.maximum(top * (1 + 0.12 * vigour[alive]) * (1.02 - random.beta(1.5, 7, count)), 0.5)
    species = np.where(random.random(count) < 0.75, main_species, random.choice(list(SPECIES), count))
    trees = {"stand_id": stand_id, "x": x[alive], "y": y[alive], "species": species, "height": height}
    return with_crowns(pd.DataFrame(trees), random)


def with_crowns(trees: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    """One stand's trees, with the stems and crowns that suit their species and heights."""
    height, count = trees["height"].to_numpy(), len(trees)
    traits = pd.DataFrame(SPECIES.values(), index=list(SPECIES)).loc[trees["species"]].reset_index(drop=True)
    diameter = 0.95 * height**1.08 * random.lognormal(0, 0.12, count) * random.lognormal(0, 0.04)
    return trees.assign(
        diameter=diameter,
        volume=traits["form"] * np.pi * (diameter / 200) ** 2 * height,
        crown_radius=(0.35 + traits["crown_width"] * height) * random.lognormal(0, 0.1, count),
        crown_length=traits["crown_length"] * height,
    ).join(traits[["taper", "opacity"]])
