import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import ConvexHull, Delaunay

from landecho.cloud.delaunay import LARGEST_EXTENT, triangulate
from landecho.cloud.locating import locate
from landecho.cloud.tin import OUTSIDE


def tin_of(xy):
    return triangulate(np.column_stack([xy, np.zeros(len(xy))]).astype(np.int32))


def triangles(tin):
    """As whole Python numbers, which cannot overflow."""
    return tin.vertices[tin.corners[tin.corners[:, 2] != OUTSIDE], :2].tolist()


def as_set(corners):
    return {frozenset(map(tuple, triangle)) for triangle in corners}


def turn(a, b, c):
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])


def strictly_in_circle(a, b, c, p):
    lift = [(q[0] - p[0]) ** 2 + (q[1] - p[1]) ** 2 for q in (a, b, c)]
    return lift[0] * turn(p, b, c) + lift[1] * turn(p, c, a) + lift[2] * turn(p, a, b) > 0


def test_random_points_give_scipys_triangles():
    xy = np.random.default_rng(0).integers(0, LARGEST_EXTENT, (5000, 2))
    assert as_set(triangles(tin_of(xy))) == as_set(xy[Delaunay(xy - xy.mean(axis=0)).simplices].tolist())


@given(
    st.lists(st.tuples(*[st.integers(0, 5)] * 2, *[st.integers(0, 1)] * 2), min_size=1, max_size=40),
    st.sampled_from([(1, 0), (LARGEST_EXTENT // 6, 0), (LARGEST_EXTENT // 6, 1)]),
)
def test_grids_repeats_and_near_ties_are_exactly_delaunay_in_any_order(rows, spacing):
    xy = np.array(rows)[:, :2] * spacing[0] + np.array(rows)[:, 2:] * spacing[1]
    found, points = triangles(tin_of(xy)), xy.tolist()
    assert as_set(found) == as_set(triangles(tin_of(xy[::-1])))
    assert all(turn(*triangle) > 0 for triangle in found)
    assert not any(strictly_in_circle(*triangle, point) for triangle in found for point in points)
    if any(turn(points[0], b, c) for b in points for c in points):
        assert {tuple(corner) for triangle in found for corner in triangle} == set(map(tuple, points))
        area = ConvexHull(xy - xy.mean(axis=0), qhull_options="QJ").volume
        assert sum(turn(*triangle) for triangle in found) / 2 == pytest.approx(area, abs=1e-6 * (6 * spacing[0]) ** 2)
    else:
        assert not found


def test_overlapping_parts_of_a_grid_choose_the_same_diagonals():
    grid = np.indices((30, 30)).reshape(2, -1).T * 100
    assert as_set(triangles(tin_of(grid[(grid > 700).all(axis=1)]))) < as_set(triangles(tin_of(grid)))


def test_the_lowest_of_repeated_points_is_kept():
    tin = triangulate(np.array([[0, 0, 9], [9, 0, 5], [0, 9, 5], [0, 0, 2], [0, 0, 4], [9, 0, 7]], np.int32))
    assert sorted(tin.vertices[tin.corners[0]].tolist()) == [[0, 0, 2], [0, 9, 5], [9, 0, 5]]


def test_points_are_located_in_their_triangle_or_outside():
    random = np.random.default_rng(1)
    xy, (x, y) = random.integers(20_000, 80_000, (300, 2)), random.integers(0, 100_000, (2, 2000), np.int32)
    tin = tin_of(xy)
    corners = tin.corners[locate(tin, x, y)]
    inside = corners[:, 2] != OUTSIDE
    assert (inside == (Delaunay(xy).find_simplex(np.column_stack([x, y])) >= 0)).all()
    for (a, b, c), point in zip(tin.vertices[corners[inside]].tolist(), np.column_stack([x, y])[inside], strict=True):
        assert min(turn(a, b, point), turn(b, c, point), turn(c, a, point)) >= 0


def test_points_in_a_crowd_of_triangles_are_located():
    random = np.random.default_rng(2)
    xy = np.vstack([random.integers(0, 2000, (3000, 2)), random.integers(-(10**6), 10**6, (50, 2))])
    tin, (x, y) = tin_of(xy), (xy + random.integers(-9, 9, xy.shape)).astype(np.int32).T.copy()
    corners, places = tin.corners[locate(tin, x, y)], np.column_stack([x, y])
    inside = corners[:, 2] != OUTSIDE
    assert (inside == (Delaunay(xy).find_simplex(places) >= 0)).all()
    to = tin.vertices[corners[inside], :2] - places[inside, None].astype(np.int64)
    assert (to[..., 0] * np.roll(to[..., 1], -1, axis=1) >= to[..., 1] * np.roll(to[..., 0], -1, axis=1)).all()
