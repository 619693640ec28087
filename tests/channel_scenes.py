"""A made-up cloud with three channels, in each of the ways that deliveries mark them."""

import numpy as np
from scenes import scene, write

NAMES = ("swir", "nir", "green")
BY_PATH = "swir=*C1*,nir=*C2*,green=*C3*"
BY_FIELD = "user_data:swir=1,nir=2,green=3"


def three_channels(*edges, **options):
    """The channel is in `user_data`. The third is sparse and dark."""
    points = scene(*edges or (-30, -25, 35, 20), **{"density": 6} | options)
    channel = np.random.default_rng(1).choice([1, 2, 3], len(points), p=[0.4, 0.5, 0.1])
    return points.assign(user_data=channel, intensity=points["intensity"] // channel**2)


def write_by_channel(folder, points, name="strip_c{}.laz"):
    for channel, own in points.groupby("user_data"):
        write(folder / name.format(channel), own.drop(columns="user_data"))
    return folder
