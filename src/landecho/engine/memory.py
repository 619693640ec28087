"""How much memory there is, and how much the user allows."""

import os
import re
from contextlib import suppress
from math import inf
from pathlib import Path

from landecho.errors import LandechoError

_LEAST_BYTES = 10**6  # a bare number below it was meant in some other unit


def machine_memory() -> float:
    """Bytes, within the limit of a container or a batch job. Unknown on Windows, which kills no process for it."""
    sizes = [inf]
    with suppress(AttributeError, ValueError, OSError):
        sizes.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    with suppress(OSError):
        groups = {Path(line.split(":", 2)[-1]) for line in Path("/proc/self/cgroup").read_text().splitlines()}
        for group in {each for own in groups for each in (own, *own.parents)}:
            for file in (f"{group}/memory.max", f"memory/{group}/memory.limit_in_bytes"):
                with suppress(ValueError, OSError):
                    sizes.append(int(Path(f"/sys/fs/cgroup/{file}").read_text()))
    return min(sizes)


def parse_memory(memory: str | float) -> float:
    """Bytes in a size such as '4GB' or '500 MB', or a bare number of bytes."""
    match = re.fullmatch(r"(\d{1,18}(?:\.\d+)?)\s*(?:([kmgt])i?b?)?", str(memory).strip().lower())
    if match is None or float(match[1]) <= (0 if match[2] else _LEAST_BYTES):
        raise LandechoError(f"--memory {memory} is not a size. Write it with its unit, like 4GB or 500MB.")
    return float(match[1]) * 1024 ** ("kmgt".index(match[2]) + 1 if match[2] else 0)
