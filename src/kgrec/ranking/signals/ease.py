"""EASE: a ridge regression of each item on the others."""

from .base import Column
from .item_matrix import ItemMatrix


class Ease(ItemMatrix):
    columns = (
        Column("all", 0.1, 0.2),
        Column("recent", 0.15, None),
        Column("latest", 0, None),
        Column("rated"),
    )
