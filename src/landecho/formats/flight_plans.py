"""Reading a flight plan: how high each line was flown, and how many pulses it was to lay on a square metre."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from landecho.errors import LandechoError, listing
from landecho.formats.headings import LENGTH_UNITS, Heading, find_heading, missing_columns
from landecho.formats.labels import clean_label
from landecho.formats.survey import Note
from landecho.formats.table import Table

_KNOT = 1852 / 3600
_COLUMNS: dict[str, tuple[tuple[str, ...], dict[str, float]]] = {
    "line": (("line", "flightline", "lineid", "strip", "pointsourceid", "sourceid"), {}),
    "channel": (("channel",), {}),
    "height": (("height", "flyingheight", "flightheight", "altitude", "agl", "heightagl"), LENGTH_UNITS),
    "density": (
        ("density", "planneddensity", "planned", "pulsedensity", "plannedpulses"),
        dict.fromkeys(("m2", "perm2", "pulsesm2", "pointsm2", "ptsm2"), 1.0),
    ),
    "pulse_rate": (("pulserate", "prf", "pulsefrequency"), {"hz": 1.0, "khz": 1e3, "mhz": 1e6}),
    "speed": (("speed", "groundspeed"), {"ms": 1.0, "kmh": 1 / 3.6, "kn": _KNOT, "kt": _KNOT, "knots": _KNOT}),
    "fov": (("fov", "fieldofview"), {"deg": 1.0, "degrees": 1.0}),
}
_LEAST_HERTZ = 5000  # no scanner is slower, and none has as many kilohertz
_FASTEST = 130  # metres per second


@dataclass(frozen=True)
class FlightPlan:
    """A row holds for its line and channel. Where either is empty, it holds for all."""

    name: str
    rows: dict[tuple[str, str], tuple[float, float]]  # height in metres, or NaN, and pulses per square metre

    @classmethod
    def of(cls, table: Table, note: Note) -> "FlightPlan":
        found = {key: heading for key, known in _COLUMNS.items() if (heading := find_heading(table, *known))}
        if "density" not in found and not found.keys() >= {"height", "pulse_rate", "speed", "fov"}:
            raise missing_columns(table, "the column density, or else height, pulse_rate, speed and fov")
        values = {key: _quantity(table, key, found.get(key), note) for key in list(_COLUMNS)[2:]}
        swath = 2 * values["height"] * np.tan(np.radians(values["fov"] / 2))
        density = np.where(
            np.isnan(values["density"]), values["pulse_rate"] / (values["speed"] * swath), values["density"]
        )
        lines, channels = (_texts(table, found.get(key)) for key in ("line", "channel"))
        rows: dict[tuple[str, str], tuple[float, float]] = {}
        for row, key in enumerate(zip(lines, channels, strict=True)):
            if np.isnan(density[row]):
                raise LandechoError(
                    f"{table.name}, row {table.lines[row]}: give a density, or height, pulse rate, speed and fov."
                )
            if key in rows and not np.allclose(rows[key], (values["height"][row], density[row]), equal_nan=True):
                raise LandechoError(
                    f"{table.name}, row {table.lines[row]}, plans the same line as an earlier row. "
                    "Give each row its point source id in the column line, and its channel if they differ."
                )
            rows[key] = values["height"][row], density[row]
        return cls(table.name, rows)

    def for_lines(self, lines: Sequence[str], channels: Sequence[str], note: Note) -> np.ndarray:
        """Height and density, by line and channel. NaN for those that the plan lacks."""
        planned = np.array([[self._row(line, channel.casefold()) for channel in channels] for line in lines])
        lacking = np.isnan(planned[..., 1])
        if lacking.all():
            raise LandechoError(
                f"{self.name} plans none of the survey's lines ({listing(lines)}) and channels ({listing(channels)}). "
                "Its column line must hold point source ids, and its column channel the names of --channels."
            )
        if unplanned := [line for line, own in zip(lines, lacking, strict=True) if own.any()]:
            note(f"{self.name} lacks these lines, or a channel of them, so they get no rates: {listing(unplanned)}.")
        return planned

    def _row(self, line: str, channel: str) -> tuple[float, float]:
        keys = ((name, each) for name in (line, line.partition("_")[0], "") for each in (channel, ""))
        return next((self.rows[key] for key in keys if key in self.rows), (np.nan, np.nan))


def _texts(table: Table, heading: Heading | None) -> list[str]:
    if heading is None:
        return [""] * len(table)
    texts = map(clean_label, table.keys(heading.column))
    return [str(int(text)) if text.isdecimal() else text for text in texts]


def _quantity(table: Table, key: str, heading: Heading | None, note: Note) -> np.ndarray:
    """In metres, seconds and degrees."""
    if heading is None:
        return np.full(len(table), np.nan)
    values = table.numbers(heading.column) * (heading.factor or 1)
    if key == "pulse_rate" and heading.factor is None and (values < _LEAST_HERTZ).any():
        note(f"Took the pulse rates below {_LEAST_HERTZ:,} in {table.name} for kHz.")
        values = np.where(values < _LEAST_HERTZ, 1000 * values, values)
    if key == "speed" and heading.factor is None:
        if (values > _FASTEST).any():
            raise LandechoError(
                f"{table.name} has speeds too high for metres per second. "
                f"Put their unit in the name of {heading.column}: speed_kmh or speed_knots."
            )
        note(
            f"Took the speeds in {table.name} for metres per second. A column speed_kmh or speed_knots says otherwise."
        )
    if len(wrong := np.flatnonzero((values <= 0) | (values >= (180 if key == "fov" else np.inf)))):
        limit = " and below 180 degrees" * (key == "fov")
        raise LandechoError(f"{table.name}, row {table.lines[wrong[0]]}: {heading.column} must be above 0{limit}.")
    return values
