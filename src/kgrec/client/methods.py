"""Lets one description of a route serve as a method of both clients."""

from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any, Concatenate, Protocol, overload

from .call import Call


class Blocking(Protocol):
    def send[R](self, call: Call[R], /) -> R: ...

    def close(self) -> None: ...


class Awaiting(Protocol):
    async def send[R](self, call: Call[R], /) -> R: ...

    async def aclose(self) -> None: ...


class route[**P, R]:
    """Makes a method that describes a call into one that sends it, typed for each kind of client."""

    def __init__(self, describe: Callable[Concatenate[Any, P], Call[R]]) -> None:
        self.describe = describe

    @overload
    def __get__(self, client: Blocking, owner: type) -> Callable[P, R]: ...

    @overload
    def __get__(self, client: Awaiting, owner: type) -> Callable[P, Coroutine[Any, Any, R]]: ...

    def __get__(self, client: Any, owner: type) -> Any:
        @wraps(self.describe)
        def method(client: Any, /, *args: P.args, **kwargs: P.kwargs) -> Any:
            return client.send(self.describe(client, *args, **kwargs))

        return method.__get__(client, owner)
