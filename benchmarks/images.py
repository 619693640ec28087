"""Time the image commands beside their peers, as whole processes, and print a Markdown table.

FOLDER holds `pan2048.tif`, and `bands1024.tif` and `bands4096.tif` with six bands each.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import rasterio
from run import HERE, LANDECHO, medians, once


class Job(NamedTuple):
    title: str
    source: str | None  # None is a class map of 8192 x 8192
    options: str
    peer: str


JOBS = {
    "segment": Job("Region merging, 1024² x 6", "bands1024.tif", "", "GRASS i.segment"),
    "texture": Job("Texture, 9 measures, 11 x 11, one angle, 2048²", "pan2048.tif", "--angles 0", "whitebox-workflows"),
    "majority": Job("Majority 5 x 5, 8192²", None, "--window 5", "scikit-image"),
    "cluster": Job("10 clusters, 4096² x 6", "bands4096.tif", "--method kmeans --clusters 10", "scikit-learn"),
}


def write_class_map(folder: Path, scratch: Path) -> Path:
    """Seven clusters of the largest image, four times over."""
    small, large = scratch / "clusters.tif", scratch / "map.tif"
    subprocess.run(
        [*LANDECHO, "cluster", folder / "bands4096.tif", "--clusters", "7", "--quiet", "-o", small], check=True
    )
    with rasterio.open(small) as file:
        codes, profile = np.tile(file.read(1), (2, 2)), file.profile
    with rasterio.open(large, "w", **profile | {"height": len(codes), "width": len(codes)}) as file:
        file.write(codes, 1)
    return large


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--peers", help="a Python that has the peers and rasterio, with GRASS on the path")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()

    print("| Job | Command | Peak memory | Peer | Times faster |\n|---|---|---|---|---|")
    for name in arguments.only:
        job = JOBS[name]
        with tempfile.TemporaryDirectory() as scratch:
            source = str(
                arguments.folder / job.source if job.source else write_class_map(arguments.folder, Path(scratch))
            )
            commands = {
                "ours": [
                    *LANDECHO,
                    name,
                    source,
                    *job.options.split(),
                    "-o",
                    f"{scratch}/ours.tif",
                    "--overwrite",
                    "--quiet",
                ]
            }
            once(commands["ours"])  # fills the kernel cache
            if arguments.peers:
                commands["peer"] = [arguments.peers, str(HERE / "peer_images.py"), name, source, f"{scratch}/peer.tif"]
            times = medians(commands, arguments.repeats)
        ours, peer = times["ours"], times.get("peer")
        beside = f"{job.peer} {peer.seconds:.1f} s | {peer.seconds / ours.seconds:.1f}" if peer else " | "
        print(f"| {job.title} | {ours.seconds:.2f} s | {ours.megabytes:.0f} MB | {beside} |", flush=True)


if __name__ == "__main__":
    main()
