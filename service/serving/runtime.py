"""Holds the state of one API process, and lets a route reach it."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import Depends, Request

from kgrec.data.history import NO_EVENTS, Profile
from kgrec.errors import InvalidInput
from kgrec.schema.records import Action, Event
from kgrec.settings import Settings
from kgrec.store.database import Database

from . import batched
from .batcher import Batcher
from .cache import open_cache
from .follower import Follower, View
from .pools import Pools
from .writer import Writer


class Runtime:
    def __init__(self, database: Database, settings: Settings) -> None:
        self.database, self.settings = database, settings
        self.follower = Follower(database, settings)
        self._cache = open_cache(settings)
        self.pools = Pools(self._cache)
        self.citations = Batcher(batched.citations)
        self.predictions = Batcher(batched.predictions)
        self.writer = Writer(database)

    async def profile(
        self, view: View, user_id: str | None, history: Sequence[Action] = ()
    ) -> tuple[Profile, bool]:
        """Return the profile of a stored user, unstored events or both, and whether it is stale."""
        self._check_ratings(history, "history.")
        profile, stale = Profile(NO_EVENTS, {}), view.stale
        if user_id is not None:
            profile, stale = await self.follower.profile(view, user_id)
        return view.live.profiles.extended(profile, history), stale

    async def store(self, batch: Sequence[Event]) -> int:
        """Return the number of new events, once they are durable."""
        self._check_ratings(batch, "")
        return await self.writer.store(batch)

    async def close(self) -> None:
        await self.follower.close()
        if self._cache:
            await self._cache.close()
        self.database.close()

    def _check_ratings(self, actions: Sequence[Action], prefix: str) -> None:
        if scale := self.settings.rating_scale:
            for position, action in enumerate(actions):
                if action.rating is not None and not scale[0] <= action.rating <= scale[1]:
                    raise InvalidInput(
                        f"{prefix}{position}.rating: {action.rating:g} "
                        f"is outside the scale of {scale[0]:g} to {scale[1]:g}"
                    )


def runtime_of(request: Request) -> Runtime:
    runtime: Runtime = request.app.state.runtime
    return runtime


async def _on_the_event_loop(request: Request) -> Runtime:
    """FastAPI would hand a dependency that is not async to a thread."""
    return runtime_of(request)


RuntimeDep = Annotated[Runtime, Depends(_on_the_event_loop)]
