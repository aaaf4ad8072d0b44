"""These limit input. Past one, kgrec refuses at once and names it."""

ID_LENGTH = 256
TITLE_LENGTH = 2_000
K = 1_000
OFFSET = 1_000
LIST_LENGTH = 10_000
BODY_BYTES = 16 * 2**20
DETAILS_BYTES = 64 * 2**10  # the attributes, or the metadata, of one item or user, as JSON
NUMBER = 1e15  # the magnitude of a rating or a value
TIMESTAMP = 253_402_300_799  # 9999-12-31, the last date that ISO 8601 spells in four digits
FILTER_LENGTH = 20_000
FILTER_DEPTH = 20
FILTER_COMPARISONS = 100
BOOSTS = 10
BOOST_FACTOR = 1_000
FIELDS = 100
BRANCHES = 50  # the facts or paths of one picture of the graph
BATCH_ITEMS = 200_000  # k and offset, summed over one batch of requests
BATCH_ENTRIES = 200_000  # in the lists of a batch's requests, such as their histories
UPLOAD_BYTES = 2 * 2**30
UPLOAD_FILES = 100
REQUESTS_IN_FLIGHT = 512  # in one process
READ_SECONDS, REQUEST_SECONDS = 10, 40  # for a GET, and for any other request but an upload
