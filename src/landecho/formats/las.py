"""Reading one LAS, LAZ or COPC file."""

import errno
import io
import struct
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import laspy
import lazrs
import numpy as np
from laspy import DecompressionSelection as Layers
from laspy import LazBackend

from landecho.errors import DamagedError, LandechoError
from landecho.formats.holes import Bounds
from landecho.formats.las_attributes import RECORDED, ChannelCode
from landecho.formats.las_crs import StatedCrs, stated_crs
from landecho.formats.paths import Location
from landecho.geo.lattice import TICKS, Box

LAZ_CHUNK = 50_000  # points that one thread decodes at a time
_ALWAYS_DECODED = Layers.XY_RETURNS_CHANNEL | Layers.Z | Layers.CLASSIFICATION | Layers.FLAGS

_BASIC_FIELDS = {"return_number", "number_of_returns", "classification", "withheld", "overlap", "scanner_channel"}
_LAYER_OF = {
    "intensity": Layers.INTENSITY,
    "user_data": Layers.USER_DATA,
    "source_id_digit": Layers.POINT_SOURCE_ID,
    "point_source_id": Layers.POINT_SOURCE_ID,
    "gps_time": Layers.GPS_TIME,
    RECORDED: Layers.INTENSITY | Layers.ALL_EXTRA_BYTES,
}
_EXTRA_BYTES = b"LASF_Spec".ljust(16, b"\0") + b"\x04\0"
_POINTWISE = b"\x01"  # the oldest LAZ, which only laszip reads


class Node(NamedTuple):
    """A chunk of a COPC file."""

    start: int
    length: int
    points: int


@dataclass(frozen=True, eq=False)
class CloudFile:
    """A file as its header describes it, or points in memory that stand in for one."""

    path: Location
    relative: Path
    count: int
    low: np.ndarray  # the corners, in the file's units
    high: np.ndarray
    scales: np.ndarray
    offsets: np.ndarray
    stated: StatedCrs
    point_format: laspy.PointFormat
    start: int  # the byte at which the points begin
    compression: bytes  # the laszip record, if any
    unit: float = 1.0  # in metres, settled for the survey as a whole
    z_unit: float = 1.0
    level: float = 0.0  # metres from which Z is counted; 0 unless local coordinates lie very far from it
    data: laspy.LasData | None = None
    records_path: Path | None = None  # where another format's points are kept as LAS records
    header: laspy.LasHeader | None = None  # for points that are not in a LAS file
    z_steps: int = 1  # stored units in the true resolution of Z
    channel_code: ChannelCode | None = None
    octree: Any = None  # the COPC record, if any
    nodes: tuple[Node, ...] = ()  # where this is only a piece of a COPC file

    @property
    def to_ticks(self) -> np.ndarray:
        """Scale and offset, in two rows, from the stored X, Y and Z to ticks."""
        in_metres = np.array([self.scales, self.offsets]) * [self.unit, self.unit, self.z_unit]
        in_metres[1, 2] -= self.level
        return in_metres * TICKS

    @property
    def z_resolution(self) -> float:
        """In ticks."""
        return max(round(float(self.to_ticks[0, 2]) * self.z_steps, 6), 1.0)

    @property
    def box(self) -> Box:
        # Headers often hold bounds from before the coordinates were rounded.
        box = Box(*(np.concatenate([self.low[:2], self.high[:2]]) * self.unit * TICKS).tolist())
        return box.grown(float(np.abs(self.to_ticks[0, :2]).max()) + 1)

    def batches(self, size: int, *, parallel: bool, fields: Collection[str] | None = None) -> Iterator[np.ndarray]:
        """The raw records in order. Newer formats skip what `fields` does not name, which then holds junk."""
        if fields is not None and self.channel_code:
            fields = {*fields, *filter(None, [self.channel_code.field])}
        if self.data is not None:
            yield from (self.data.points.array[start : start + size] for start in range(0, self.count, size))
        elif self.nodes:
            yield self._decoded_nodes(fields)
        elif self.compression[:1] == _POINTWISE:
            with _reading(self.path), self.path.open("rb") as stream:
                reader = laspy.open(stream, laz_backend=LazBackend.Laszip, closefd=False)
                yield from (records.array for records in reader.chunk_iterator(size))
        else:
            with _reading(self.path), (self.records_path or self.path).open("rb") as stream:
                stream.seek(self.start)
                fill: Callable[..., object] = stream.readinto
                if self.compression:
                    threads = parallel and self.count > LAZ_CHUNK
                    decoder = lazrs.ParLasZipDecompressor if threads else lazrs.LasZipDecompressor
                    fill = decoder(stream, self.compression, _layers(fields).to_lazrs()).decompress_many
                for start in range(0, self.count, size):
                    # laspy would first clear this memory, on one core and with all others waiting.
                    records = np.empty(min(size, self.count - start), self.point_format.dtype())
                    if fill(records.view(np.uint8)) not in (None, records.nbytes):
                        raise EOFError("it ends early")
                    yield records

    def _decoded_nodes(self, fields: Collection[str] | None) -> np.ndarray:
        records, chunks = np.empty(self.count, self.point_format.dtype()), []
        with _reading(self.path), self.path.open("rb") as stream:
            for node in self.nodes:
                stream.seek(node.start)
                chunks.append(stream.read(node.length))
            table, layers = [(node.points, node.length) for node in self.nodes], _layers(fields).to_lazrs()
            lazrs.decompress_points_with_chunk_table(
                b"".join(chunks), self.compression, records.view(np.uint8), table, layers
            )
        return records

    def read_header(self) -> laspy.LasHeader:
        """A copy that is free to change."""
        if self.header is not None:
            return deepcopy(self.header)
        return _read_header(self.path)


