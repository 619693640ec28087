"""Writing raw records as a LAS or LAZ file."""

from collections.abc import Iterable
from pathlib import Path

import laspy
import numpy as np
from laspy import LazBackend
from pyproj import CRS

from landecho.formats.guarded_files import guarded
from landecho.formats.provenance import Record
from landecho.formats.stamps import CLOUD_RECORD, cloud_stamp


def write_cloud(
    path: Path,
    header: laspy.LasHeader,
    batches: Iterable[np.ndarray],
    *,
    crs: CRS | None,
    parallel: bool,
    record: Record | None = None,
) -> None:
    """Write raw records under a source's header, with `crs` in place of its own where one is given."""
    for records in (header.vlrs, header.evlrs or []):
        # A COPC index describes where the points were in the source.
        records[:] = [each for each in records if each.user_id not in ("copc", CLOUD_RECORD[0])]
        if crs is not None:
            records[:] = [each for each in records if each.user_id != "LASF_Projection"]
    if crs is not None:
        _state_crs(header, crs)
    if header.version.minor == 0:
        header.version = laspy.header.Version(1, 1)  # the same layout; laspy does not write 1.0
    if record:
        header.vlrs.append(laspy.VLR(*CLOUD_RECORD, "provenance", cloud_stamp(record)))
    backend = LazBackend.LazrsParallel if parallel else LazBackend.Lazrs
    if header.point_format.has_waveform_packet:
        backend = LazBackend.Laszip
        if not header.evlrs:
            header.start_of_waveform_data_packet_record, header.global_encoding.waveform_data_packets_internal = (
                0,
                False,
            )
    compress = path.suffix.lower() == ".laz"
    options = {"do_compress": compress, "laz_backend": backend, "encoding_errors": "replace"}
    with guarded() as guard, laspy.open(guard.open(path, "w+b"), "w", header=header, **options) as writer:
        for batch in batches:
            writer.write_points(laspy.PackedPointRecord(batch, header.point_format))
            guard.check()
        if header.evlrs:
            writer.write_evlrs(header.evlrs)


def _state_crs(header: laspy.LasHeader, crs: CRS) -> None:
    if header.point_format.id < 6 and not crs.is_compound and crs.to_epsg():
        header.add_crs(crs)
    else:
        header.vlrs.append(laspy.vlrs.known.WktCoordinateSystemVlr(crs.to_wkt("WKT1_GDAL") or crs.to_wkt()))
        header.global_encoding.wkt = header.version.minor >= 4
