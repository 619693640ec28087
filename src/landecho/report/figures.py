"""Drawing figures for a page that stands alone."""

import base64
import io
from collections.abc import Callable

import matplotlib
from matplotlib.figure import Figure

# From the Okabe-Ito palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#666666"

_STYLE = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "text.parse_math": False,  # a dollar sign in a column's name stays one
    "text.usetex": False,
}


def image_uri(draw: Callable[[Figure], None], width: float, height: float) -> str:
    return png_uri(png(draw, width, height))


def png_uri(content: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(content).decode()}"


def png(draw: Callable[[Figure], None], width: float, height: float) -> bytes:
    """Draw on a figure of this size in inches."""
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure((width, height), dpi=130, layout="constrained")
        draw(figure)
        figure.savefig(
            stream := io.BytesIO(), format="png", metadata={"Software": None}, pil_kwargs={"compress_level": 3}
        )
    return stream.getvalue()
