import numpy as np
import pandas as pd
import pytest

from landecho.engine.run import Run
from landecho.forest.stands import Pieces, border_pull, stand_estimates
from landecho.forest.tending_options import TendingOptions
from landecho.formats.tables import read_table
from landecho.geo.lattice import TICKS
from landecho.jobs.fitting import Fitting
from landecho.jobs.study import Measured
from landecho.learn.quantity_methods import Method


def fitted(plots, features, method, target="v", **options):
    with Run(quiet=True) as run:
        table = read_table(plots, encoding=None, note=run.note)
        study = Fitting(Method(method), TendingOptions(), target, "stand", **options).study(table, None, run)
        centres, columns = np.outer(plots["stand"], [50 * TICKS, 0]), {name: table.numbers(name) for name in features}
        return study.fit(
            Measured(table, columns, np.ones(len(table), bool), None, centres), None, features
        ).training.model


def estimates(model, cells, areas=256.0, **options):
    features = {name: cells[name].to_numpy() for name in model.features} | {"covered": np.ones(len(cells))}
    stands, areas = cells["stand"].to_numpy(), np.broadcast_to(areas, len(cells))
    pieces = Pieces(stands, areas, features, model.apply(features, np.ones(len(cells), bool)))
    return stand_estimates(np.bincount(stands, areas), pieces, 16, model, {}, **options)


@pytest.mark.parametrize("method", ["auto", "regression"])
def test_intervals_cover_stands_with_known_values(method):
    """Surveys of adjoining stands with 40 cells whose errors are 30 % shared, with four plots in each of 40 others."""
    random, covered = np.random.default_rng(0), []

    def cells(stands, each):
        stand = np.repeat(np.arange(stands), each)
        height = random.uniform(5, 25, stands)[stand] + random.normal(0, 1, len(stand))
        noise = 0.3**0.5 * random.normal(size=stands)[stand] + 0.7**0.5 * random.normal(size=len(stand))
        return pd.DataFrame({"stand": stand, "h": height, "v": 2 * height**1.5 * np.exp(0.2 * noise)})

    for _ in range(8 if method == "regression" else 4):
        model, mapped = fitted(cells(40, 4), ["h"], method), cells(300, 40)
        found = estimates(model, mapped)
        covered.append((found["v"] - mapped.groupby("stand")["v"].mean()).abs() < 1.96 * found["v_se"])
        assert 0.1 < model.errors["v"].correlation < 0.55
    assert 0.9 < np.mean(covered) < 0.98


@pytest.fixture(scope="module")
def exact():
    """Plots on which Hd is h and Nd is 1000 * d0, one of them bare."""
    plots = pd.DataFrame({"stand": range(12), "h": [0, *np.random.default_rng(0).uniform(1, 8, 11)]})
    plots["d0"] = np.linspace(0, 1, 12)
    return plots.assign(Hd=plots["h"], Nd=1000 * plots["d0"])


STAND = pd.DataFrame({"stand": 0, "h": [2.0, 6.0, 0.0], "d0": [0.9, 0.1, 0.0]})


def test_gaps_do_not_lower_a_height_and_stems_can_weight_it(exact):
    by_area = estimates(fitted(exact, ["h", "d0"], "regression", "Hd,Nd"), STAND)
    by_stems = estimates(fitted(exact, ["h", "d0"], "regression", "Hd", weight="Hd=Nd"), STAND)
    assert [by_area["Hd"][0], by_stems["Hd"][0], by_stems["Nd"][0]] == pytest.approx([4, 2.4, 1000 / 3])
    assert by_area["Nd_total"][0] == pytest.approx(1000 * 0.0256)


def test_border_cells_count_by_area_or_little_and_widen_the_error(exact):
    model, areas = fitted(exact, ["h", "d0"], "regression", "Hd"), np.array([256.0, 64])
    by_area, inner = (estimates(model, STAND[:2], areas, borders=borders) for borders in ("area", "inner"))
    assert [by_area["Hd"][0], by_area["Hd_se"][0], inner["Hd"][0]] == pytest.approx([2.8, 0.8, 2], abs=1e-4)


@pytest.mark.parametrize(("border", "pull"), [([6.0, 6, 6, 6], 0.4), ([6.0, 1, 1, 2], 0)])
def test_a_pull_of_the_borders_counts_if_the_stands_share_it(exact, border, pull):
    heights = np.array([2.0] * 4 + border)
    pieces = Pieces(np.tile(range(4), 2), np.repeat([256.0, 64], 4), {}, {"Hd": heights})
    assert border_pull(pieces, fitted(exact, ["h", "d0"], "regression", "Hd"), "Hd") == pytest.approx(pull, abs=1e-4)
