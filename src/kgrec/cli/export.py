from ..errors import KgrecError


def export() -> None:
    """Write stored data as CSV or Parquet."""
    raise KgrecError("Export is not available yet.")
