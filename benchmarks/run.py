"""Time Landecho beside the floor and its peers, as whole processes, and print a Markdown table.

FOLDER holds `survey/` (LAS or LAZ tiles with ground) and `plots.csv` (x, y). Needs a Unix system.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
LANDECHO = [str(Path(sys.executable).with_name("landecho"))]


class Job(NamedTuple):
    title: str
    baseline: str  # read or rewrite
    options: dict[str, object]  # of the Landecho function, and of the command
    function: str
    output: str
    peer: str | None = None  # a task of lidr.R, or pdal


class Timing(NamedTuple):
    seconds: float
    megabytes: float


def jobs(folder: Path) -> dict[str, Job]:
    plots = {"zones": str(folder / "plots.csv"), "radius": 9}
    return {
        "cells": Job("16 m `forest` metrics", "read", {"cell": 16}, "metrics", "out.tif", "cells"),
        "plots": Job("Plots of 9 m radius", "read", plots, "metrics", "out.csv", "plots"),
        "rasters": Job("1 m DTM and CHM", "read", {"cell": 1, "layers": "dtm,chm"}, "rasterize", "out.tif", "rasters"),
        "trees": Job("Tree tops and crowns", "read", {}, "trees", "out"),
        "plain-trees": Job("The same without denoising", "read", {"denoise": False}, "trees", "out"),
        "ground": Job("`ground`", "rewrite", {}, "ground", "out", "pdal"),
        "denoise": Job("`denoise`", "rewrite", {}, "denoise", "out"),
        "thin": Job("`thin` to 0.5 m", "rewrite", {"spacing": 0.5}, "thin", "out"),
        "normalize": Job("`normalize`", "rewrite", {}, "normalize", "out", "normalize"),
        "density": Job("`density`", "read", {}, "density", "out"),
        "calibrate": Job("`calibrate`", "rewrite", {}, "calibrate", "out"),
    }


def once(command: list[str]) -> Timing:
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"Failed: {command}")
    return Timing(time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))


def medians(commands: dict[str, list[str]], repeats: int) -> dict[str, Timing]:
    """The commands take turns, so that a slow minute on the machine hits them all."""
    rounds = [{name: once(command) for name, command in commands.items()} for _ in range(repeats)]
    return {
        name: Timing(*map(statistics.median, zip(*(each[name] for each in rounds), strict=True))) for name in commands
    }


def commands_for(job: Job, folder: Path, scratch: Path) -> dict[str, list[str]]:
    survey, options = str(folder / "survey"), job.options | {"output": str(scratch / job.output)}
    words = [f"--no-{name}" if value is False else f"--{name}={value}" for name, value in options.items()]
    call = f"import landecho; landecho.{job.function}({survey!r}, **{options!r}, overwrite=True, quiet=True)"
    return {
        "baseline": [
            sys.executable,
            str(HERE / "floor.py"),
            survey,
            *([str(scratch)] if job.baseline == "rewrite" else []),
        ],
        "command": [*LANDECHO, job.function, survey, *words, "--overwrite", "--quiet"],
        "function": [sys.executable, "-c", call],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", help="job names")
    parser.add_argument("--rscript", help="an Rscript that has lidR, to time it too")
    parser.add_argument("--pdal", help="a pdal program, to time its ground filter too")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()

    print("| Job | Baseline | Command | Ratio | Python | Peak memory | Peer |\n|---|---|---|---|---|---|---|")
    for name, job in jobs(arguments.folder).items():
        if arguments.only and name not in arguments.only:
            continue
        with tempfile.TemporaryDirectory() as scratch:
            commands = commands_for(job, arguments.folder, Path(scratch))
            once(commands["command"])  # fills the kernel cache
            if arguments.pdal and job.peer == "pdal":
                commands["peer"] = [
                    sys.executable,
                    str(HERE / "pdal_ground.py"),
                    arguments.pdal,
                    str(arguments.folder),
                    scratch,
                ]
            elif arguments.rscript and job.peer not in (None, "pdal"):
                commands["peer"] = [arguments.rscript, str(HERE / "lidr.R"), job.peer, str(arguments.folder), scratch]
            times = medians(commands, arguments.repeats)
        baseline, ours = times["baseline"].seconds, times["command"]
        peer = f"{'PDAL' if job.peer == 'pdal' else 'lidR'} {times['peer'].seconds:.1f} s" if "peer" in times else ""
        print(
            f"| {job.title} | {job.baseline} {baseline:.2f} s | {ours.seconds:.2f} s | {ours.seconds / baseline:.2f} "
            f"| {times['function'].seconds:.2f} s | {ours.megabytes:.0f} MB | {peer} |",
            flush=True,
        )
    start = medians({"help": [*LANDECHO, "--help"], "numpy": [sys.executable, "-c", "import numpy"]}, 9)
    print(f"\n`--help` {start['help'].seconds:.3f} s, `import numpy` {start['numpy'].seconds:.3f} s")


if __name__ == "__main__":
    main()
