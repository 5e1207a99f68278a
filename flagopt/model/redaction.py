"""What must not leave this machine in an export, a page or a message: secrets, and the paths of the user's files.

Any argument of a `command:` target or of `--meter` may be a secret, so none is shown.
"""

import os
import re
import shlex
from collections.abc import Container, Iterable, Mapping
from dataclasses import fields, is_dataclass, replace
from functools import lru_cache
from pathlib import PurePath
from typing import Any

HIDDEN = "***"
_SECRET_NAME = r"[\w-]*(?:token|secret|passw(?:or)?d|passphrase|(?:api|access|private)[_-]?key|credentials?)"
_IN_A_URL = re.compile(rf"(?i)(://[^\s/:@]*:)\S*(?=@)|((?:[?&]{_SECRET_NAME}|(?<![\w-])password)=)[^\s&'\"]+")
_ASSIGNED = re.compile(rf"""(?i)(?<![\w-])({_SECRET_NAME}=|--{_SECRET_NAME} |Bearer )(?:'[^']*'|"[^"]*"|[^\s'"])+""")
_PATH_STARTS = r"(?:(?<![\w./~*)}-])|(?<=(?<![\w/.])-[A-Za-z]))"
_FOLDERS = re.compile(rf"{_PATH_STARTS}/(?!/)(?:[^\s/'\"`:,]+/)+")
_LEAST_SECRET = 6

_PROSE = {"diagnostic", "notes", "advice", "reason", "discarded", "findings", "error"}
_TARGETS = {"target", "targets", "machine"}


def without_passwords(text: str) -> str:
    """Those in URLs and connection strings. Every error and every line for the terminal goes through this."""
    return _IN_A_URL.sub(lambda found: (found[1] or found[2]) + HIDDEN, text)


def public_command(command: str) -> str:
    program, *arguments = _words(command) or [""]
    return HIDDEN if "=" in program else PurePath(program).name + f" {HIDDEN}" * bool(arguments)


def public_target(name: str) -> str:
    """Of one target, or of a pool's with commas between them."""
    if len(pool := re.split(r", (?=command:|ssh://)", name)) > 1:
        return ", ".join(map(public_target, pool))
    kind, colon, rest = name.partition(":")
    is_command = kind.lower() == "command" or (" " in rest.strip() and not rest.startswith("//"))
    return f"{kind}:{public_command(rest)}" if colon and is_command else without_passwords(name)


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError:
        return command.split()


class Redactor:
    def __init__(self, commands: Iterable[str] = (), names: Mapping[str, str] | None = None) -> None:
        """`commands` may have echoed their arguments. `names` has what to say in place of a folder or a target."""
        given = {os.environ.get("HOME", ""): "~", **(names or {})}
        self._names = {old: new for old, new in given.items() if old != new and len(old) > 1}
        self._named = re.compile(rf"{_PATH_STARTS}(?:{_any_of(self._names)})(?![\w-]|\.\w)")
        secrets = [value for name, value in os.environ.items() if re.fullmatch(f"(?i){_SECRET_NAME}", name)]
        secrets = [value for value in secrets if len(value) >= _LEAST_SECRET and not os.path.lexists(value)]
        self._secrets = re.compile(_any_of([*secrets, *(each for text in commands for each in _secrets_of(text))]))

    @classmethod
    @lru_cache(16)
    def of(cls, manifest: str, targets: tuple[str, ...] = (), meter: str | None = None) -> "Redactor":
        """For a study with these settings. Paths in its project become relative."""
        commands = [name.partition(":")[2] for name in targets if name.lower().startswith("command:")]
        names = {str(PurePath(manifest).parent): "."} if PurePath(manifest).is_absolute() else {}
        return cls([*commands, *filter(None, [meter])], names)

    def without_secrets(self, said: str) -> str:
        """Of what a command or a program said."""
        return without_passwords(self._secrets.sub(HIDDEN, said))

    def text(self, text: str) -> str:
        """Of a path that is not known, the last part stays."""
        text = _FOLDERS.sub("", self._named.sub(lambda found: self._names[found[0]], text))
        return _ASSIGNED.sub(rf"\1{HIDDEN}", without_passwords(text))

    def data(self, value: Any, keep: Container[str] = (), key: str = "") -> Any:
        """Every string in `value`, however deep, but for those under the keys and fields in `keep`."""
        if key in keep:
            return value
        if type(value) is str:
            return self._string(value, key)
        if isinstance(value, Mapping):
            inherited = key if key in _PROSE else ""
            return {self.data(name): self.data(each, keep, inherited or name) for name, each in value.items()}
        if type(value) in (list, tuple):
            return type(value)(self.data(each, keep, key) for each in value)
        if is_dataclass(value) and not isinstance(value, type):
            return replace(value, **{f.name: self.data(getattr(value, f.name), keep, f.name) for f in fields(value)})
        return value

    def _string(self, value: str, key: str) -> str:
        if key not in _PROSE and value.isalnum():  # Most are, and this is quicker.
            return value
        if key in _TARGETS:
            return public_target(value)
        if key == "meter":
            return public_command(value)
        return self.text(self.without_secrets(value) if key in _PROSE else value)


def _any_of(texts: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(set(texts), key=len, reverse=True))) or "(?!)"


def _secrets_of(command: str) -> set[str]:
    """Each argument that is no option or file, and the parts of it that a tool may repeat."""
    arguments = [word for word in _words(command)[1:] if not os.path.lexists(word)]
    values = [re.sub(r"^(--[\w-]*=?|-\w)", "", word) for word in arguments]
    values += [part for value in values for part in re.split(r"""[\s=:@?&/'",;]+""", value)]
    named = re.findall(rf"(?i){_SECRET_NAME}[= ](\S{{3,}})", " ".join(arguments))
    return {*named, *(value for value in values if len(value) >= _LEAST_SECRET)}
