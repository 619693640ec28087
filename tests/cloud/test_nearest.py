import numpy as np
import pytest

from landecho.cloud.nearest import nearest_z


@pytest.mark.parametrize("count", [1, 15, 16, 700])
def test_the_nearest_point_within_reach_is_the_lowest_of_equals(count):
    random = np.random.default_rng(count)
    points, (x, y) = random.integers(0, 40, (count, 3), np.int32), random.integers(-15, 55, (2, 500), np.int32)
    squared = (points[:, :1] - x) ** 2 + (points[:, 1:2] - y) ** 2
    lowest = np.where(squared == squared.min(axis=0), points[:, 2:], 99).min(axis=0)
    np.testing.assert_array_equal(nearest_z(points, x, y, 10), np.where(squared.min(axis=0) <= 100, lowest, np.nan))
