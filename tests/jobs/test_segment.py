import json
from dataclasses import asdict, replace

import geopandas
import numpy as np
import pytest
from pictures import read_tif, write_tif
from planted import fields, painted, purity, same_partition
from skimage.measure import label, regionprops

import landecho
from landecho.engine.run import Run
from landecho.features.segment_measures import measure_segments
from landecho.features.segmentation import Segmentation, segment_stack
from landecho.formats.stacking import open_stack
from landecho.geo.windows import Window


def heterogeneity(mask, bands, weights, shape, compactness):
    cells, padded, (rows, columns) = mask.sum(), np.pad(mask, 1), np.nonzero(mask)
    perimeter = np.diff(padded, axis=0).sum() + np.diff(padded, axis=1).sum()
    box = 2 * (np.ptp(rows) + np.ptp(columns) + 2)
    form = compactness * perimeter * np.sqrt(cells) + (1 - compactness) * cells * perimeter / box
    return (1 - shape) * cells * np.dot(weights, bands[:, mask].std(axis=1)) + shape * form


def touching(ids):
    pairs = np.concatenate([np.stack([each[1:].ravel(), each[:-1].ravel()], axis=1) for each in (ids, ids.T)])
    return np.unique(np.sort(pairs[(pairs > 0).all(axis=1) & (pairs[:, 0] != pairs[:, 1])]), axis=0, return_counts=True)


def plain_segments(image, scale, *options):
    valid = np.isfinite(image).all(axis=0)
    bands = (image - image[:, valid].mean(axis=1)[:, None, None]) / image[:, valid].std(axis=1)[:, None, None]
    ids = np.arange(1, valid.size + 1).reshape(valid.shape) * valid
    while True:
        own, best = {k: heterogeneity(ids == k, bands, *options) for k in np.unique(ids[valid])}, {}
        for a, b in touching(ids)[0]:
            cost = heterogeneity((ids == a) | (ids == b), bands, *options) - own[a] - own[b]
            best[a], best[b] = min(best.get(a, (np.inf,)), (cost, b)), min(best.get(b, (np.inf,)), (cost, a))
        pairs = [(a, b) for a, (cost, b) in best.items() if a < b and best[b][1] == a and cost < scale**2]
        if not pairs:
            return ids
        for a, b in pairs:
            ids[ids == b] = a


def scene(shape, count, noise=1.0):
    truth = fields(shape, count)
    colours = np.random.default_rng(1).permutation(np.indices((4, 4, 4)).reshape(3, -1).T) * 6
    return truth, painted(truth, colours, noise)


def in_small_windows(image, workers=2, **options):
    with Run(workers=workers, quiet=True) as run:
        stack = open_stack(image, note=run.note)
        settings = replace(Segmentation.fitted(stack, run, **options), window=32, halo=8)
        segments = segment_stack(stack, settings, run)
        return segments.read(Window.whole(image.shape)), measure_segments(segments, stack, run)


@pytest.mark.parametrize(
    ("scale", "weights", "shape", "compactness"),
    [(1.5, [1, 1, 1], 0.1, 0.5), (3, [2, 0, 0.5], 0.0, 0.5), (1.2, [1, 1, 1], 0.7, 0.1), (2, [1, 3, 1], 0.5, 1.0)],
)
def test_merges_agree_with_a_plain_implementation(scale, weights, shape, compactness):
    _, image = scene((19, 23), 5, noise=3)
    image[1, 4:7, 3:12] = np.nan
    ids = landecho.segment(image, scale=scale, weights=weights, shape=shape, compactness=compactness)["segment"]
    assert 4 < ids.max() < 200
    assert same_partition(ids, plain_segments(image, scale, weights, shape, compactness))


@pytest.mark.parametrize("noise", [0, 0.3, 1.5])
def test_the_default_scale_follows_the_fields_in_few_segments(noise):
    truth, image = scene((150, 170), 20, noise)
    ids = landecho.segment(image)["segment"]
    assert purity(ids, truth) > 0.99
    assert ids.max() < truth.size / 50


