"""Estimating a survey's intensity correction, and saying what it rests on."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from landecho.cloud.gains import INVERSE_SQUARE, STRIPED, Agreement, agreement, connected_sets, disagreement, passes
from landecho.cloud.points import CHANNEL, Points, take
from landecho.cloud.rays import rebuilt_track
from landecho.cloud.track import Track
from landecho.engine.run import Run
from landecho.errors import listing
from landecho.features.correction import Correction
from landecho.features.evidence import Evidence, collect_evidence
from landecho.features.line_task import channel_names, ids_per_line
from landecho.features.recipe import Recipe
from landecho.formats.las_attributes import was_calibrated
from landecho.formats.survey import Survey

_RANGE_CLAUSES = {
    "given": "corrected for range with the given exponent {:.2f}",
    "estimated": "corrected for range with the exponent {:.2f}, estimated from the overlaps",
    "assumed": "corrected for range with the usual exponent {:g}, as the overlaps cannot tell it",
    "contradicted": "not corrected for range, as the overlaps show no fading with it",
    "no ranges": "not corrected for range, as there is no trajectory and too few multiple returns to rebuild one",
    "no intensity": "not recorded",
}
_MOSTLY = 0.6  # the share of the returns that a rebuilt track must reach


@dataclass(frozen=True)
class Calibration:
    correction: Correction
    evidence: Evidence
    channels: dict[str, Agreement]
    from_file: np.ndarray  # for each line, whether its track was given
    pass_of: np.ndarray  # for each line; those of one pass share their gains

    @classmethod
    def estimate(
        cls, evidence: Evidence, recipe: Recipe, given: Track | None = None, exponent: float | None = None
    ) -> "Calibration":
        lines, sample = evidence.lines, evidence.sample
        track = rebuilt_track(evidence.rays, lines)
        from_file = given.known if given else np.zeros(lines.size, bool)
        if given:
            track = Track.of_lines([(given if own else track).line(line) for line, own in enumerate(from_file)])
        elif len(sample["line"]) and track.known[sample["line"]].mean() < _MOSTLY:
            # Correcting a few lines would only set them apart from the rest.
            track = Track.of_lines([np.empty((0, 4))] * lines.size)
        ranges = track.ranges(*(sample[name] for name in ("line", "gps_time", *"xyz")))
        ranges = np.sort(ranges[~np.isnan(ranges)])
        reference = round(float(ranges.mean()), 2) if len(ranges) else None
        squares = evidence.squares
        squares = squares | {
            "farther": _farther(squares, "a", track, reference) - _farther(squares, "b", track, reference)
        }
        pass_of, channels = passes(squares, lines.size), {}
        squares |= {side: pass_of[squares[side]] for side in "ab"}
        squares = take(squares, np.flatnonzero(squares["a"] != squares["b"]))
        tracked = np.bincount(pass_of, track.known) > 0
        for number, name in enumerate(channel_names(recipe)):
            own, measured = take(squares, np.flatnonzero(squares[CHANNEL] == number)), _measured(sample, number)
            found = agreement(own, tracked & measured & (reference is not None), exponent)
            channels[name] = found if measured else found._replace(basis="no intensity")
        exponents = np.array([each.exponent for each in channels.values()])
        gains = np.exp(np.column_stack([each.gains for each in channels.values()]))[pass_of]
        correction = Correction(lines, ids_per_line(recipe), track, reference, exponents, gains, np.ones(len(channels)))
        return cls(correction, evidence, channels, from_file, pass_of)

    def scaled(self, scales: np.ndarray) -> "Calibration":
        return replace(self, correction=replace(self.correction, scales=scales))

    def as_from(self, distance: float) -> "Calibration":
        """With intensity as it would be from this range.

        The step is by the inverse square: an estimated exponent also holds the effect of the scan angle, and is good
        only for the ranges that it was fitted on.
        """
        factor = ((self.correction.reference_range or distance) / distance) ** INVERSE_SQUARE
        return self.scaled(np.where(self.correction.exponents > 0, factor, 1))

    @property
    def track_origins(self) -> np.ndarray:
        return np.where(self.from_file, "trajectory", np.where(self.correction.track.known, "rebuilt", "none"))

    def facts(self, name: str) -> dict[str, Any]:
        own, scale = self.channels[name], float(self.correction.scales[list(self.channels).index(name)])
        cells = int(own.squares["cells"].sum())
        return {
            "changed": own.changes or scale != 1,
            "exponent": own.exponent,
            "exponent_basis": own.basis,
            "gains": bool(own.gains.any()),
            "scale": scale,
            "overlap_cells": cells,
            "overlap_before": disagreement(own.squares, "difference") if cells else None,
            "overlap_after": disagreement(own.squares, "after") if cells else None,
        }

    def findings(self) -> list[str]:
        """A sentence or two on each channel."""
        return [self._finding(name, self.facts(name)) for name in self.channels]

    def _finding(self, name: str, facts: dict[str, Any]) -> str:
        subject = "Intensity" if len(self.channels) == 1 else f"Intensity of {name}"
        text = f"{subject} is {_RANGE_CLAUSES[facts['exponent_basis']].format(facts['exponent'])}."
        before, after = facts["overlap_before"], facts["overlap_after"]
        if before is not None:
            text += " Each line has its own gain." if facts["gains"] else " Gains for the lines would not help."
            text += f" Overlapping lines differ by {100 * before:.1f} %"
            text += f" before and {100 * after:.1f} % after." if self.channels[name].changes else "."
            text += " Stripes may remain." * (after > STRIPED)
        elif facts["exponent_basis"] != "no intensity":
            text += " No lines overlap enough to compare their gains."
        return text + " It is left unchanged." * (not facts["changed"])

    def doubts(self, survey: Survey) -> list[str]:
        doubts, names = [], np.array(self.evidence.lines.names)
        if again := [file.path for file in survey.files if was_calibrated(file.point_format)]:
            doubts.append(f"Started again from raw_intensity, as these were calibrated before: {listing(again, 3)}.")
        if self.correction.exponents.any() and len(lost := names[~self.correction.track.known]):
            doubts.append(f"These lines have no track, and get no range correction: {listing(lost)}.")
        a, b = (np.concatenate([each.squares[side] for each in self.channels.values()]) for side in "ab")
        if len(together := names[np.bincount(self.pass_of)[self.pass_of] > 1]):
            doubts.append(
                f"Some source ids were recorded at the same time, so they are not flight lines and share a gain: "
                f"{listing(together)}. If they mark channels, name those with --channels."
            )
        sets = connected_sets(a, b, self.pass_of.max() + 1)
        sizes = np.bincount(sets)
        if (apart := np.count_nonzero(sizes > 1)) > 1:
            doubts.append(f"The lines form {apart:,} sets that do not overlap. Gains are matched only within each set.")
        if apart and len(alone := names[sizes[sets[self.pass_of]] == 1]):
            doubts.append(f"These lines overlap no other enough to be checked or given a gain: {listing(alone)}.")
        return doubts


def with_calibration(survey: Survey, recipe: Recipe, run: Run) -> tuple[Correction, Recipe]:
    """A new recipe takes the survey's mean range as its reference, and a model's keeps its own."""
    found = Calibration.estimate(collect_evidence(survey, recipe, run), recipe)
    own = found.correction.reference_range if found.correction.exponents.any() else None
    if recipe.reference_range is None:
        recipe = replace(recipe, reference_range=own or 0.0)
    elif own and recipe.reference_range:
        found = found.as_from(recipe.reference_range)
        if own != recipe.reference_range:
            run.note(
                f"Intensity was brought from a mean range of {own:,.0f} m to the model's {recipe.reference_range:,.0f} "
                "m. That cannot undo another scanner or laser power."
            )
    elif own or recipe.reference_range:
        lacking = "the model's survey" if own else survey.name
        run.note(f"No range correction was possible for {lacking}, so the two flights' intensities may not match.")
    for text in (*found.findings(), *found.doubts(survey)):
        run.note(text)
    return found.correction, recipe


def _measured(sample: Points, channel: int) -> bool:
    values = sample["intensity"][sample[CHANNEL] == channel]
    return bool(values.any())


def _farther(squares: Points, side: str, track: Track, reference: float | None) -> np.ndarray:
    """The log of a line's range over the reference, or 0. A scanner may look both ahead and behind, hence two times."""
    times = (squares[f"time_{side}"] + sign * squares[f"spread_{side}"] for sign in (-1, 1))
    early, late = (track.ranges(squares[side], time, *(squares[axis] for axis in "xyz")) for time in times)
    return np.nan_to_num(np.log(np.maximum((early + late) / 2, 1) / (reference or 1)))
