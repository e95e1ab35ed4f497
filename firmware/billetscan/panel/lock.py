"""Trades the password for a token that soon expires, and slows guessing."""

import asyncio
import math
import secrets
import time
from collections import deque

from billetscan.panel.password import Hashed, stored_password

IDLE_S = 900

_WINDOW_S = 60
_GUESSES_EACH, _GUESSES_IN_ALL = 5, 30  # in a window: for one address, and for all
_MOST_TOKENS = 64


class LockedError(Exception):
    def __init__(self, status: int, text: str) -> None:
        super().__init__(text)
        self.status = status


class Lock:
    def __init__(self, state_dir: str) -> None:
        self._state_dir = state_dir
        self._tokens: dict[str, tuple[Hashed, float]] = {}  # the password it was given for, and its last use
        self._guesses: deque[tuple[float, str]] = deque()
        self._hashing = asyncio.Lock()

    async def open(self, password: str, client: str) -> str:
        hashed, guess = self._password(), (time.monotonic(), client)
        self._throttle(*guess)
        self._guesses.append(guess)  # before the hash, so that guesses sent at once count too
        async with self._hashing:
            if not await asyncio.to_thread(hashed.matches, password):
                raise LockedError(401, "the password is wrong")
        if guess in self._guesses:
            self._guesses.remove(guess)
        token = secrets.token_urlsafe()
        self._tokens = dict(list(self._tokens.items())[1 - _MOST_TOKENS :]) | {
            token: (hashed, time.monotonic())
        }
        return token

    def check(self, token: str) -> None:
        hashed, now_s = self._password(), time.monotonic()
        given_for, used_s = self._tokens.get(token, (None, -math.inf))
        if given_for != hashed or now_s - used_s > IDLE_S:
            raise LockedError(401, "this needs the password")
        self._tokens[token] = hashed, now_s

    def close(self, token: str) -> None:
        self._tokens.pop(token, None)

    def _password(self) -> Hashed:
        if hashed := stored_password(self._state_dir):
            return hashed
        raise LockedError(403, "no password is set; on the box, run `billetscan password CONFIG`")

    def _throttle(self, now_s: float, client: str) -> None:
        while self._guesses and self._guesses[0][0] < now_s - _WINDOW_S:
            self._guesses.popleft()
        own = sum(guesser == client for _, guesser in self._guesses)
        if own >= _GUESSES_EACH or len(self._guesses) >= _GUESSES_IN_ALL:
            raise LockedError(429, "too many wrong passwords; try again in a minute")
