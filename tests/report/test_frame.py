"""Maps and tables in a browser. tests/test_docs.py opens each kind of report there."""

import io
from functools import partial

import numpy as np
import PIL.Image
import pytest
import shapely
from browsing import column_of, opened, scale_of, view_of
from jinja2 import ChoiceLoader, DictLoader, PackageLoader
from pictures import write_tif

import landecho
from landecho.formats.colours import class_colours
from landecho.geo.grid import Grid
from landecho.geo.lattice import TICKS
from landecho.report import page as pages
from landecho.report.map_figures import Outlines, draw_map
from landecho.report.panes import as_map, zoomable_figure

HOSTILE = "</script><img src=x onerror=alert(1)>"


@pytest.fixture
def page_of(tmp_path, monkeypatch):
    def written(body, **content):
        own = DictLoader({"a.html": f'{{% extends "base.html" %}}{{% block body %}}{body}{{% endblock %}}'})
        monkeypatch.setattr(pages, "PackageLoader", lambda name: ChoiceLoader([own, PackageLoader(name)]))
        (path := tmp_path / "a.html").write_text(pages.render("a.html", summary={"notes": []}, settings={}, **content))
        return path

    return written


def colours_at(pane, *shares):
    """Places are shares of the pane, across and down."""
    picture = PIL.Image.open(io.BytesIO(pane.screenshot())).convert("RGB")
    return [picture.getpixel((int(x * picture.width), int(y * picture.height))) for x, y in shares]


def test_a_class_map_shows_its_pixels_in_place_and_follows_the_mouse(browser, tmp_path):
    codes = np.kron([[1, 2], [3, 4]], np.ones((20, 30))).astype("u1")
    samples = write_tif(tmp_path / "samples.tif", codes * (np.indices(codes.shape) % 5 == 0).all(axis=0))
    image = write_tif(tmp_path / "a.tif", codes + np.random.default_rng(0).normal(0, 0.01, codes.shape))
    landecho.landcover(image, samples=samples, method="distance", output=tmp_path / "out")
    colours = list(class_colours({code: str(code) for code in (1, 2, 3, 4)}).values())
    corners = [(0.3, 0.3), (0.7, 0.3), (0.3, 0.7), (0.7, 0.7)]
    with opened(browser, tmp_path / "out/report.html") as page:
        pane = page.locator(".pane").first
        assert colours_at(pane, *corners) == colours
        assert scale_of(pane) == pytest.approx(600, rel=0.01)
        whole, box = view_of(pane), pane.bounding_box()
        spot = np.array([box["x"] + 0.9 * box["width"], box["y"] + 0.2 * box["height"]])
        page.mouse.dblclick(*spot)
        np.testing.assert_allclose(view_of(pane) / np.tile(whole[2:], 2), [0.45, 0.1, 0.5, 0.5], atol=0.005)
        assert colours_at(pane, *corners) == [colours[1]] * 4
        page.mouse.down()
        page.mouse.move(*(spot - [0, 0.6 * box["height"]]))
        page.mouse.up()
        assert colours_at(pane, *corners) == [colours[3]] * 4
        pane.get_by_title("Show all").click()
        assert np.array_equal(view_of(pane), whole)


def test_marks_lie_where_they_were_drawn_and_twin_maps_move_together(browser, page_of):
    def draw(figure):
        for axes in figure.subplots(1, 2):
            axes.imshow([[0, 0], [1, 0]], "gray_r", origin="lower", extent=(100, 200, 0, 100))
            axes.scatter([175, 125], [75, 25], 200, ["#ff0000", "#0000ff"])
            axes.plot([160, 190, np.nan, 160, 190], [20, 20, np.nan, 40, 40], color="#00ff00", linewidth=6)
            axes.text(150, 95, HOSTILE)
            as_map(axes, 20)

    with opened(browser, page_of('{{ frame.map(figure, "Map") }}', figure=zoomable_figure(draw, 8, 4))) as page:
        first, second = page.locator(".pane").all()
        places = (0.25, 0.25), (0.75, 0.25), (0.25, 0.75), (0.75, 0.8), (0.75, 0.6), (0.75, 0.7)
        green = (0, 255, 0)
        assert colours_at(second, *places) == [(0, 0, 0), (255, 0, 0), (0, 0, 255), green, green, (255, 255, 255)]
        assert first.locator("text").text_content() == HOSTILE
        first.get_by_title("Zoom in").click()
        assert scale_of(second) == pytest.approx(1000, rel=0.01)


def test_fifty_thousand_stands_make_a_light_page_that_sorts_them_all(browser, page_of):
    columns, rows = np.indices((250, 200)).reshape(2, -1)
    stands = shapely.box(*(100 * TICKS * each for each in (columns, rows, columns + 1, rows + 1)))
    volumes, names = np.random.default_rng(0).permutation(50_000) - 9, [HOSTILE, *(f"S{k}" for k in range(1, 50_000))]
    cells = Grid.ids(columns, rows), volumes, 0 * volumes, [np.arange(50_000)], Grid(100)
    figure = zoomable_figure(partial(draw_map, "volume", *cells, 1, Outlines(stands), names), 9, 6)
    table = [("Stand", names), ("Volume", ["\u2013" if each == 49_990 else f"{each:,}" for each in volumes])]
    body = '{{ frame.listing(table, doubtful) }}{% for _ in range(3) %}{{ frame.map(figure, "Map") }}{% endfor %}'
    path = page_of(body, figure=figure, table=table, doubtful=volumes < 0)
    assert path.stat().st_size < 4e6
    with opened(browser, path) as page:
        assert page.locator("*").count() < 500
        listing = page.locator("table.matrix")
        assert column_of(listing, 0)[:2] == [HOSTILE, "S1"]
        page.get_by_role("button", name="Volume").click()
        assert column_of(listing, 1) == [str(each) for each in range(-9, 91)]
        assert listing.locator(".doubtful").count() == 9
        page.get_by_role("button", name="Volume").click()
        page.get_by_role("button", name="Next").click()
        assert column_of(listing, 1)[0] == "49,889"
        page.get_by_role("button", name="Stand").click()
        page.get_by_role("searchbox").fill("s4999")
        assert column_of(listing, 0) == ["S4999", *(f"S4999{k}" for k in range(10))]


def test_a_page_that_asks_for_something_is_caught(browser, page_of):
    with pytest.raises(AssertionError, match=r"missing\.png"), opened(browser, page_of('<img src="missing.png">')):
        pass
