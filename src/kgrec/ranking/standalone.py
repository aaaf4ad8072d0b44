"""A version that answers with no database: its histories and its catalogue are in its bundle."""

from collections.abc import Sequence

from kgrec.bundle.catalogue import item_states
from kgrec.bundle.data import TrainedData
from kgrec.bundle.format import Bundle, Part
from kgrec.bundle.parts import DATA
from kgrec.data.catalogue import Catalogue
from kgrec.data.feedback import Feedback
from kgrec.data.history import Profile
from kgrec.schema.event_types import EventType

from .lists.audience import Population
from .recommender import Recommender


class Standalone:
    def __init__(self, bundle: Bundle, catalogue: Part) -> None:
        self.bundle, self._trained = bundle, TrainedData(bundle.parts[DATA])
        event_types = {name: EventType(**given) for name, given in catalogue.info["event_types"].items()}
        self.feedback = Feedback(self._trained.type_names, event_types)
        self.catalogue = Catalogue(self._trained.items())
        self.catalogue.update(item_states(catalogue))
        self.recommender = Recommender(bundle, self.catalogue, self.feedback, catalogue.info["rating_scale"])

    def user_ids(self) -> list[str]:
        return list(self._trained.user_ids)

    def population(self) -> Population:
        return Population(self.user_ids(), self._trained.log)

    def load_profiles(self, user_ids: Sequence[str]) -> list[Profile]:
        return list(map(self._trained.profile, user_ids))
