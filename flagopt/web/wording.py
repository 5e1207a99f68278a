"""Messages as a browser or an HTTP client should get them: with no path of the server, and no command to type."""

import re
from collections.abc import Mapping

from flagopt.model.redaction import Redactor
from flagopt.model.settings import PARAMETERS

_COMMAND = re.compile(r"\bflagopt (?:doctor|tune|resume|export|replay|space|init|show|minimize|fuzz|measure)\b|\bsudo ")
_OPTION = re.compile(r"(?<![\w,=-])(--(?!param\b)[a-z][a-z-]+|-o\b)")
_FIELDS = {each.flag: each.keyword for each in PARAMETERS.values() if each.remote}
_FIELDS |= {f"--{name}": name for name in ("format", "pick", "all", "target", "cc")}


class Wording:
    def __init__(self, names: Mapping[str, str]) -> None:
        """`names` has what to say in place of a path or a target."""
        self.plain = Redactor(names=names).text

    def error(self, text: str) -> str:
        """Options get the names of the request's fields, and advice that only a terminal could follow is left out."""
        problem, *advice = (_OPTION.sub(_as_a_field, line) for line in self.plain(text).split("\n"))
        kept = (
            " ".join(each for each in re.split(r"(?<=\.) ", line) if not _needs_a_terminal(each)) for line in advice
        )
        return "\n".join([problem, *filter(None, kept)]).encode(errors="replace").decode()


def _as_a_field(option: re.Match[str]) -> str:
    return f'"{_FIELDS[option[0]]}"' if option[0] in _FIELDS else option[0]


def _needs_a_terminal(sentence: str) -> bool:
    """Advice starts with a capital, which tells it from what a compiler or a program said."""
    return bool(_COMMAND.search(sentence) or (re.match(r"[A-Z][a-z]* ", sentence) and _OPTION.search(sentence)))
