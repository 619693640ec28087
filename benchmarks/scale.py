"""Time large runs under a hard memory cap, and print Markdown tables. Needs Linux.

FOLDER holds `small/survey` and `large/survey`, ten times its size. The other inputs are made from them on first use.
The cap is RLIMIT_DATA, which also counts memory that is reserved and never touched.
"""

import argparse
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

LANDECHO = [sys.executable, "-m", "landecho"]
JOBS = {
    "cells": "metrics --cell 16 -o out.tif",
    "rasters": "rasterize --cell 1 --layers dtm,chm -o out.tif",
    "normalize": "normalize -o out",
    "ground": "ground -o out",
}
# A tenth of each case, and the case itself.
CASES = {
    "large": ("small/survey", "large/survey"),
    "tiles": ("tiles-500", "tiles-5000"),
    "shuffled": ("shuffled-5", "shuffled-50"),
}


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float
    written: float  # megabytes


def make(folder: Path, name: str) -> None:
    """`tiles-N` is the small survey in N tiles, or a tenth of it; `shuffled-N` is N million points in random order."""
    import laspy
    import numpy as np

    kind, size = name.split("-")
    sources = sorted((folder / ("small" if kind == "tiles" else "large") / "survey").glob("*.laz"))
    wanted, parts = np.inf if kind == "tiles" else int(size) * 10**6, []
    while sources and sum(map(len, parts)) < wanted:
        parts.append((cloud := laspy.read(sources.pop(0))).points.array)
    points = np.concatenate(parts)
    if kind == "tiles":
        columns = np.array_split(points[np.argsort(points["X"], kind="stable")], 100)[: int(size) // 50]
        tiles = [tile for each in columns for tile in np.array_split(each[np.argsort(each["Y"], kind="stable")], 50)]
    else:
        tiles = [points[np.random.default_rng(0).permutation(wanted)]]
    (draft := folder / f"{name}.draft").mkdir(exist_ok=True)
    for number, tile in enumerate(tiles):
        with laspy.open(draft / f"{number}.laz", "w", header=cloud.header) as writer:
            writer.write_points(laspy.PackedPointRecord(tile, cloud.point_format))
    draft.rename(folder / name)


def million_points(survey: Path) -> float:
    import laspy

    total = 0
    for path in survey.glob("*.laz"):
        with laspy.open(path) as reader:
            total += reader.header.point_count
    return total / 1e6


def once(job: str, survey: Path, cap: float, *more: str) -> Cost:
    command, *options = JOBS[job].split()
    with tempfile.TemporaryDirectory() as scratch:
        started = time.perf_counter()
        process = subprocess.Popen(
            [*LANDECHO, command, survey, *options, "--quiet", *more],
            cwd=scratch,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (int(cap * 1e9),) * 2),
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
        if status:
            raise SystemExit(f"Failed under a cap of {cap} GB: {job} on {survey}")
        written = sum(path.stat().st_size for path in Path(scratch).rglob("*") if path.is_file())
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, written / 1e6)


def median(costs: list[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


@contextmanager
def dask_cluster(workers: int) -> Iterator[tuple[str, list]]:
    """Yields the scheduler file and the processes."""
    import psutil
    from distributed import Client

    folder = Path(tempfile.mkdtemp())
    file = str(folder / "scheduler.json")
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", file]
    lines = [["scheduler", "--port", "0"], *[["worker", "--nthreads", "1", "--no-nanny"]] * workers]
    options = {"cwd": folder, "stderr": subprocess.DEVNULL, "env": os.environ | {"OPENBLAS_NUM_THREADS": "1"}}
    processes = [psutil.Popen([sys.executable, "-m", "dask", *line, *local], **options) for line in lines]
    try:
        with Client(scheduler_file=file) as client:
            client.wait_for_workers(workers)
        yield file, processes
    finally:
        for process in processes:
            process.kill()
        shutil.rmtree(folder, ignore_errors=True)


def on_dask(folder: Path, jobs: list[str], cap: float, repeats: int) -> None:
    """The cluster has a worker for each core, and is running and warm before the clock starts."""
    print("\n| Job | Wall here | On Dask | Ratio | CPU here | On Dask, all processes | Ratio |\n" + "|---" * 7 + "|")
    small, large = (folder / name for name in CASES["large"])
    with dask_cluster(os.process_cpu_count()) as (file, processes):

        def there(job: str) -> Cost:
            before = sum(sum(process.cpu_times()[:2]) for process in processes)
            cost = once(job, large, cap, "--scheduler", file)
            return cost._replace(cpu=cost.cpu + sum(sum(process.cpu_times()[:2]) for process in processes) - before)

        for job in jobs:
            once(job, small, cap, "--scheduler", file)
            pairs = [(once(job, large, cap), there(job)) for _ in range(repeats)]
            here, dask = (median(list(costs)) for costs in zip(*pairs, strict=True))
            print(
                f"| {job} | {here.wall:.1f} s | {dask.wall:.1f} s | {dask.wall / here.wall:.2f} "
                f"| {here.cpu:.1f} s | {dask.cpu:.1f} s | {dask.cpu / here.cpu:.2f} |",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda text: Path(text).resolve())
    parser.add_argument("--only", nargs="+", choices=[*CASES, "dask"], default=[*CASES, "dask"])
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=["cells"])
    parser.add_argument("--cap", type=float, default=1.5, help="gigabytes")
    parser.add_argument("--repeats", type=int, default=1)
    folder, only, jobs, cap, repeats = vars(parser.parse_args()).values()

    print("| Input | Job | Million points | Wall | Growth | CPU | Growth | CPU per million | Peak memory | Output |")
    print("|---" * 10 + "|")
    for case in (case for case in CASES if case in only):
        # In another process, as a child's peak memory starts at its parent's.
        with ProcessPoolExecutor(1) as helper:
            for name in (name for name in CASES[case] if not (folder / name).exists()):
                helper.submit(make, folder, name).result()
            points = helper.submit(million_points, folder / CASES[case][1]).result()
        for job in jobs:
            once(job, folder / CASES[case][0], cap)  # fills the kernel cache
            tenth, whole = (median([once(job, folder / name, cap) for _ in range(repeats)]) for name in CASES[case])
            print(
                f"| {case} | {job} | {points:.0f} | {whole.wall:.1f} s | {whole.wall / tenth.wall:.1f} "
                f"| {whole.cpu:.1f} s | {whole.cpu / tenth.cpu:.1f} | {whole.cpu / points:.2f} s "
                f"| {whole.megabytes:,.0f} MB | {whole.written:,.0f} MB |",
                flush=True,
            )
    if "dask" in only:
        on_dask(folder, jobs, cap, repeats)


if __name__ == "__main__":
    main()
