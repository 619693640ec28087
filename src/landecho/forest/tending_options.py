"""The options and field verdicts for the need for tending."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from landecho.errors import LandechoError, listing
from landecho.features.options import names_in, one_of
from landecho.formats.labels import label_keys
from landecho.formats.survey import Note
from landecho.formats.table import Table

MODELS = ("direct", "indirect")
TUNINGS = ("accuracy", "few-missed")
_SITE_NAMES = ("site_index", "site index", "siteindex", "si", "bonitet")
_YES = ("1", "yes", "y", "true", "need", "needed", "tend", "ja", "j", "oui", "kyllä")
_NO = ("0", "no", "n", "false", "no need", "no_need", "not needed", "none", "leave", "nei", "nej", "nein", "non", "ei")
_VERDICTS = dict.fromkeys(_YES, 1.0) | dict.fromkeys(_NO, 0.0) | {"": np.nan}


@dataclass(frozen=True)
class TendingOptions:
    tending: str | None = None
    tending_model: str = "direct"
    threshold: float | str = 0.5
    uncertain: Any = None
    outgrown: float = 7.0
    agreement: float = 0.8
    visit_above: float | None = None
    height_column: str | None = None
    stems_column: str | None = None
    site_column: str | None = None

    def checked(self) -> "TendingOptions":
        """With `threshold` a number or one of `TUNINGS`, and `uncertain` a tuple."""
        if self.tending is None and (given := [name for name, value in vars(self).items() if value != _USUAL[name]]):
            raise LandechoError(
                f"--{given[0].replace('_', '-')} goes with --tending. Name the column of field verdicts."
            )
        tuned = str(self.threshold).lower() in TUNINGS
        threshold = _probabilities(0.5 if tuned else str(self.threshold).replace(",", "."))
        band = (0.33, 0.66) if self.uncertain is True else _probabilities(self.uncertain or None)
        if len(threshold) != 1:
            raise LandechoError(f"--threshold must lie between 0 and 1, or be {' or '.join(TUNINGS)}.")
        if self.uncertain and (len(band) != 2 or band[0] > band[1]):
            raise LandechoError("--uncertain needs two rising probabilities, such as 0.33,0.66.")
        if not 0.5 < self.agreement <= 1:
            raise LandechoError(f"--agreement is a share above 0.5 and at most 1, not {self.agreement:g}.")
        if not 0 < self.outgrown < 1000:
            raise LandechoError(f"--outgrown is a height in metres, above 0 and below 1000, not {self.outgrown:g}.")
        model = one_of(self.tending_model, MODELS, "--tending-model")
        chosen = str(self.threshold).lower() if tuned else threshold[0]
        return replace(self, tending_model=model, threshold=chosen, uncertain=band)

    def site_in(self, table: Table) -> str | None:
        """The name to look for in all tables, judging by this one."""
        return self.tending and (self.site_column or next(filter(None, map(table.find, _SITE_NAMES)), None))

    def in_table(self, table: Table, targets: Collection[str], site: str | None, note: Note) -> "TendingOptions":
        """With the columns as `table` spells them, and None for those that it lacks."""
        if self.tending is None:
            return self

        def target(given: str | None, usual: str, option: str) -> str | None:
            name = table.column(given, option) if given else table.find(usual)
            if given and name not in targets:
                raise LandechoError(f"{option} {given} is not among the targets. Add it to --target.")
            return name if name in targets else None

        height, stems = (
            target(self.height_column, "Hd", "--height-column"),
            target(self.stems_column, "Nt", "--stems-column"),
        )
        if not (height and stems):
            lack = "needs Hd and Nt among the targets, or their names in --height-column and --stems-column."
            if self.tending_model == "indirect":
                raise LandechoError(f"The indirect model of tending {lack}")
            note(f"There is no indirect model of tending, as it {lack}")
        if site is None:
            if self.visit_above is not None:
                raise LandechoError(
                    "--visit-above needs a site index in the plots and stands. Name it with --site-column."
                )
            note("Tending is modelled without site index. If plots and stands have one, name it with --site-column.")
        label, site = table.column(self.tending, "--tending"), site and table.column(site, "--site-column")
        return replace(self, tending=label, height_column=height, stems_column=stems, site_column=site)


_USUAL = vars(TendingOptions())


def verdicts(table: Table, column: str) -> np.ndarray:
    """1 for a need, 0 for none, and NaN where there is no verdict."""
    texts = label_keys(table, column)
    if wrong := [row for row, text in enumerate(texts) if text not in _VERDICTS]:
        raise LandechoError(
            f"{table.name}, row {listing(table.lines[wrong])}: {column} is {texts[wrong[0]][:40]!r}. "
            "Write yes or no, or 1 or 0, or leave the cell empty."
        )
    return np.array([_VERDICTS[text] for text in texts])


def _probabilities(given: Any) -> tuple[float, ...]:
    """Nothing, unless all are numbers between 0 and 1."""
    try:
        values = tuple(map(float, names_in(given)))
    except ValueError:
        return ()
    return values if all(0 < value < 1 for value in values) else ()
