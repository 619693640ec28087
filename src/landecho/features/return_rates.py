"""Return rates: the share of the planned pulses that came back, by surface, channel and flying height."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from landecho.errors import listing
from landecho.formats.channels import POOLED

EVERYWHERE = "the whole survey"


def with_plan(table: pd.DataFrame, planned: pd.DataFrame) -> pd.DataFrame:
    """Rows of a line and channel, with their planned `height` and density, and their `rate`."""
    table = table.merge(planned, on=["line", "channel"], how="left")
    return table.assign(rate=table["density"] / table["planned"])


def rate_table(rows: pd.DataFrame, heights: Sequence[float]) -> pd.DataFrame:
    """Pooled over the rows of each `surface`, channel and height, and interpolated to `heights` between those flown."""
    rows = rows[(rows["area"] > 0) & rows["planned"].notna()]
    rows = rows.assign(pulses=rows["planned"] * rows["area"])
    groups = rows.groupby(["surface", "channel", "height"], sort=False, dropna=False)
    sums = groups[["first_returns", "area", "pulses"]].sum().reset_index()
    flown = sums.drop(columns="pulses").assign(
        density=sums["first_returns"] / sums["area"],
        planned=sums["pulses"] / sums["area"],
        rate=sums["first_returns"] / sums["pulses"],
        interpolated=False,
    )
    curves = []
    for (surface, channel), own in flown.groupby(["surface", "channel"], sort=False):
        known = own.dropna(subset="height").sort_values("height")
        wanted = sorted(set(heights) - set(known["height"]))
        if wanted and len(known):
            rates = np.interp(wanted, known["height"], known["rate"], left=np.nan, right=np.nan)
            between = {"surface": surface, "channel": channel, "height": wanted, "rate": rates, "interpolated": True}
            own = pd.concat([own, pd.DataFrame(between)])
        curves.append(own.sort_values("height"))
    return pd.concat(curves or [flown], ignore_index=True).astype({"first_returns": "Int64"})


def failures(rates: pd.DataFrame, least: float) -> pd.DataFrame:
    """Each surface and channel whose rate falls below `least`, with the height from which it does.

    `always` says that it does so at the lowest height flown.
    """
    found = []
    for (surface, channel), own in rates[~rates["interpolated"]].groupby(["surface", "channel"], sort=False):
        heights, values = own["height"].to_numpy(), own["rate"].to_numpy()
        if len(low := np.flatnonzero(values < least)):
            ends = [low[0], max(low[0] - 1, 0)]
            height = np.interp(least, values[ends], heights[ends]) if low[0] else heights[0]
            found.append((surface, channel, height, low[0] == 0, values.min()))
    return pd.DataFrame(found, columns=["surface", "channel", "from_height", "always", "lowest_rate"])


def failure_findings(failing: pd.DataFrame, channels: Sequence[str], least: float) -> list[str]:
    findings = []
    for channel in channels:
        subject, own = "The laser" if channel == POOLED else channel, failing[failing["channel"] == channel]
        places = [
            f"{row.surface} {_from_where(row.from_height, row.always)}".strip()
            for row in own.sort_values(["from_height", "surface"]).itertuples()
        ]
        findings.append(
            f"{subject} returns under {100 * least:g} % of the planned pulses on {listing(places, 12)}."
            if places
            else f"{subject} returns at least {100 * least:g} % of the planned pulses wherever it was measured."
        )
    return findings


def _from_where(height: float, always: bool) -> str:
    return (
        ""
        if np.isnan(height)
        else f"already at {height:,.0f} m"
        if always
        else f"from about {round(height, -1):,.0f} m"
    )
