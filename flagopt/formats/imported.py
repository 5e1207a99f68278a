"""What all imports share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from pydantic import ValidationError

from flagopt.model.errors import InputError
from flagopt.model.goal import Goal
from flagopt.model.snapshot import SearchPosition
from flagopt.model.trial import Trial


@contextmanager
def reading(what: str) -> Iterator[None]:
    """Turns any way in which a document can have the wrong shape into one message."""
    try:
        yield
    except ValidationError as invalid:
        error = invalid.errors()[0]
        raise InputError(f"{what} is damaged: {'.'.join(map(str, error['loc']))}: {error['msg']}", _FIX) from None
    except (ValueError, TypeError, AttributeError, LookupError, RecursionError, OverflowError) as error:
        raise InputError(
            f"{what} is damaged: {f'it has no {error}' if isinstance(error, KeyError) else error}", _FIX
        ) from None


_FIX = "Nothing was changed. Get or export it again."


def ranked(goal: Goal, trials: Sequence[Trial]) -> dict[int, SearchPosition]:
    """Positions for trials that come without any. The front is picked from those marked, whenever it is read."""
    fit = [trial.ok and goal.admits(trial.values) for trial in trials]
    return {trial.number: SearchPosition(order, fit[order], fit[order]) for order, trial in enumerate(trials)}