def _layers(fields: Collection[str] | None) -> Layers:
    if fields is None:
        return Layers.all()
    layers = _ALWAYS_DECODED
    for field in set(fields) - _BASIC_FIELDS:
        layers |= _LAYER_OF.get(field, Layers.all())
    return layers


def describe(path: Location, relative: Path, header: laspy.LasHeader) -> CloudFile:
    laszip = header.vlrs.get("LasZipVlr") if header.are_points_compressed else []
    # laspy reads the extra bytes' marks for missing values, but does not pass them on.
    marks = {
        each.format_name(): each.no_data
        for vlr in header.vlrs.get("ExtraBytesVlr")
        for each in vlr.extra_bytes_structs
        if each.data_type
    }
    point_format = deepcopy(header.point_format) if marks else header.point_format
    for position, each in enumerate(point_format.dimensions if marks else ()):
        point_format.dimensions[position] = each._replace(no_data=marks.get(each.name))
    return CloudFile(
        path,
        relative,
        count=header.point_count,
        low=np.array(header.mins),
        high=np.array(header.maxs),
        scales=header.scales,
        offsets=header.offsets,
        stated=stated_crs(header),
        point_format=point_format,
        start=header.offset_to_point_data,
        compression=bytes(laszip[0].record_data) if laszip else b"",
        octree=next(iter(header.vlrs.get("CopcInfoVlr")), None) if laszip else None,
    )


def _read_header(path: Location) -> laspy.LasHeader:
    with _reading(path), path.open("rb") as stream:
        try:
            return laspy.LasHeader.read_from(stream, read_evlrs=True)
        except laspy.LaspyException:
            # With a wrong description of the extra bytes hidden, they are still carried along, unnamed.
            stream.seek(0)
            start = stream.read(2**20).replace(_EXTRA_BYTES, _EXTRA_BYTES.replace(b"Spec", b"Hide"))
            header = laspy.LasHeader.read_from(io.BytesIO(start))
            header.vlrs[:] = [record for record in header.vlrs if record.user_id != "LASF_Hide"]
            header.read_evlrs(stream)
            return header


def open_las(path: Location, relative: Path) -> CloudFile:
    """Read the header and check it against the file's length and first point, so that faults show before long work."""
    header = _read_header(path)
    file = describe(path, relative, header)
    (_check_end if file.compression else _check_length)(file, header)
    if file.count == 0:
        return file
    if not (np.isfinite([file.scales, file.offsets]).all() and (file.scales > 0).all()):
        raise DamagedError(f"{path} has impossible scales or offsets in its header. Export or download it again.")
    first = next(file.batches(1, parallel=False))
    position, slack = np.array([first[axis][0] for axis in "XYZ"]) * file.scales + file.offsets, 2 * file.scales
    plausible = (np.abs([file.low, file.high]) < 1e9).all()
    if plausible and (file.low - slack <= position).all() and (position <= file.high + slack).all():
        return file
    return measured(file)


def measured(file: CloudFile) -> CloudFile:
    """With corners taken from the points."""
    ends = [
        [[pick(records[axis]) for axis in "XYZ"] for pick in (np.min, np.max)]
        for records in file.batches(20 * LAZ_CHUNK, parallel=True, fields=())
    ]
    corners = np.reshape(ends, (-1, 3)) * file.scales + file.offsets
    return replace(file, low=corners.min(axis=0), high=corners.max(axis=0))


def stated_bounds(path: Location) -> Bounds | None:
    """What the header of a damaged file still tells of its place."""
    with suppress(struct.error), path.open("rb") as stream:
        signature, east, west, north, south = struct.unpack("<4s175x4d", stream.read(211))
        if signature == b"LASF" and -1e9 < west < east < 1e9 and -1e9 < south < north < 1e9:
            return west, south, east, north
    return None


def _size(path: Location) -> int:
    return path.stat().st_size if isinstance(path, Path) else path.size


def _check_end(file: CloudFile, header: laspy.LasHeader) -> None:
    """A LAZ file says at its start where its table of chunks lies, which is after the points."""
    if file.count and file.compression[:1] != _POINTWISE:
        with _reading(file.path), file.path.open("rb") as stream:
            stream.seek(file.start)
            if struct.unpack("<q", stream.read(8))[0] + 8 > _size(file.path):
                raise EOFError("it was not written or copied to the end")


def _check_length(file: CloudFile, header: laspy.LasHeader) -> None:
    path = file.path
    ends = (_size(path), header.start_of_first_evlr, header.start_of_waveform_data_packet_record)
    end = min((end for end in ends if end >= header.offset_to_point_data), default=header.offset_to_point_data)
    present, spare = divmod(end - header.offset_to_point_data, header.point_format.size)
    # Padding after the points is rarely a whole number of them.
    if present < header.point_count or (present > header.point_count and not (spare and header.point_count)):
        raise DamagedError(
            f"{path} holds {present:,} points, but its header says {header.point_count:,}. "
            "It was not written or copied to the end: export or download it again."
        )


@contextmanager
def _reading(path: Location) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt, SystemExit, GeneratorExit, LandechoError:
        raise
    except BaseException as error:  # a panic in the decoder is no Exception
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise  # a fault of the disk, which must not be skipped as one of the file
        raise DamagedError(
            f"{path} is damaged, or is not a LAS or LAZ file ({error}). Export or download it again, or move it away."
        ) from error
