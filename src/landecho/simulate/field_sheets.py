"""A crew's work in made-up young stands: clusters of plots, counts and verdicts, and the stands' true values."""

import numpy as np
import pandas as pd
import shapely
from scipy.spatial import KDTree

from landecho.forest.plot_designs import SUBPLOT_RADIUS, subplot_offsets
from landecho.formats.field_sheets import COUNTS, MOST_CROP_TREES, PLACES, QUADRANTS, SPECIES
from landecho.simulate.forest import Forest

CELL = 16.0  # metres
_POSITION_ERROR, _QUADRANT_AREA, _OUTGROWN = 0.5, 10.0, 7.0


def chance_of_need(height: np.ndarray, stems: np.ndarray, site_index: np.ndarray) -> np.ndarray:
    """Crowded stands on rich sites need tending, the more the taller they are, until they have outgrown it."""
    odds = 4.5 * np.log(np.maximum(stems, 1) / 3800) + 0.5 * (height - 3) + 0.12 * (site_index - 15)
    return np.where(height > _OUTGROWN, 0, 1 / (1 + np.exp(-odds)))


def clustered_plots(forest: Forest) -> pd.DataFrame:
    """Four adjoining cells in the roomiest part of each stand."""
    middles = shapely.get_point(shapely.maximum_inscribed_circle(forest.stands["geometry"].to_numpy(), 0.1), 0)
    centres = shapely.get_coordinates(middles)[:, None] + CELL * (np.array(list(np.ndindex(2, 2))) - 0.5)
    stands = forest.stands.loc[forest.stands.index.repeat(4), ["stand_id", "site_index"]].reset_index(drop=True)
    plots = pd.DataFrame({"plot": stands.index + 1, "cluster": stands["stand_id"], "site_index": stands["site_index"]})
    return plots.assign(x=centres[:, :, 0].ravel(), y=centres[:, :, 1].ravel())


def fill_sheet(forest: Forest, plots: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """The crew stands a receiver's error away from each position, and gives its verdict on a plot's first row."""
    random, offsets = np.random.default_rng([seed, 8]), subplot_offsets("diagonal")
    centres = plots[["x", "y"]].to_numpy() + random.normal(0, _POSITION_ERROR, (len(plots), 2))
    centres, stems = (centres[:, None] + list(offsets.values())).reshape(-1, 2), forest.trees[["x", "y"]].to_numpy()
    pairs = KDTree(centres).sparse_distance_matrix(KDTree(stems), SUBPLOT_RADIUS, output_type="ndarray")
    pairs.sort(order=["i", "j"])
    subplot, tree = pairs["i"], pairs["j"]
    bearing = np.arctan2(*(stems[tree] - centres[subplot]).T) % (2 * np.pi)
    trees = _with_crop(forest.trees.iloc[tree].assign(row=subplot * QUADRANTS + (bearing // (np.pi / 2)).astype(int)))
    trees = trees.iloc[random.permutation(len(trees))]  # the order of counting
    places = pd.MultiIndex.from_product([plots["plot"], offsets, range(1, QUADRANTS + 1)], names=PLACES)
    sheet, names = places.to_frame(index=False), iter(COUNTS)
    for counted in (trees, trees[trees["crop"]]):
        for species in SPECIES:
            own = counted["species"].replace("birch", "broadleaf") == species
            sheet[next(names)] = np.bincount(counted["row"][own], minlength=len(sheet))
    for name, counted in {"height_dm": trees, "crop_height_dm": trees[trees["crop"]]}.items():
        sheet[name] = (10 * counted.groupby("row")["height"].first()).round().astype("Int64")
    rows = len(offsets) * QUADRANTS
    seen = _values(trees, trees["row"] // rows, rows * _QUADRANT_AREA).reindex(range(len(plots)), fill_value=0)
    need = random.random(len(plots)) < chance_of_need(seen["Hd"], seen["Nt"], plots["site_index"].to_numpy())
    return sheet.assign(tending=pd.Series(np.where(need, "yes", "no"), sheet.index[::rows]))


def young_stand_truth(forest: Forest) -> pd.DataFrame:
    """Crop trees are chosen as in the field, in squares of a quadrant's area."""
    squares = (forest.trees[["x", "y"]] // _QUADRANT_AREA**0.5).astype(int)
    trees = _with_crop(forest.trees.assign(row=squares["x"] * 2**20 + squares["y"]))
    stands = forest.stands.set_index("stand_id")
    truth = _values(trees, trees["stand_id"], stands["geometry"].map(shapely.area))
    need = chance_of_need(truth["Hd"], truth["Nt"], stands["site_index"]) > 0.5
    return truth.assign(tending=np.where(need, "yes", "no")).reset_index()


def _with_crop(trees: pd.DataFrame) -> pd.DataFrame:
    """In each quadrant the tallest, with conifers first."""
    merit = trees["height"] + 100 * (trees["species"] != "birch")
    rank = merit.groupby(trees["row"].to_numpy()).rank(method="first", ascending=False)
    return trees.assign(crop=rank.to_numpy() <= MOST_CROP_TREES).reset_index(drop=True)


def _values(trees: pd.DataFrame, units: pd.Series, area: float | pd.Series) -> pd.DataFrame:
    every, crop = trees["height"].groupby(units), trees["height"].where(trees["crop"]).groupby(units)
    stems = {"Nt": every.count() * 10_000 / area, "Nd": crop.count() * 10_000 / area}
    return pd.DataFrame({"Hd": crop.mean(), "Ht": every.mean()} | stems)
