"""The command for single trees, with its own options."""

from landecho.cli.commands import Command
from landecho.cli.options import HEIGHTS, LEARNING, METRICS, READING, RUNNING, Option, option

OPTIONS: dict[str, Option] = {"min_height": option(float, "METRES", "The least height of a tree. Default: 2.")}

OWN_OPTIONS: dict[tuple[str, str], Option] = {
    ("trees", name): {"help": text}
    for name, text in {
        "samples": "Field trees: stem points or crown polygons, or a table with x and y.",
        "label": "The column of classes to learn, such as species.",
        "target": "The columns of quantities to learn, such as diameter or volume.",
        "stands": "Stand polygons, to get the stems and species shares of each.",
        "write_points": "Also write the clouds, with each point's tree in the extra field tree_id.",
        "height_column": "The field trees' heights in metres, if its name is unusual.",
        "group": "Field trees with the same value are one plot, and are held out together.",
        "folds": "Default: 5.",
        "set": "Of forest, variation, surface and lidr. Default: surface with --label or --channels, else none.",
    }.items()
}

COMMANDS = {
    "trees": Command(
        ("clouds",),
        ("output",),
        (
            *("samples", "label", "target", "stands", "write_points", "min_height", "height_column", "x", "y"),
            *(*LEARNING, "channels", "calibrate", *METRICS, *HEIGHTS, *READING, *RUNNING),
        ),
        "From clouds to tree tops and crowns, with species where field trees are given, and a report.",
        "tiles --samples field-trees.csv --label species -o out",
    )
}
