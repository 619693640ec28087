"""Kills a job again and again, and prints what each kill left. Run by a test, in the folder of a district.

The job is loaded once and then forked, which saves most of the time. With one worker, no thread outlives it.
"""

import json
import os
import random
import shutil
import signal
import sys
import time
from itertools import count
from pathlib import Path

from districts import content

import landecho
from landecho.formats.paths import UNFINISHED

JOBS = {
    "out.tif": lambda output, **more: landecho.metrics("tiles", cell=15, output=output, **more),
    "out": lambda output, **more: landecho.normalize("tiles", output=output, **more),
}
RUNNING = {"workers": 1, "quiet": True, "overwrite": True}


def state(output, new, old):
    if not Path(output).exists() or Path(output, UNFINISHED).exists():
        return "marked" if Path(output).exists() else "absent"
    found = content(output)
    return "new" if found == new else "old" if found == old else "BROKEN"


def forked(output, step=None):
    """With a `step`, it dies just before it moves or removes a file of the output for that time."""
    if child := os.fork():
        return child
    steps, folder = count(), str(Path(output).absolute()) + os.sep

    def watch(event, arguments):
        touches = event in ("os.rename", "os.remove") and any(str(each).startswith(folder) for each in arguments)
        if touches and not str(arguments[0]).endswith((".xml", ".ovr", ".json")) and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(watch)
    try:
        JOBS[output](output, **RUNNING)
    finally:
        os._exit(0)


def remove(output):
    shutil.rmtree(output) if Path(output).is_dir() else Path(output).unlink(missing_ok=True)


def main():
    chance, states = random.Random(0), {"killed": [], "finished": [], "publishing": []}
    for output, job in JOBS.items():
        job(output, **RUNNING)
        new, started = content(output), time.monotonic()
        os.waitpid(forked(output), 0)
        duration = time.monotonic() - started
        for attempt in range(10):
            remove(output)
            child = forked(output)
            time.sleep(chance.uniform(0, duration))
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
            states["killed"].append(state(output, new, None))
            if attempt % 2:
                job(output, **RUNNING)
                states["finished"].append([state(output, new, None), Path(f"{output}.partial").exists()])
    landecho.thin("tiles", spacing=5, output="old", **RUNNING)
    for step in (0, 6, 12, 18, 23):
        remove("out")
        shutil.copytree("old", "out")
        os.waitpid(forked("out", step), 0)
        states["publishing"].append(state("out", new, content("old")))
    landecho.normalize("tiles", output="out", workers=1, quiet=True)
    states["finished"].append([state("out", new, None), Path("out.partial").exists()])
    print(json.dumps(states))


if __name__ == "__main__":
    main()
