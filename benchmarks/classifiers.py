"""Time `train` and `predict` beside their peers, as whole processes, and print a Markdown table.

FOLDER holds `bands2048.tif` and `bands4096.tif` with six bands each, and `labels.tif` for a corner of them.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import rasterio
from rasterio.windows import Window
from run import HERE, LANDECHO, medians, once

# The side of the image, and the peer.
JOBS = {
    "likelihood": (4096, "spectral"),
    "random-forest": (4096, "scikit-learn"),
    "svm": (2048, "scikit-learn-intelex"),
}


def write_large(source: Path, path: Path, side: int) -> Path:
    with rasterio.open(source) as small:
        values, profile = small.read(), small.profile | {"width": side, "height": side, "bigtiff": "yes"}
    with rasterio.open(path, "w", **profile) as large:
        for top in range(0, side, 512):
            rows = np.arange(top, min(top + 512, side)) % values.shape[1]
            strip = values[:, rows].take(np.arange(side), axis=2, mode="wrap")
            large.write(strip, window=Window(0, top, side, len(rows)))
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--peers", help="a Python that has the peers and rasterio")
    parser.add_argument("--side", type=int, help="map an image of this side instead, such as 20000")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()

    print("| Method | `train` | `predict` | Peak memory | Peer | Times faster | With `train` |\n" + "|---" * 7 + "|")
    for method in arguments.only:
        (side, peer_name), labels = JOBS[method], str(arguments.folder / "labels.tif")
        with tempfile.TemporaryDirectory() as scratch:
            image = mapped = arguments.folder / f"bands{side}.tif"
            if arguments.side:
                mapped, side = write_large(image, Path(scratch, "large.tif"), arguments.side), arguments.side
            model, last = f"{scratch}/model.landecho", ["--overwrite", "--quiet", "-o"]
            commands = {
                "train": [*LANDECHO, "train", str(image), "--samples", labels, "--method", method, *last, model],
                "predict": [*LANDECHO, "predict", model, str(mapped), *last, f"{scratch}/ours.tif"],
            }
            once(commands["train"])  # fills the kernel cache
            if arguments.peers:
                script = str(HERE / "peer_classifiers.py")
                commands["peer"] = [arguments.peers, script, method, str(mapped), labels, f"{scratch}/peer.tif"]
            times = medians(commands, arguments.repeats)
        train, ours, beside = times["train"].seconds, times["predict"], " | | "
        if "peer" in times:
            peer = times["peer"].seconds
            beside = f"{peer_name} {peer:.1f} s | {peer / ours.seconds:.1f} | {peer / (train + ours.seconds):.1f}"
        row = f"`{method}`, {side}² x 6 | {train:.2f} s | {ours.seconds:.2f} s | {ours.megabytes:.0f} MB | {beside}"
        print(f"| {row} |", flush=True)


if __name__ == "__main__":
    main()
