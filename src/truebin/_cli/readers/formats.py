"""Tells the format by the first bytes, so that a pipe is read just as a file is."""

from __future__ import annotations

import re

from truebin._cli.options import TextOptions
from truebin._cli.readers.reader import Reader
from truebin._cli.source import WORKBOOK_PARTS, Source

# Other libraries put their histograms under names, and their keys in any order.
_SAVED_HISTOGRAM = re.compile(
    rb'\s*\{\s*("[^"]*":\s*\{\s*)?"(uhi_schema":|writer_info":|axes":\s*\[\s*\{[^}]*"(under|over)flow")'
)
_REFUSED = {
    rb"\x80[\x02-\x05]": "a pickle is never loaded, because it can run code",
    rb"\x89HDF": "HDF5 is not read; save the data as .npy or Parquet",
    rb"FEA1\0": "Feather version 1 is not read; save the data in version 2",
    rb"ORC[\x00-\x20]|Obj\x01": "ORC and Avro are not read; save the data as Parquet",
    rb"(?s).{257}ustar": "a tar archive is not read; unpack it",
    rb"%PDF-|\{\\rtf": "it is a document, and no table; save the table as CSV",
    rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|svg|table)": "HTML and XML are not read",
}


def is_saved_histogram(source: Source) -> bool:
    with source.blamed():
        return _SAVED_HISTOGRAM.match(source.head(512)) is not None


def open_reader(source: Source, text: TextOptions) -> Reader:
    """Each reader is imported when it is needed: pyarrow takes longer than a small file does."""
    start = source.head(512)
    if not start:
        raise source.error("it is empty")
    if start.startswith(b"\x93NUMPY"):
        from truebin._cli.readers.npy import NpyReader

        return NpyReader(source.uncompressed())
    if re.match(rb"PK(\x03\x04|\x05\x06)|\xd0\xcf\x11\xe0", start):
        return _open_archive(source.uncompressed(), text)
    if re.match(rb"(?s).{4}\x00{4}\{", start) or source.name.suffix == ".safetensors":
        from truebin._cli.readers.tensors import SafetensorsReader

        return SafetensorsReader(source.uncompressed())
    if start.startswith(b"PAR1\x15") or source.name.suffix == ".parquet":
        from truebin._cli.readers.int96 import Int96Reader
        from truebin._cli.readers.parquet import ParquetReader

        reader = ParquetReader(source.uncompressed())
        return Int96Reader(reader.source) if reader.has_int96 else reader
    if start.startswith((b"ARROW1\0", b"\xff\xff\xff\xff")):
        from truebin._cli.readers.arrow import ArrowReader

        return ArrowReader(source.uncompressed())
    for magic, cause in _REFUSED.items():
        if re.match(magic, start):
            raise source.error(cause)
    from truebin._cli.text.formats import open_text

    return open_text(source, text)


def _open_archive(source: Source, text: TextOptions) -> Reader:
    """Old Excel files are archives too, of another kind than zip."""
    import zipfile

    size = source.size
    if source.head(2) == b"PK":
        with source.stored() as file, zipfile.ZipFile(file) as archive:
            parts = {part.filename: part.file_size for part in archive.infolist()}
        if not WORKBOOK_PARTS & parts.keys():
            from truebin._cli.readers.npy import NpzReader

            return NpzReader(source)
        size = sum(parts.values())
    from truebin._cli.readers.workbook import open_workbook

    return open_workbook(source, size, text)
