"""What tends to come soon after the latest items of a history."""

from .base import Column
from .item_matrix import ItemMatrix


class Transitions(ItemMatrix):
    columns = Column("all"), Column("recent", 0.1), Column("latest", 0.2), Column("rated")
    reach = 60
