"""The names of a bundle's parts."""

DATA = "data"  # histories and popularity
KDGAT = "kdgat"  # ML-KDGATMoco
CONTENT = "content"  # items' facts, and the regression that places new items
AUTO = "auto"  # item-item matrices and the ranker
RATINGS = "ratings"  # KG-LSTM-UserCF

# What `kgrec train --only` trains or carries over. The parts of one group share their item rows.
GROUPS = {"ranking": (KDGAT, CONTENT, AUTO), "ratings": (RATINGS,)}
