"""Limits on files. Past one, kgrec refuses at once and names it."""

UNPACKED_BYTES = 16 * 2**30  # everything that one import's archives hold; also one download
PACKING_RATIO = 250  # unpacked size to packed size; tables reach about 20
SMALL_BYTES = 32 * 2**20  # an archive this small when unpacked may have any ratio
DOWNLOAD_SECONDS = 3600
ARCHIVE_DEPTH = 3
FILES = 10_000
LINE_LENGTH = 1_000_000  # characters
COLUMNS = 1_000
JSON_DEPTH = 32  # also of XML
JSON_BYTES = 64 * 2**20  # one document, which is read whole; JSON Lines has no limit
WORKBOOK_BYTES = 2**30  # unpacked; also of an XML file
SHEET_CELLS = 20_000_000
