"""Lists that start from items rather than from a user: those alike, and those that go with a basket."""

from functools import partial

from kgrec.data.history import Profile
from kgrec.kernels.arrays import Ints
from kgrec.rules.pages import Pages
from kgrec.rules.scored import Scored
from kgrec.schema.options import ListOptions
from kgrec.schema.replies import Reason

from .explain.reasons import Reasons
from .lists.model import Listing
from .lists.similar import Similarity
from .lists.together import Together


class Related:
    """The anchors are the items that a list starts from. A model must place at least one of them."""

    def __init__(self, similarity: Similarity, together: Together, pages: Pages, reasons: Reasons) -> None:
        self._similarity, self._together, self._pages, self._reasons = similarity, together, pages, reasons

    def places(self, anchors: Ints) -> bool:
        return bool(len(anchors) and self._similarity.subjects(anchors).any())

    def alike(self, anchors: Ints, profile: Profile, options: ListOptions, left_out: Ints) -> Listing:
        head = self._similarity.personalised(self._similarity.nearest(anchors), profile)
        return self._listing(anchors, head, {}, options, left_out)

    def together(self, anchors: Ints, profile: Profile, options: ListOptions, left_out: Ints) -> Listing:
        """List what shared orders with the anchors, and then what is like them."""
        head, sources = self._together.with_all(anchors)
        if len(head.rows):
            head = self._together.complements_first(anchors, self._similarity.tilted(head, profile))
        else:
            head, sources = self._similarity.tilted(self._similarity.nearest(anchors), profile), {}
        return self._listing(anchors, head, sources, options, left_out)

    def _listing(
        self, anchors: Ints, head: Scored, sources: dict[int, int], options: ListOptions, left_out: Ints
    ) -> Listing:
        """`sources` has the anchor that an item shared most orders with."""
        items = self._pages.page(head, partial(self._similarity.cosines, anchors), options, left_out)
        reasons = self._why(anchors, items.rows, sources) if options.explain else None
        return Listing(items, "together" if sources else "similar", reasons)

    def _why(self, anchors: Ints, rows: Ints, sources: dict[int, int]) -> list[list[Reason]]:
        subjects, directions = self._similarity.subjects(anchors), self._similarity.directions(rows)
        is_placed = subjects.any(axis=1)
        closest = anchors[is_placed][(directions @ subjects[is_placed].T).argmax(axis=1)]
        return [
            self._reasons.from_item(sources.get(row, anchor), row, row in sources)
            if direction.any()
            else self._reasons.from_popularity(row)
            for row, anchor, direction in zip(rows.tolist(), closest.tolist(), directions, strict=True)
        ]
