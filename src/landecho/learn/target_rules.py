"""The options that say what is known of the targets: caps, parts, weights, and what is per hectare."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from landecho.errors import LandechoError, listing
from landecho.features.options import names_in
from landecho.formats.numbers import parse_number
from landecho.formats.survey import Note
from landecho.formats.table import Table
from landecho.model.quantity_model import Rules

Assignments = str | Mapping[str, Any] | None
_PER_HECTARE = re.compile(r"n[td](_(spruce|pine|broadleaf))?", re.IGNORECASE)  # as `tally` names them
_OF_TREES = re.compile(r"h[dtlg]?|dg?|(.*[_. ])?(height|hdom|lorey|diameter|dbh|qmd)([_. ].*)?", re.IGNORECASE)
_AMOUNT = re.compile(r"(.*[_. /])?(vol(ume)?|stems|biomass|agb|basal|ha)([_. ].*)?", re.IGNORECASE)


def target_rules(
    table: Table, target: Any, per_hectare: Any, cap: Assignments, parts: Assignments, weight: Assignments, note: Note
) -> dict[str, Rules]:
    """By the table's own spelling of each target. Parts and weights become targets too."""
    targets = columns_named(table, names_in(target), "--target")
    if not targets:
        raise LandechoError("--target names no column. Give the field values to model, such as --target volume.")
    parts_of = _between_columns(table, parts, "--parts", "V=V1,V2")
    weights = _between_columns(table, weight, "--weight", "Hd=Nd")
    caps = {table.column(name, "--cap"): values for name, values in _assignments(cap, "--cap", "Nd=2000").items()}
    all_parts = [part for each in parts_of.values() for part in each]
    counted = {*columns_named(table, names_in(per_hectare), "--per-hectare"), *(each[0] for each in weights.values())}
    targets = list(dict.fromkeys([*targets, *all_parts, *(each[0] for each in weights.values())]))
    for option, names in {"--per-hectare": counted, "--cap": caps, "--parts": parts_of, "--weight": weights}.items():
        if others := sorted(set(names) - set(targets)):
            raise LandechoError(f"{option} {others[0]} is not among the targets. Add it to --target.")
    if any(len(each) != 1 or each[0] in weights or name in counted for name, each in weights.items()):
        raise LandechoError("--weight gives a height or diameter one target per hectare to weight it, as in Hd=Nd.")
    if len(set(all_parts) - {*parts_of, *caps}) < len(all_parts) or any(len(each) < 2 for each in parts_of.values()):
        raise LandechoError(
            "--parts needs two or more parts for a total, as in V=V1,V2. A part belongs to one total, and has no cap "
            "or parts of its own."
        )
    counted |= set(filter(_PER_HECTARE.fullmatch, targets))
    for total, each in parts_of.items():
        counted |= {total, *each} if counted & {total, *each} else set()
        _note_mismatch(table, total, each, note)
    of_trees = {*weights, *filter(_OF_TREES.fullmatch, set(targets) - counted)}
    amounts = counted | {
        name for name in set(targets) - of_trees if _AMOUNT.fullmatch(name) and not (table.numbers(name) < 0).any()
    }
    return {
        name: Rules(
            per_hectare=name in counted,
            of_trees=name in of_trees,
            amount=name in amounts,
            cap=_cap(table, name, caps[name], note) if name in caps else None,
            parts=tuple(parts_of.get(name, ())),
            weight=weights[name][0] if name in weights else None,
        )
        for name in targets
    }


def columns_named(table: Table, names: tuple[str, ...], option: str) -> list[str]:
    """One column's name may itself hold a comma."""
    whole = table.find(", ".join(names)) or table.find(",".join(names))
    return [whole] if names and whole else list(dict.fromkeys(table.column(name, option) for name in names))


def _assignments(given: Assignments, option: str, example: str) -> dict[str, list[str]]:
    """'V=V1,V2,N=N1,N2' gives V and N two values each."""
    if isinstance(given, Mapping):
        return {name: list(names_in(values)) for name, values in given.items()}
    found: dict[str, list[str]] = {}
    for item in names_in(given):
        name, sign, value = (text.strip() for text in item.rpartition("="))
        if not value or not (name if sign else found):
            raise LandechoError(f"{option} {given} cannot be read. Write it like {example}.")
        found.setdefault(name or list(found)[-1], []).append(value)
    return found


def _between_columns(table: Table, given: Assignments, option: str, example: str) -> dict[str, list[str]]:
    pairs = _assignments(given, option, example).items()
    return {table.column(name, option): [table.column(value, option) for value in values] for name, values in pairs}


def _cap(table: Table, name: str, texts: list[str], note: Note) -> float:
    try:
        (cap,) = (parse_number(text, ".") for text in texts)
    except ValueError:
        cap = np.nan
    values = table.numbers(name)
    if not (values < cap).any():
        raise LandechoError(f"--cap needs one number for {name}, above its least value, as in Nd=2000.")
    if len(over := np.flatnonzero(values > cap)):
        note(f"{name} is above its cap of {cap:g} in {listing(table.labels(over))}. Only predictions are capped.")
    return cap


def _note_mismatch(table: Table, total: str, parts: list[str], note: Note) -> None:
    whole = table.numbers(total)
    gaps = np.abs(sum(map(table.numbers, parts)) - whole)
    if len(wrong := np.flatnonzero(gaps > 0.02 * np.abs(whole) + 1e-9)):
        note(f"{' + '.join(parts)} is not {total} in {listing(table.labels(wrong))}, yet predictions are made to be.")
