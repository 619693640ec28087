"""What the made-up land is covered with, and how it looks to each laser.

The values are invented, within what such materials usually reflect. At any one wavelength several of them are alike.
"""

from typing import NamedTuple

WAVELENGTHS = (1550, 1064, 532)  # nanometres


class Surface(NamedTuple):
    cover: str
    reflectance: tuple[float, float, float]  # at each of `WAVELENGTHS`
    relief: float = 0.0  # metres: the mean height of stalks or clods


SUBCLASSES = {
    "lawn": Surface("grass", (0.29, 0.52, 0.11), 0.02),
    "wild grass": Surface("grass", (0.27, 0.44, 0.09), 0.05),
    "worn grass": Surface("grass", (0.35, 0.42, 0.13), 0.02),
    "sand": Surface("bare land", (0.45, 0.39, 0.20), 0.015),
    "soil": Surface("bare land", (0.30, 0.27, 0.09), 0.03),
    "light gravel": Surface("gravel", (0.33, 0.32, 0.25), 0.015),
    "dark gravel": Surface("gravel", (0.22, 0.20, 0.16), 0.015),
    "new asphalt": Surface("asphalt", (0.12, 0.09, 0.07), 0.005),
    "worn asphalt": Surface("asphalt", (0.23, 0.17, 0.12), 0.01),
    "tile roof": Surface("roof", (0.42, 0.36, 0.09)),
    "metal roof": Surface("roof", (0.32, 0.27, 0.22)),
    "felt roof": Surface("roof", (0.12, 0.10, 0.07)),
    "cereal": Surface("field", (0.22, 0.50, 0.07), 0.05),
    "stubble": Surface("field", (0.37, 0.46, 0.19), 0.03),
    "spruce": Surface("forest", (0.13, 0.32, 0.06)),
    "pine": Surface("forest", (0.19, 0.38, 0.07)),
    "birch": Surface("forest", (0.27, 0.52, 0.10)),
    "clear water": Surface("water", (0.02, 0.03, 0.07)),
    "turbid water": Surface("water", (0.02, 0.06, 0.11)),
}
FOREST_FLOOR = (0.28, 0.45, 0.09)


def subclasses_of(*covers: str) -> list[str]:
    return [name for name, surface in SUBCLASSES.items() if surface.cover in covers]
