"""Chooses the reader for a file: by its first bytes where they tell, otherwise by its name."""

import re

from kgrec.files.table import Table

from . import delimited, json_records, movielens, ntriples, parquet, text, workbooks, xml_records
from .loader import Loader
from .sources import Source

WORKBOOK_MARKS = (b"PK\3\4", b"\xd0\xcf\x11\xe0")
JSON_START = re.compile(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"')
XML_START = re.compile(r"\ufeff?\s*<(\?xml|!|[\w:.-]+(\s+[\w:.-]+\s*=|>\s*<))")


def read(loader: Loader, source: Source) -> list[Table]:
    start = source.start(256)
    if start.startswith(b"PAR1"):
        return [parquet.read(loader, source)]
    if start.startswith(WORKBOOK_MARKS):
        return workbooks.read(loader, source)
    published = movielens.encoding_of(source.file_name, source.path.stat().st_size)
    encoding = loader.options.encoding or published or text.encoding_of(source)
    if source.file_name.endswith((".json", ".jsonl", ".ndjson")) or JSON_START.match(start):
        return [json_records.read(loader, source, encoding)]
    if source.file_name.endswith(".nt"):
        return [ntriples.read(loader, source, encoding)]
    if source.file_name.endswith(".xml") or XML_START.match(start.decode(encoding, "ignore")):
        return [xml_records.read(loader, source)]
    return [delimited.read(loader, source, encoding)]
