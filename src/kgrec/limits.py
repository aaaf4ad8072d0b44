"""Limits on input. Past one, kgrec refuses at once and names it."""

ID_LENGTH = 256
TITLE_LENGTH = 2_000
K = 1_000
OFFSET = 1_000
LIST_LENGTH = 10_000
BODY_BYTES = 16 * 2**20
DETAILS_BYTES = 64 * 2**10  # the attributes, or the metadata, of one item or user, as JSON
NUMBER = 1e15  # the magnitude of a rating or a value
TIMESTAMP = 253_402_300_799  # 9999-12-31, the last date that ISO 8601 spells in four digits
