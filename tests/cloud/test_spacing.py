import numpy as np
import pytest
from scipy.spatial import ConvexHull, Voronoi

from landecho.cloud.delaunay import triangulate
from landecho.cloud.lines import Lines, moments_of
from landecho.cloud.spacing import pattern_of, voronoi_areas
from landecho.geo.lattice import TICKS


def test_voronoi_areas_are_those_of_scipy():
    xy = np.random.default_rng(0).integers(100 * TICKS, 130 * TICKS, (1500, 2)).astype(np.int32)
    tin = triangulate(np.column_stack([xy, np.zeros(len(xy), np.int32)]))
    areas, diagram = voronoi_areas(tin), Voronoi(tin.vertices[:, :2] / TICKS)
    regions = [diagram.regions[number] for number in diagram.point_region]
    expected = np.array([np.nan if -1 in each else ConvexHull(diagram.vertices[each]).volume for each in regions])
    closed = ~np.isnan(areas)
    assert closed.mean() > 0.9
    np.testing.assert_allclose(areas[closed] / TICKS**2, expected[closed], rtol=1e-7)


@pytest.mark.parametrize("bearing", [0, 35, 90, 200])
def test_spacing_follows_the_direction_of_flight(bearing):
    across, along = (axis.ravel() for axis in np.meshgrid(np.arange(-30, 30, 0.4), np.arange(-30, 30, 1.2)))
    sine, cosine = np.sin(np.radians(bearing)), np.cos(np.radians(bearing))
    x, y = (
        ((128 + each) * TICKS).astype(np.int32)
        for each in (along * sine + across * cosine, along * cosine - across * sine)
    )
    measures = pattern_of(x, y, along / 60)[0].measures()
    expected = {"nominal_density": 1 / 0.48, "spacing": 0.48**0.5, "spacing_along": 1.2, "spacing_across": 0.4}
    assert {name: measures[name] for name in expected} == pytest.approx(expected, rel=0.005)


def test_a_line_ends_at_a_new_source_id_or_a_long_pause():
    points = {"point_source_id": np.array([8, 7, 8, 8, 8]), "gps_time": np.array([100.5, 101, 115, 400, 130])}
    lines = Lines.among(moments := moments_of(points, 1))
    assert [lines.names[number] for number in lines.of(moments)] == ["8_1", "7", "8_1", "8_2", "8_1"]
