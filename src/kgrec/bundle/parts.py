"""The names of a bundle's parts."""

DATA = "data"  # histories and popularity
KDGAT = "kdgat"  # ML-KDGATMoco
CONTENT = "content"  # items' facts, and the regression that places new items
ATTRIBUTES = "attributes"  # what users with each attribute value lean towards
TOGETHER = "together"  # items that share orders
RANKER = "ranker"  # which signals `auto` has, and how it weighs their columns
RATINGS = "ratings"  # KG-LSTM-UserCF
CATALOGUE = "catalogue"  # only in a saved model, which has no store to ask


def signal_part(name: str) -> str:
    return f"signal-{name}"


def model_of(part: str) -> str | None:
    """Return the choice of `kgrec train --only` that trains a part. A model's parts share their item rows."""
    return {DATA: None, CATALOGUE: None, RATINGS: "ratings"}.get(part, "ranking")
