"""The options of forest inventories, and the command for field sheets."""

from landecho.cli.commands import Command
from landecho.cli.options import Option, _flag, _names, _option

FOREST_ARGUMENTS: dict[str, Option] = {
    "sheet": _option(str, "FIELD_SHEET", "CSV or Excel, with a row for each quadrant. Not with --blank.")
    | {"nargs": "?"},
}

FOREST_OPTIONS: dict[str, Option] = {
    "search": _option(str, "NAME", "For subsets: exhaustive, stepwise, or auto (default), exhaustive where feasible."),
    "test_plots": _option(str, "FILE", "Independent plots, on which the model is also scored."),
    "covariates": _names("COLUMNS", "Columns of the plots and stands that may be predictors, such as site index."),
    "strata": _option(str, "COLUMN", "Fit a model for each value of this column of the plots and stands."),
    "cap": _names("A=VALUE", "The most that a target can be, as in Nd=2000."),
    "parts": _names("A=B,C", "Rescale parts to their total, as in V=V1,V2."),
    "weight": _names("A=B", "Average a target over stems instead of area, as in Hd=Nd."),
    "area_weights": _option(str, "COLUMN", "With --probability-sample, how much area each row stands for."),
    "borders": _option(str, "NAME", "Cells on a stand's border count by their area (default), or little (inner)."),
    "tending": _option(str, "COLUMN", "Model the need for tending from these field verdicts, yes or no."),
    "tending_model": _option(str, "NAME", "direct (default), from metrics; or indirect, from predicted Nt and Hd."),
    "threshold": _option(str, "P|AIM", "The probability that means need, or accuracy or few-missed. Default: 0.5."),
    "uncertain": _option(str, "LOW,HIGH", "Give no verdict between these probabilities. Without a value, 0.33,0.66.")
    | {"nargs": "?", "const": True},
    "outgrown": _option(float, "METRES", "Taller forest needs no tending. Default: 7."),
    "agreement": _option(float, "SHARE", "How much of a stand must agree for advice to tend or leave. Default: 0.8."),
    "visit_above": _option(float, "INDEX", "Always advise a visit above this site index."),
    "height_column": _option(str, "COLUMN", "The target that is dominant height. Default: Hd."),
    "stems_column": _option(str, "COLUMN", "The target that is total stems. Default: Nt."),
    "site_column": _option(str, "COLUMN", "The site index of plots and stands. Default: site_index, if there is one."),
    "border": _option(float, "METRES", "How far inside the --stands a plot's cell must lie. Default: 10."),
    "clustered": _flag("Put the plots in clusters of 2 x 2 cells."),
    "subplots": _option(str, "NAME", "cardinal, to the N, E, S and W; or diagonal, the default with --clustered."),
    "blank": _flag("Write an empty sheet, with rows for the --plots if they are given."),
    "quadrant_area": _option(float, "M2", "Default: 10."),
    "missing": _option(str, "NAME", "Quadrants without a row were empty, or skipped. Default: they are an error."),
}

FOREST_OWN_OPTIONS: dict[tuple[str, str], Option] = {
    ("sample", "stands"): {"help": "Stand polygons. Plots are put well inside them."},
    ("sample", "band"): {"action": "store", "help": "The height to stratify plots by. Default: Hd, h90 or the like."},
    ("sample", "use"): {"help": "The bands to spread plots over. Default: hmean, h90, hcv, d0 and d5, or else all."},
    ("tally", "plots"): {"help": "The plots' positions and other columns, to join by the plots' names."},
}

FOREST_COMMANDS = {
    "tally": Command(
        ("sheet",),
        ("output",),
        ("plots", "blank", "quadrant_area", "missing", "encoding", "overwrite", "quiet", "json"),
        "Plot values from a field sheet of quadrant counts and sample heights.",
        "sheet.xlsx --plots positions.gpkg -o plots.gpkg",
    ),
}
