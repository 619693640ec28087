import numpy as np
import pandas as pd

from landecho.engine.run import Run
from landecho.forest.stands import residual_correlation, stand_estimates
from landecho.formats.tables import read_table
from landecho.geo.lattice import TICKS
from landecho.geo.overlap import Overlaps
from landecho.geo.rows import Rows
from landecho.jobs.fitting import Fitting
from landecho.learn.regression import Regression


def test_standard_errors_match_the_errors_of_stands_with_known_values():
    """Stands of 40 cells whose errors are 30 % shared, with four plots in each of 50 others."""
    random = np.random.default_rng(0)

    def cells(stands, each):
        stand = np.repeat(np.arange(stands), each)
        height = random.uniform(5, 25, stands)[stand] + random.normal(0, 1, len(stand))
        noise = 0.3**0.5 * random.normal(size=stands)[stand] + 0.7**0.5 * random.normal(size=len(stand))
        return pd.DataFrame({"stand": stand, "h": height, "v": 2 * height**1.5 * np.exp(0.2 * noise)})

    plots, mapped = cells(50, 4), cells(1000, 40)
    with Run(quiet=True) as run:
        fitting = Fitting(("v",), "stand", ("h",), (), Regression(transform="log-both"), 0)
        training = fitting.on_table(read_table(plots, encoding=None, note=run.note), run)
    correlation = residual_correlation(training.targets["v"], np.outer(plots["stand"], [1000 * TICKS, 0]))
    ids = np.arange(len(mapped))
    features = Rows(ids, {"h": mapped["h"].to_numpy(), "covered": np.ones(len(ids))})
    predictions = training.model.apply(features.columns, np.ones(len(ids), bool))
    shared = Overlaps(mapped["stand"].to_numpy(), ids, np.full(len(ids), 256.0))
    found = stand_estimates(np.full(1000, 40 * 256.0), shared, 16, features, predictions, training, {"v": correlation})
    standardised = (found["v"] - mapped.groupby("stand")["v"].mean()) / found["v_se"]
    assert 0.15 < correlation < 0.5
    assert 0.75 < np.sqrt((standardised**2).mean()) < 1.25
