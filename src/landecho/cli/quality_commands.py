"""The commands that check and correct a survey, with their own options."""

from landecho.cli.commands import Command
from landecho.cli.options import CRS, RUNNING, ZONES, Option, names, option

OPTIONS: dict[str, Option] = {
    "plan": option(str, "FILE", "A table with line, height, and either density or pulse_rate, speed and fov."),
    "height": names("METRES", "Interpolate return rates to these flying heights."),
    "min_rate": option(float, "SHARE", "A channel fails where its return rate is below this. Default: 0.8."),
    "trajectory": option(str, "FILE", "A table with time, x, y and z. Default: rebuilt from multiple returns.")
    | {"action": "append"},
    "exponent": option(float, "NUMBER", "Of the range. Default: estimated from overlaps, or else 2."),
    "reference_range": option(float, "METRES", "The range at which intensity is unchanged. Default: the mean."),
}

OWN_OPTIONS: dict[tuple[str, str], Option] = {
    ("density", "label"): {"help": "The zones' column of surfaces. Default: each zone by itself."},
    ("density", "cell"): {"help": "Cell size of the maps. Default: 4."},
    ("calibrate", "reference"): {"help": "Surfaces with a column reflectance, or reflectance_NAME for each channel."},
}

_READING = ("channels", *CRS, "encoding", *RUNNING)

COMMANDS = {
    "density": Command(
        ("clouds",),
        ("output",),
        ("zones", "label", *ZONES, "plan", "height", "min_rate", "cell", "drop_overlap", "denoise", *_READING),
        "Pulse density, spacing, voids and return rates, with a report.",
        "tiles --zones samples.gpkg --label cover --plan plan.csv -o density",
    ),
    "calibrate": Command(
        ("clouds",),
        ("output",),
        ("trajectory", "exponent", "reference_range", "reference", *ZONES, *_READING),
        "Write clouds with intensity corrected for range and flight line, and a report.",
        "tiles --trajectory trajectory.csv -o calibrated",
    ),
}
