"""Opening pages in the system's Chromium, and using them as a reader would."""

import re
from contextlib import contextmanager

import numpy as np


@contextmanager
def opened(browser, path):
    """Fails if the page logs anything or asks for anything but itself."""
    page, faults, address = browser.new_page(viewport={"width": 1100, "height": 900}), [], path.resolve().as_uri()
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("request", lambda asked: asked.url == address or asked.url.startswith("data:") or faults.append(asked.url))
    try:
        page.goto(address)
        yield page
    finally:
        page.context.close()
    assert not faults, faults


def view_of(pane):
    """Left, top, width and height of what it shows."""
    return np.array(pane.locator("svg").get_attribute("viewBox").split(), float)


def scale_of(pane):
    """Metres or pixels across the pane, by its scale bar."""
    number, unit = pane.locator(".scale").inner_text().split()
    share = pane.locator(".scale").bounding_box()["width"] / pane.bounding_box()["width"]
    return float(number) * (1000 if unit == "km" else 1) / share


def column_of(table, number):
    return table.locator(f"tbody tr > :nth-child({number + 1})").all_text_contents()


def check_reports(request, folder):
    """Skips the rest of a test if there are reports and no browser."""
    for path in folder.rglob("report.html"):
        check_report(request.getfixturevalue("browser"), path)


def check_report(browser, path):
    """Every map zooms, with its scale bar, and every table sorts."""
    with opened(browser, path) as page:
        assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
        assert not page.locator("img[alt^='Map']:not(.map > img)").count()
        figures = page.locator("figure.map").all()
        for pane in (figure.locator(".pane").last for figure in figures):
            whole, across = view_of(pane), scale_of(pane)
            pane.get_by_title("Zoom in").dispatch_event("click")
            np.testing.assert_allclose(view_of(pane), np.outer([0.25, 0.5], whole[2:]).ravel())
            np.testing.assert_allclose(scale_of(pane), across / 2, rtol=0.05)
        tables = page.locator("table:has(th button)").all()
        assert tables
        for table in tables:
            rows = sorted(table.locator("tbody tr").all_text_contents())
            table.locator("th button").last.dispatch_event("click")
            cells = column_of(table, table.locator("th button").count() - 1)
            found = [re.match(r"[-+]?[\d.]+", cell.strip().removeprefix("< ").replace(",", "")) for cell in cells]
            numbers = [float(each[0]) for each in found if each]
            assert numbers == sorted(numbers)
            assert sorted(table.locator("tbody tr").all_text_contents()) == rows
