import numpy as np

from kgrec.rating.raters import NOBODY, Raters


def one_rater(items, ratings=None, stored_row=NOBODY):
    """An undated user, for testing one part of the rating model. Ratings are in standard units."""
    ratings = np.zeros(len(items), np.float32) if ratings is None else np.array(ratings, np.float32)
    return Raters(
        offsets=np.array([0, len(items)]),
        items=np.array(items, np.int32),
        ratings=ratings,
        means=np.array([ratings.mean()], float),
        median_times=np.array([np.nan]),
        stored_rows=np.array([stored_row]),
    )
