"""Maps that can be zoomed.

Draw a figure as usual, call `as_map` on the axes that are maps, and give it to `zoomable_figure`. What is on those axes
becomes layers of an SVG, and the rest, such as the legend, stays a picture that does not move.
"""

import io
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import PIL.Image
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import Collection, PathCollection
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, Transform

from landecho.report.figures import image_uri, png_uri
from landecho.report.map_layers import SIZE, Layer, Pane, digest, dots_layer, path_layer

_PIXELS_PER_POINT = 1.4
_MAPS: WeakKeyDictionary[Axes, float | None] = WeakKeyDictionary()


class Zoomable(NamedTuple):
    surround: str
    panes: list[Pane]


def as_map(axes: Axes, metres: float | None = 1) -> None:
    """`metres` is the length of a unit of x, or None in a picture that has only pixels. Markers are dots or squares."""
    _MAPS[axes] = metres
    axes.set_axis_off()


def zoomable_figure(draw: Callable[[Figure], None], width: float, height: float) -> Zoomable:
    contents: dict[Axes, list[Artist]] = {}

    def surround(figure: Figure) -> None:
        draw(figure)
        for axes in filter(_MAPS.__contains__, figure.axes):
            drawn = [*axes.images, *axes.collections, *axes.patches, *axes.lines, *axes.texts]
            contents[axes] = sorted(drawn, key=Artist.get_zorder)
            for artist in drawn:
                artist.set_visible(False)

    return Zoomable(image_uri(surround, width, height), [_pane(*each) for each in contents.items()])


def _pane(axes: Axes, artists: list[Artist]) -> Pane:
    box, place, metres = axes.bbox, axes.get_position(), _MAPS[axes]
    scale = SIZE / box.width
    onto = Affine2D().translate(-box.x0, -box.y1).scale(scale, -scale)
    return Pane(
        tuple(round(100 * share, 3) for share in (place.x0, 1 - place.y1, place.width, place.height)),
        (SIZE, round(scale * box.height)),
        float(np.ptp(axes.get_xlim())) * (metres or 1),
        "m" if metres else "pixels",
        digest(str(axes.viewLim.bounds)),
        [layer for artist in artists for layer in _layers(artist, onto)],
    )


def _layers(artist: Artist, onto: Transform) -> Iterator[Layer]:
    placed = artist.get_transform() + onto
    if isinstance(artist, AxesImage):
        yield _image(artist, placed)
    elif isinstance(artist, Text):
        x, y = placed.transform(artist.get_position()).round()
        yield {"kind": "label", "x": x, "y": y, "text": artist.get_text()}
    elif isinstance(artist, PathCollection):
        places = (artist.get_offset_transform() + onto).transform(artist.get_offsets())
        is_square, size = len(artist.get_paths()[0]) == 5, artist.get_sizes()[0] ** 0.5
        for colour, members in _by_colour(artist, len(places)):
            yield _dots(places[members], colour, size, is_square)
    elif isinstance(artist, Collection):
        paths, edge = artist.get_paths(), next(iter(artist.get_edgecolor()), "none")
        for colour, members in _by_colour(artist, len(paths)):
            shape = Path.make_compound_path(*(paths[k] for k in members))
            yield _path(_outline(shape, placed), colour, edge, np.max(artist.get_linewidth()))
    elif isinstance(artist, Patch):
        outline = _outline(artist.get_path(), placed)
        yield _path(outline, artist.get_facecolor(), artist.get_edgecolor(), artist.get_linewidth())
    elif isinstance(artist, Line2D):
        if artist.get_linestyle() != "None":
            yield _path(_outline(artist.get_path(), placed), "none", artist.get_color(), artist.get_linewidth())
        if (marker := artist.get_marker()) != "None":
            size = artist.get_markersize() / (2 if marker == "." else 1)
            yield _dots(placed.transform(artist.get_path().vertices), artist.get_color(), size, marker == "s")


def _image(artist: Any, placed: Transform) -> Layer:
    """With its own pixels, whatever its size on the page."""
    left, right, bottom, top = artist.get_extent()
    first, last = placed.transform([(left, top), (right, bottom)][:: 1 if artist.origin == "upper" else -1])
    colours = artist.to_rgba(artist.get_array(), bytes=True)[:: 1 if first[1] < last[1] else -1]
    picture = PIL.Image.fromarray(colours := np.ascontiguousarray(colours))
    if found := picture.getcolors(256):  # a palette makes the file several times smaller
        palette = np.sort(np.array([colour for _, colour in found], np.uint8).view(np.uint32).ravel())
        picture = PIL.Image.fromarray(palette.searchsorted(colours.view(np.uint32)[..., 0]).astype(np.uint8))
        picture.putpalette(palette.tobytes(), "RGBA")
    picture.save(stream := io.BytesIO(), "png", compress_level=3)
    box = [*np.minimum(first, last).round().tolist(), *np.abs(last - first).round().tolist()]
    uri = png_uri(stream.getvalue())
    return {"kind": "image", "id": digest(uri), "uri": uri, "box": box, "opacity": artist.get_alpha() or 1}


def _by_colour(collection: Any, count: int) -> Iterator[tuple[Any, np.ndarray]]:
    collection.update_scalarmappable()
    if len(fills := collection.get_facecolor()) < 2:
        yield next(iter(fills), "none"), np.arange(count)
    elif isinstance(collection, PathCollection):
        colours, owners = np.unique(fills, axis=0, return_inverse=True)
        yield from ((colour, np.flatnonzero(owners == k)) for k, colour in enumerate(colours))
    else:  # shapes may cover each other, so they keep their order
        yield from zip(fills, np.arange(count)[:, None], strict=True)


def _dots(places: np.ndarray, colour: Any, size: float, is_square: bool) -> Layer:
    return dots_layer(places, to_hex(colour, keep_alpha=True), float(size) * _PIXELS_PER_POINT, is_square=is_square)


def _outline(path: Path, placed: Transform) -> str:
    """Straight lines, which break at NaN."""
    places = placed.transform(path.vertices)
    known = np.isfinite(places).all(axis=1)
    starts = ~np.roll(known, 1) | (np.arange(len(known)) == 0) | (np.asarray(path.codes) == Path.MOVETO)
    steps = np.diff(places[known].round().astype(int), axis=0, prepend=0)
    text = "".join(np.where(starts[known], "m%d %d", " %d %d").tolist()) % tuple(steps.ravel().tolist())
    return text.replace(" -", "-")


def _path(outline: str, fill: Any, stroke: Any, points: float) -> Layer:
    fill, stroke = (to_hex(colour, keep_alpha=True) for colour in (fill, stroke))
    return path_layer(outline, fill, stroke, float(points) * _PIXELS_PER_POINT)
