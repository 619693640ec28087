"""The options of forest inventories, and the command for field sheets."""

from landecho.cli.commands import Command
from landecho.cli.options import Option, flag, names, option

OPTIONS: dict[str, Option] = {
    "search": option(str, "NAME", "For subsets: exhaustive, stepwise, or auto (default), exhaustive where feasible."),
    "test_plots": option(str, "FILE", "Independent plots, on which the model is also scored."),
    "covariates": names("COLUMNS", "Columns of the plots and stands that may be predictors, such as site index."),
    "strata": option(str, "COLUMN", "Fit a model for each value of this column of the plots and stands."),
    "cap": names("A=VALUE", "The most that a target can be, as in Nd=2000."),
    "parts": names("A=B,C", "Rescale parts to their total, as in V=V1,V2."),
    "weight": names("A=B", "Average a target over stems instead of area, as in Hd=Nd."),
    "area_weights": option(str, "COLUMN", "With --probability-sample, how much area each row stands for."),
    "borders": option(str, "NAME", "Cells on a stand's border count by their area (default), or little (inner)."),
    "tending": option(str, "COLUMN", "Model the need for tending from these field verdicts, yes or no."),
    "tending_model": option(str, "NAME", "direct (default), from metrics; or indirect, from predicted Nt and Hd."),
    "threshold": option(str, "P|AIM", "The probability that means need, or accuracy or few-missed. Default: 0.5."),
    "uncertain": option(str, "LOW,HIGH", "Give no verdict between these probabilities. Without a value, 0.33,0.66.")
    | {"nargs": "?", "const": True},
    "outgrown": option(float, "METRES", "Taller forest needs no tending. Default: 7."),
    "agreement": option(float, "SHARE", "How much of a stand must agree for advice to tend or leave. Default: 0.8."),
    "visit_above": option(float, "INDEX", "Always advise a visit above this site index."),
    "height_column": option(str, "COLUMN", "The target that is dominant height. Default: Hd."),
    "stems_column": option(str, "COLUMN", "The target that is total stems. Default: Nt."),
    "site_column": option(str, "COLUMN", "The site index of plots and stands. Default: site_index, if there is one."),
    "inset": option(float, "METRES", "How far inside the --stands a plot's cell must lie. Default: 10."),
    "clustered": flag("Put the plots in clusters of 2 x 2 cells."),
    "subplots": option(str, "NAME", "cardinal, to the N, E, S and W; or diagonal, the default with --clustered."),
    "blank": flag("Write an empty sheet, with rows for the --plots if they are given."),
    "quadrant_area": option(float, "M2", "Default: 10."),
    "missing": option(str, "NAME", "Quadrants without a row were empty, or skipped. Default: they are an error."),
}

OWN_OPTIONS: dict[tuple[str, str], Option] = {
    ("sample", "stands"): {"help": "Stand polygons. Plots are put well inside them."},
    ("sample", "band"): {"action": "store", "help": "The height to stratify plots by. Default: Hd, h90 or the like."},
    ("sample", "use"): {"help": "The bands to spread plots over. Default: hmean, h90, hcv, d0 and d5, or else all."},
    ("tally", "plots"): {"help": "The plots' positions and other columns, to join by the plots' names."},
}

COMMANDS = {
    "tally": Command(
        ("sheet",),
        ("output",),
        ("plots", "blank", "quadrant_area", "missing", "encoding", "overwrite", "quiet", "json"),
        "Plot values from a field sheet of quadrant counts and sample heights.",
        "sheet.xlsx --plots positions.gpkg -o plots.gpkg",
    ),
}
