"""Naming files in text that gets passed on."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from landecho.formats.paths import Location


def without_folders(texts: Iterable[str], inputs: Iterable[Location]) -> list[str]:
    """Paths lose the folders that the `inputs` lie in. Namesakes keep their last one, which tells them apart."""
    paths = {path for path in inputs if isinstance(path, Path)}
    namesakes = Counter(path.name for path in paths)
    own = {path.parent.parent if namesakes[path.name] > 1 else path.parent for path in paths}
    spelled = {each for folder in own for each in (folder, folder.expanduser().absolute())}
    folders = {f"{each}{os.sep}" for folder in spelled for each in (folder, *folder.parents) if each.name}
    if not folders:
        return list(texts)
    longest_first = "|".join(map(re.escape, sorted(folders, key=len, reverse=True)))
    return [re.sub(rf"(?<![^\s('\"])(?:{longest_first})", "", text) for text in texts]
