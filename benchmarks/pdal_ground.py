"""PDAL's smrf filter with a process for each tile, on all cores: pdal_ground.py PDAL FOLDER SCRATCH"""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

pdal, folder, scratch = sys.argv[1:]
commands = [[pdal, "translate", tile, Path(scratch, tile.name), "smrf"] for tile in Path(folder, "survey").iterdir()]
with ThreadPoolExecutor(os.cpu_count()) as pool:
    list(pool.map(subprocess.check_call, commands))
