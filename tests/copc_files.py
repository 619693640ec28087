"""Writing a small COPC file, which laspy cannot."""

import io
import struct

import laspy
import lazrs
import numpy as np
from scenes import SOUTH, WEST, write

_SIDE, _DEEPEST = 2048, 3


def write_copc(path, points):
    """`points` lie within 2,048 m east and north of the block corner. Most go to the deepest level."""
    las = laspy.read(write(path, points))
    levels = np.minimum(np.arange(len(points)) % 200, _DEEPEST)
    cells = [
        ((points[axis] - corner) * 2**levels // _SIDE).to_numpy(int) for axis, corner in (("x", WEST), ("y", SOUTH))
    ]
    keys, node_of = np.unique(np.column_stack([levels, *cells, 0 * levels]), axis=0, return_inverse=True)
    laszip = lazrs.LazVlr.new_for_compression(6, 0, True)
    header = las.header
    header.vlrs.insert(0, laspy.VLR("copc", 1, "", bytes(160)))
    header.vlrs.append(laspy.VLR("laszip encoded", 22204, "", bytes(laszip.record_data())))
    header.are_points_compressed = True
    header.write_to(stream := io.BytesIO())
    start = stream.tell()
    compressor = lazrs.LasZipCompressor(stream, laszip)
    compressor.compress_chunks([las.points.array[node_of == k].view(np.uint8) for k in range(len(keys))])
    compressor.done()

    stream.seek(start)
    table, place, page = lazrs.read_chunk_table(stream, laszip), start + 8, b""
    for key, (count, length) in zip(keys.tolist(), table, strict=False):
        page, place = page + struct.pack("<4iQii", *key, place, length, count), place + length
    end = stream.seek(0, io.SEEK_END)
    stream.write(struct.pack("<H16sHQ32s", 0, b"copc", 1000, len(page), b"") + page)
    stream.seek(235)
    stream.write(struct.pack("<QI", end, 1))
    stream.seek(375 + 54)
    half = _SIDE / 2
    stream.write(struct.pack("<5d2Q", WEST + half, SOUTH + half, half, half, 16, end + 60, len(page)))
    path.write_bytes(stream.getvalue())
    return path
