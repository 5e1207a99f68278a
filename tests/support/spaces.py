def violations(space, argv):
    """Why `space` must never propose `argv`. It is worked out apart from `Space.repair`, in order to judge that."""
    parsed = space.parse(argv)
    given = set(parsed.settings.values())
    unknown = [f"{flag} is not in the space" for flag in parsed.extra]
    conflicts = [" conflicts with ".join(flags) for flags in space.conflicts if given.issuperset(flags)]
    unmet = [f"{flag} needs {needed}" for flag, needed in space.needs.items() if flag in given and set(needed) - given]
    return unknown + conflicts + unmet
