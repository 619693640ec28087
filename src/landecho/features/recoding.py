"""A table of old and new classes."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from landecho.errors import LandechoError, listing
from landecho.features.class_codes import code_of, known_code
from landecho.formats.colours import Colour
from landecho.formats.labels import MOST_CODE, class_order, clean_label
from landecho.formats.survey import Note
from landecho.formats.table import Table


class Recoding(NamedTuple):
    codes: dict[int, int | None]  # old to new, or to nodata
    classes: dict[int, str]
    colours: dict[int, Colour]


class _Row(NamedTuple):
    new: str
    name: str
    colour: Colour | None


def read_recoding(table: Table, classes: Mapping[int, str], colours: Mapping[int, Colour], note: Note) -> Recoding:
    """Classes that the table leaves out keep their names and colours, and their codes if it gives codes."""
    rows = _rows(table, classes)
    if not rows.keys() & classes.keys():
        raise LandechoError(f"{table.name} lists none of the map's classes, which are {listing(classes.values(), 12)}.")
    if unlisted := [code for code in classes if code not in rows]:
        note(f"{table.name} does not list {listing(classes[code] for code in unlisted)}, which stayed as before.")
    given = {old: row.new for old, row in rows.items() if row.new not in ("", "0")}
    codes: dict[int, int | None] = dict.fromkeys(rows)
    if all(new.isdecimal() for new in given.values()):
        codes |= {old: int(new) for old, new in given.items()} | {code: code for code in unlisted}
        names = {
            new: classes[new] if codes.get(new) == new and new in classes else str(new)
            for new in codes.values()
            if new is not None
        }
    elif any(re.fullmatch(r"[-+]?[\d.,]+", new) and not new.isdecimal() for new in given.values()):
        raise LandechoError(f"New classes in {table.name} must be names or whole numbers from 0. Correct them.")
    else:
        given |= {code: classes[code] for code in unlisted}
        spellings = {name.casefold(): name for name in reversed(given.values())}
        names = dict(enumerate((spellings[key] for key in sorted(spellings, key=class_order)), 1))
        numbers = {name.casefold(): code for code, name in names.items()}
        codes |= {old: numbers[name.casefold()] for old, name in given.items()}
    if max(names, default=0) > MOST_CODE or not names:
        raise LandechoError(f"{table.name} must give at least one new class, and codes of at most {MOST_CODE:,}.")

    sources = {new: [old for old in codes if codes[old] == new] for new in names}
    for new, (old, *others) in sources.items():
        if not others and names[new] == str(new) and not classes.get(old, "0").isdecimal():
            names[new] = classes[old]
    names |= {code: row.name for old, row in rows.items() if row.name and (code := codes[old]) is not None}
    kept = {
        new: colours[old]
        for new, olds in sources.items()
        for old in olds
        if old in colours and names[new] == classes.get(old)
    }
    chosen = {code: row.colour for old, row in rows.items() if row.colour and (code := codes[old]) is not None}
    return Recoding(codes, dict(sorted(names.items())), kept | chosen)


def _rows(table: Table, classes: Mapping[int, str]) -> dict[int, _Row]:
    unused = list(table.frame.columns)
    if len(unused) < 2:
        raise LandechoError(f"{table.name} needs two columns, `from` and `to`, with the old and the new classes.")
    if all(code_of(name, classes) in classes for name in unused[:1]) and not table.find("to"):
        raise LandechoError(f"{table.name} begins with a class. Add a first row with the column names `from` and `to`.")

    def take(*names: str, required: bool = False) -> list[str]:
        found = [column for name in names if (column := table.find(name)) in unused] or (unused if required else [])
        if not found:
            return [""] * len(table)
        return list(map(clean_label, table.frame[unused.pop(unused.index(found[0]))].to_numpy(object, na_value="")))

    olds, news = take("from", "old", "cluster", required=True), take("to", "new", "class", required=True)
    rows: dict[int, _Row] = {}
    for line, old, new, name, colour in zip(
        table.lines, olds, news, take("name", "label"), take("colour", "color"), strict=True
    ):
        where = f"{table.name}, row {line}"
        if colour and not re.fullmatch(r"#?[0-9a-fA-F]{6}", colour):
            raise LandechoError(f"{where}: {colour!r} is not a colour. Write it like #117733.")
        red, green, blue = bytes.fromhex(colour.lstrip("#") or "000000")
        row = _Row(new, name, (red, green, blue) if colour else None)
        if rows.setdefault(known_code(old, classes, where), row).new != new:
            raise LandechoError(f"{where}: {old} is listed twice, with different new classes. Keep one.")
    return rows
