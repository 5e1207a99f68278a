"""Delta debugging: the fewest flags or files for which something still holds."""

import math
from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

T = TypeVar("T", bound=Hashable)


def reduce(
    items: Sequence[T],
    holds: Callable[[list[T]], bool],
    prior: Callable[[T], float] = lambda _: 0.05,
    most_tries: float = math.inf,
    stop: Callable[[], bool] = bool,
) -> list[T]:
    """A part of `items` for which `holds` is true, and from which no single item can be removed.

    `prior` is the probability that an item is needed. An item at 1 is never removed. Each try removes the least
    likely items, as many as maximises the expected saving, and a failed try raises their probabilities (Wang and
    others, "Probabilistic Delta Debugging", 2021). So the tries grow with the items kept, not with those given.
    """
    chance = {item: prior(item) for item in items}
    kept, tries = list(chance), 0
    needed_at_length: dict[T, int] = {}
    while tries < most_tries and not stop():
        removable = sorted((item for item in kept if chance[item] < 1), key=chance.__getitem__)
        # An item that was needed may no longer be, now that others have been removed.
        removable = removable or [item for item in kept if needed_at_length.get(item, 0) > len(kept)][:1]
        if not removable:
            break
        count, none_needed = 1, 1 - min(chance[removable[0]], 1)
        while count < len(removable) and (count + 1) * (1 - chance[removable[count]]) > count:
            count, none_needed = count + 1, none_needed * (1 - chance[removable[count]])
        removed, tries = set(removable[:count]), tries + 1
        if holds(rest := [item for item in kept if item not in removed]):
            kept = rest
        elif count == 1:
            chance[removable[0]], needed_at_length[removable[0]] = 1, len(kept)
        else:
            chance |= {item: min(0.99, chance[item] / (1 - none_needed)) for item in removed}
    return kept
