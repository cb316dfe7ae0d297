"""Chooses a file's reader by its first bytes, so that a pipe is read just as a file is."""

from __future__ import annotations

import re

from truebin._cli.options import TextOptions
from truebin._cli.readers.reader import Reader
from truebin._cli.source import WORKBOOK_PARTS, Source

_HEAD_BYTES = 512  # So many tell the format.
# The start of UHI's JSON. Other libraries may put a histogram under a name, and order its keys
# in any way.
_SAVED_HISTOGRAM = re.compile(
    rb'\s*\{\s*("[^"]*":\s*\{\s*)?"(uhi_schema":|writer_info":|axes":\s*\[\s*\{[^}]*"(under|over)flow")'
)
_REFUSED = {  # Formats that are recognised only to say why they are not read.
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
        return _SAVED_HISTOGRAM.match(source.head(_HEAD_BYTES)) is not None


def open_reader(source: Source, text: TextOptions) -> Reader:
    """Returns the reader for a file's format, or raises an InputError.

    Each reader is imported only when it is needed, since importing pyarrow takes longer than
    reading a small file does.
    """
    start = source.head(_HEAD_BYTES)
    if not start:
        raise source.error("it is empty")
    if start.startswith(b"\x93NUMPY"):
        from truebin._cli.readers.npy import NpyReader

        return NpyReader(source.uncompressed())
    if re.match(rb"PK(\x03\x04|\x05\x06)|\xd0\xcf\x11\xe0", start):  # Zip, or old Excel.
        return _open_archive(source.uncompressed(), text)
    # safetensors has no magic bytes. It starts with the 64-bit length of its header, which is JSON.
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
    """Opens a workbook or an .npz file. Both are zip archives, except for old Excel files."""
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
