"""From what `--target` says to a `Target`: a class of this package that has that name, or another package's."""

from functools import cache
from importlib.metadata import entry_points

from flagopt.host.discovery import subclasses_in
from flagopt.model.errors import BadTargetName, unknown
from flagopt.model.redaction import public_target
from flagopt.targets.base import Target, TargetRequest


@cache
def built_in_targets() -> dict[str, type[Target]]:
    """By each of their `names`."""
    classes = subclasses_in("flagopt.targets", Target)  # type: ignore[type-abstract]
    return {name: each for each in classes for name in each.names}


def built_in_class(name: str) -> type[Target] | None:
    """A name with a colon is known by what comes before it, as in `ssh://pi@board`."""
    wanted = name.lower().partition(":")[:2]
    return next((each for known, each in built_in_targets().items() if known.partition(":")[:2] == wanted), None)


def open_target(request: TargetRequest) -> Target:
    if built_in := built_in_class(request.name):
        return built_in(request)  # type: ignore[call-arg]
    kind = request.name.lower().partition(":")[0]
    added = {point.name.lower(): point for point in entry_points(group="flagopt.targets")}
    if kind in added:
        target: Target = added[kind].load()(request)
        return target
    error = unknown("target", public_target(request.name), [*built_in_targets(), *added])
    raise BadTargetName(error.problem, f"Did you mean 'ssh://{request.name}'?" if "@" in kind else error.fix)
