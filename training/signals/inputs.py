"""What a signal is fitted on. Its `fit` takes these, and returns None if the data cannot support it."""

from dataclasses import dataclass

import torch

from kgrec.bundle.format import Part
from kgrec.data.feedback import Feedback
from kgrec.data.snapshot import Snapshot
from kgrec.ranking.preferences import Preferences


@dataclass(frozen=True)
class Inputs:
    snapshot: Snapshot
    preferences: Preferences  # of every user, as serving would read them
    feedback: Feedback
    kdgat: Part
    content: Part
    has_times: bool
    is_replayed: bool  # the ranker learns from visits after a cut in time
    repeated_kinds: list[str]  # of event, which people repeat with the same items
    device: torch.device

    @property
    def item_count(self) -> int:
        return len(self.snapshot.item_ids)
