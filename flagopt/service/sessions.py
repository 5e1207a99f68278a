"""Browsers that are logged in. The server keeps the list, so that a copied cookie ends with its login."""

import secrets
import time
from collections.abc import Callable

LOGIN_SECONDS = 12 * 3600


class Sessions:
    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self._clock, self._ends = clock, dict[str, float]()

    def begin(self) -> str:
        self._ends = {key: end for key, end in self._ends.items() if end > self._clock()}
        self._ends[key := secrets.token_urlsafe(32)] = self._clock() + LOGIN_SECONDS
        return key

    def end(self, key: str) -> None:
        self._ends.pop(key, None)

    def is_open(self, key: str) -> bool:
        return self._ends.get(key, 0) > self._clock()