@pytest.mark.parametrize("scale", [1, 3, 8, 1000])
def test_segments_across_windows_are_connected_and_cannot_merge_further(scale):
    _, image = scene((100, 130), 12)
    image[:, 30:36, 20:70] = np.nan
    ids, measures = in_small_windows(image, scale=scale)
    assert np.array_equal(ids == 0, np.isnan(image[0]))
    assert label(ids, connectivity=1).max() == ids.max() == len(np.unique(ids)) - 1
    assert np.array_equal(ids, in_small_windows(image, workers=1, scale=scale)[0])
    bands = image / np.nanstd(image, axis=(1, 2), keepdims=True)
    pairs = measures.neighbours[:: max(len(measures.neighbours) // 200, 1)] + 1
    masks = [(np.isin(ids, pair), ids == pair[0], ids == pair[1]) for pair in pairs]
    costs = [np.dot([heterogeneity(mask, bands, [1, 1, 1], 0.1, 0.5) for mask in each], [1, -1, -1]) for each in masks]
    assert np.mean(np.less(costs, scale**2)) < 0.02 if costs else ids.max() == 1


def test_fields_larger_than_a_window_come_out_whole():
    truth, image = scene((140, 150), 6, noise=0.2)
    assert same_partition(in_small_windows(image, scale=6, shape=0)[0], truth)


@pytest.mark.parametrize("scale", [2, 4])
def test_borders_are_no_commoner_on_the_edges_of_windows_or_halos(scale):
    ids, _ = in_small_windows(np.random.default_rng(0).normal(size=(2, 640, 640)), scale=scale)
    borders = ((ids[1:] != ids[:-1]).mean(axis=1) + (ids[:, 1:] != ids[:, :-1]).mean(axis=0))[31:-32]
    by_place = borders.reshape(-1, 32).mean(axis=0)
    assert by_place.max() < 1.3 * by_place.mean()


def test_measures_agree_with_scikit_image():
    _, image = scene((70, 90), 9)
    image[:, :9, 40:] = np.nan
    ids, measures = in_small_windows(image, scale=3)
    for row, region in enumerate(regionprops(ids)):
        mask = ids == region.label
        assert measures.cells[row] == region.area
        assert measures.perimeter[row] == sum(np.diff(np.pad(mask, 1), axis=axis).sum() for axis in (0, 1))
        assert np.allclose(measures.moments[row], np.cov(region.coords.T, bias=True).ravel()[[0, 3, 1]])
        assert np.allclose([measures.mean[row], measures.sd[row]], [image[:, mask].mean(1), image[:, mask].std(1)])
    pairs, lengths = touching(ids)
    assert np.array_equal(measures.neighbours + 1, pairs)
    assert np.array_equal(measures.shared, lengths)


def test_a_mosaic_gives_the_same_ids_and_polygons_carry_the_measures(tmp_path):
    image = scene((60, 560), 14)[1].astype("f4")
    whole = write_tif(tmp_path / "whole.tif", image, names=["red", "green", "blue"])
    halves = [write_tif(tmp_path / f"{k}.tif", image[:, :, k : k + 280], west=500_000 + 10 * k) for k in (0, 280)]
    summary = landecho.segment(halves, output=tmp_path / "ids.tif", memory="50MB")
    landecho.segment(whole, output=tmp_path / "segments.gpkg")
    (ids,), frame = (
        read_tif(tmp_path / "ids.tif"),
        geopandas.read_file(tmp_path / "segments.gpkg").sort_values("segment"),
    )
    assert frame["segment"].tolist() == list(range(1, summary["segments"] + 1))
    assert np.array_equal(frame.area, 100 * np.bincount(ids.ravel())[1:])
    assert np.allclose(frame["green_mean"] * frame["cells"], np.bincount(ids.ravel(), image[1].ravel())[1:])
    assert len(landecho.vectorize(tmp_path / "ids.tif")) == len(frame)


def test_settings_survive_json():
    settings = Segmentation((1.0, 2.0), (3.0, 4.0), (1.0, 0.0), 5.0)
    assert Segmentation.from_json(json.loads(json.dumps(asdict(settings)))) == settings


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": "1,2"}, "gives 2 numbers"),
        ({"weights": "0,0,0"}, "at least one above 0"),
        ({"scale": -1}, "--scale must be"),
        ({"shape": 2}, "--shape must be"),
        ({"nodata": 1}, "no pixel with data"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(landecho.LandechoError, match=message):
        landecho.segment(np.ones((3, 8, 8)), **options)


def test_a_flat_area_takes_in_its_specks_and_stops_at_a_real_border():
    random = np.random.default_rng(0)
    image = np.where(random.random((300, 300)) < 0.1, random.normal(0, 1, (300, 300)), 0)
    image[:, 149] = 0  # by the rule, two specks would rather join each other than a wide, flat area
    image[:, 150:] += 50
    assert same_partition(landecho.segment(image, shape=0, scale=20)["segment"], (image > 25).astype(int))
