"""Putting the provenance record into each kind of output, and reading it back."""

import json
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from landecho.formats.guarded_files import guarded
from landecho.formats.provenance import Record, abridged, anonymous

TAG, MODEL_MEMBER, SIDECAR = "LANDECHO_PROVENANCE", "provenance.json", ".provenance.json"
CLOUD_RECORD = ("landecho", 1)  # the user and record id of a LAS file's VLR

_GEOPACKAGE_TABLES = """
CREATE TABLE IF NOT EXISTS gpkg_metadata (id INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL,
    md_scope TEXT NOT NULL DEFAULT 'dataset', md_standard_uri TEXT NOT NULL,
    mime_type TEXT NOT NULL DEFAULT 'text/xml', metadata TEXT NOT NULL DEFAULT '');
CREATE TABLE IF NOT EXISTS gpkg_metadata_reference (reference_scope TEXT NOT NULL, table_name TEXT, column_name TEXT,
    row_id_value INTEGER, timestamp DATETIME NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ','now')),
    md_file_id INTEGER NOT NULL REFERENCES gpkg_metadata(id), md_parent_id INTEGER REFERENCES gpkg_metadata(id));
CREATE TABLE IF NOT EXISTS gpkg_extensions (table_name TEXT, column_name TEXT, extension_name TEXT NOT NULL,
    definition TEXT NOT NULL, scope TEXT NOT NULL, UNIQUE (table_name, column_name, extension_name));
DELETE FROM gpkg_extensions WHERE extension_name = 'gpkg_metadata';
INSERT INTO gpkg_extensions SELECT name, NULL, 'gpkg_metadata', 'http://www.geopackage.org/spec120/#extension_metadata',
    'read-write' FROM sqlite_master WHERE name IN ('gpkg_metadata', 'gpkg_metadata_reference');
"""


def stamp(path: Path, record: Record) -> bool:
    """Whether the file's format has a place for the record. Clouds get theirs as they are written."""
    suffix, text = path.suffix.lower(), json.dumps(abridged(record))
    if suffix in (".tif", ".tiff"):
        from landecho.formats.raster_files import opened

        with guarded() as guard, opened(path, "r+", opener=guard.open) as raster:
            raster.update_tags(**{TAG: text, "TIFFTAG_SOFTWARE": f"Landecho {record['landecho']}"})
    elif suffix == ".gpkg":
        _stamp_geopackage(path, text)
    elif suffix == ".parquet":
        import pyarrow.parquet

        table = pyarrow.parquet.read_table(path)
        pyarrow.parquet.write_table(table.replace_schema_metadata((table.schema.metadata or {}) | {TAG: text}), path)
    elif suffix == ".landecho":
        import zipfile

        with zipfile.ZipFile(path, "a") as archive:
            archive.writestr(zipfile.ZipInfo(MODEL_MEMBER), json.dumps(anonymous(record), indent=2))
    else:
        return False
    return True


def cloud_stamp(record: Record) -> bytes:
    """A VLR holds at most 64 kB, so long lists give way."""
    shorter: Record = record | {"holes": record["holes"][:20], "inputs": record["inputs"][:20], "sources": {}}
    versions: list[Record] = [abridged(record), shorter, shorter | {"settings": {}}]
    texts = (json.dumps(each).encode() for each in versions)
    return next(text for text in texts if len(text) < 2**16)


def _stamp_geopackage(path: Path, text: str) -> None:
    """As GDAL keeps a dataset's metadata, so that `ogrinfo` and QGIS show it."""
    import sqlite3
    from html import escape

    item = (
        f'<GDALMultiDomainMetadata><Metadata><MDI key="{TAG}">{escape(text)}</MDI></Metadata></GDALMultiDomainMetadata>'
    )
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(f"PRAGMA synchronous = OFF; {_GEOPACKAGE_TABLES}")
        row = database.execute(
            "INSERT INTO gpkg_metadata (md_standard_uri, metadata) VALUES ('http://gdal.org', ?)", [item]
        ).lastrowid
        database.execute(
            "INSERT INTO gpkg_metadata_reference (reference_scope, md_file_id) VALUES ('geopackage', ?)", [row]
        )


def read_stamp(path: Path) -> Record | None:
    """The record of a raster, vector file, table, cloud or model. None if it has none that can be read."""
    with suppress(Exception):  # each library has its own for a damaged file, which its reader then reports
        record = json.loads(_stamp_text(path))
        return record if isinstance(record["landecho"], str) else None
    return None


def _stamp_text(path: Path) -> Any:
    suffix, text = path.suffix.lower(), None
    if (sidecar := path.with_name(path.name + SIDECAR)).is_file():
        text = sidecar.read_bytes()
    elif suffix in (".tif", ".tiff"):
        from landecho.formats.raster_files import open_raster

        with open_raster(path, "Copy it again.") as raster:
            text = raster.tags().get(TAG)
    elif suffix == ".gpkg":
        import pyogrio

        text = (pyogrio.read_info(path, layer=0)["dataset_metadata"] or {}).get(TAG)
    elif suffix == ".parquet":
        import pyarrow.parquet

        text = (pyarrow.parquet.read_schema(path).metadata or {}).get(TAG.encode())
    elif suffix == ".landecho":
        import zipfile

        with zipfile.ZipFile(path) as archive:
            text = archive.read(MODEL_MEMBER) if MODEL_MEMBER in archive.namelist() else None
    elif suffix in (".las", ".laz"):
        import laspy

        with laspy.open(path) as reader:
            text = next((each.record_data for each in reader.header.vlrs if each.user_id == CLOUD_RECORD[0]), None)
    return text
