"""What `info` found, as text."""

from typing import Any

from landecho.cli.summary import score_lines
from landecho.errors import counted, listing

_CLASSES = {
    "0": "never classified",
    "1": "unclassified",
    "2": "ground",
    "3": "low vegetation",
    "4": "medium vegetation",
    "5": "high vegetation",
    "6": "building",
    "7": "low noise",
    "9": "water",
    "17": "bridge",
    "18": "high noise",
}
_UNITS = {1.0: "metres", 0.3048: "feet", 0.3048006: "US survey feet"}


def description_lines(summary: dict[str, Any]) -> list[str]:
    lines = _aligned(_cloud_facts(summary)) if "points" in summary else []
    lines += _origin(summary)
    for raster in summary.get("rasters", []):
        facts = {
            "Size": "{} x {} cells of {:g} x {:g}".format(*raster["shape"], *raster["resolution"]),
            "Bands": f"{', '.join(raster['bands'])} ({raster['type']}, nodata {raster['nodata']})",
            "CRS": raster["crs"] or "none",
            "Extent": "x {0:.10g} to {2:.10g}, y {1:.10g} to {3:.10g}".format(*raster["bounds"]),
        }
        lines += ["", raster["path"], *_aligned(facts | ({"Plane": str(raster["plane"])} if raster["plane"] else {}))]
        lines += _origin(raster)
    for model in summary.get("models", []):
        recipe = {name: value for name, value in (model["recipe"] or {}).items() if value}
        made = f"Bands: {', '.join(model['bands'])}" if model["bands"] else "Trained on a table"
        needs = f"Features: {listing(model['features'], 30)}"
        lines += [
            "",
            model["path"],
            *_scores(model),
            needs,
            f"Recipe: {recipe}" if recipe else made,
            *_origin(model),
        ]
    for output in summary.get("outputs", []):
        lines += ["", output["path"], *_origin(output)]
    lines += ["", "Problems:" if summary["problems"] else "No problems found."]
    return lines[not lines[0] :] + [f"  - {problem}" for problem in summary["problems"]]


def _scores(model: dict[str, Any]) -> list[str]:
    """They are only shown, so nothing has checked them."""
    try:
        return [str(line) for line in score_lines(model)]
    except LookupError, TypeError, ValueError, AttributeError:
        return ["Its scores are damaged, and cannot be shown."]


def _origin(described: dict[str, Any]) -> list[str]:
    if not (record := described.get("provenance")):
        return []
    made = f"Made by Landecho {record['landecho']}"
    if "command" in record:
        made += f", `{record['command']}`, from {counted(record.get('input_count', 0), 'file')}"
    holes = listing(hole["name"] for hole in record.get("holes", []))
    return [
        f"{made}. --json shows the record.",
        *[f"It has holes where damaged files were skipped: {holes}."] * bool(holes),
    ]


def _cloud_facts(summary: dict[str, Any]) -> dict[str, str]:
    facts = {"Files": f"{summary['files']:,}", "Points": f"{summary['points']:,}"}
    if not summary["points"]:
        return facts

    def shares(counts: dict[str, int], names: dict[str, str]) -> str:
        return "\n".join(
            f"{code:>3} {names.get(code, ''):<18}{count:>14,} {count / summary['points']:6.1%}"
            for code, count in counts.items()
        )

    facts["Files"] += f" ({', '.join(summary['formats'])})"
    facts["CRS"] = ", ".join(dict.fromkeys(filter(None, [summary["crs"], summary["crs_name"]]))) or "none"
    if summary["unit"]:
        map_unit, z_unit = (_UNITS.get(round(summary[key], 7), f"{summary[key]:g} m") for key in ("unit", "z_unit"))
        facts["Units"] = map_unit if map_unit == z_unit else f"{map_unit}; Z in {z_unit}"
    facts["Extent"] = "x {0:.11g} to {3:.11g}\ny {1:.11g} to {4:.11g}\nz {2:.11g} to {5:.11g}".format(
        *summary["bounds"]
    )
    if summary["density"]:
        facts["Density"] = (
            f"{summary['density']:.4g} points/m2, of them {summary['first_return_density']:.4g} first returns, "
            f"on {summary['area_ha']:.4g} ha"
        )
    facts |= {"Classes": shares(summary["classes"], _CLASSES), "Returns": shares(summary["returns"], {})}
    if summary["channels"]:
        facts["Channels"] = "\n".join(f"{name:<22}{count:>14,}" for name, count in summary["channels"].items())
    elif summary["suggested_channels"]:
        facts["Channels"] = f'There seem to be several. Try --channels "{summary["suggested_channels"]}"'
    facts |= {"Withheld": f"{summary['withheld']:,}"} if summary["withheld"] else {}
    return facts | ({"Extra": ", ".join(summary["extra_attributes"])} if summary["extra_attributes"] else {})


def _aligned(facts: dict[str, str]) -> list[str]:
    return [
        f"{name * (row == 0):<10}{line}" for name, text in facts.items() for row, line in enumerate(text.split("\n"))
    ]
