"""The least that any Python tool must do: read the tiles in a folder, and with a second folder write them again."""

import sys
from pathlib import Path

import laspy

for path in sorted(Path(sys.argv[1]).glob("*.la[sz]")):
    cloud = laspy.read(path, laz_backend=laspy.LazBackend.LazrsParallel)
    if len(sys.argv) > 2:
        cloud.write(Path(sys.argv[2]) / path.name)
