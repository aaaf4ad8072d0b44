"""Which calls are tried again, and how soon."""

import random
from typing import Any

import httpx
from tenacity import RetryCallState, retry_if_result, stop_after_attempt

from .call import Call, Outcome

NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
PASSING_STATUSES = (429, 502, 503, 504)
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.1, 5.0


def policy(call: Call[Any], retries: int) -> dict[str, Any]:
    """Tenacity's arguments, for attempts that return their outcome. The last outcome is the result."""

    def is_worth_repeating(outcome: Outcome) -> bool:
        if isinstance(outcome, httpx.Response):
            return call.repeatable and outcome.status_code in PASSING_STATUSES
        return call.repeatable or isinstance(outcome, NEVER_SENT)

    return {
        "retry": retry_if_result(is_worth_repeating),
        "stop": stop_after_attempt(retries + 1),
        "wait": _pause,
        "retry_error_callback": _outcome,
    }


def _outcome(state: RetryCallState) -> Outcome:
    assert state.outcome
    return state.outcome.result()


def _pause(state: RetryCallState) -> float:
    outcome = _outcome(state)
    asked = outcome.headers.get("Retry-After", "") if isinstance(outcome, httpx.Response) else ""
    pause = float(asked) if asked.isdecimal() else FIRST_PAUSE_SECONDS * 2 ** (state.attempt_number - 1)
    return min(pause * random.uniform(1, 1.5), LONGEST_PAUSE_SECONDS)
