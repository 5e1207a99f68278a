"""Reading what GCC says about its own options, in the formats of 4.9 and everything since."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from flagopt.model.flags import PARAM, stem
from flagopt.space.option import Option, Range

_ENTRY = re.compile(r"^  (-[fm][\w+-]+)(=\S*)?[ \t]*(.*)$", re.MULTILINE)
_RETIRED = re.compile(r"^  (-[fm][\w+-]+)\s+Does nothing", re.MULTILINE)
_PARAM = re.compile(r"^  (--param=[\w-]+)=(?:<(-?\d+),(\d+)>|\S*)\s+(.*)$", re.MULTILINE)
_PARAM_BEFORE_10 = re.compile(r"^  ([a-z][\w-]+)(?:\s+default (-?\d+) minimum (-?\d+) maximum (\d+))?", re.MULTILINE)


@dataclass(frozen=True)
class Param:
    default: int | None = None
    least: int | None = None
    most: int | None = None


@dataclass(frozen=True)
class Listing:
    """The compiler's answers to `-Q --help=...`."""

    optimizers: Mapping[str, str]
    """By level."""
    others: str
    """The common and target listings."""
    params: str
    descriptions: str = field(default="")
    """`--help=common` without `-Q`: before GCC 10, only this tells that a switch does nothing."""

    def honoured(self) -> set[str]:
        """The names of options that exist, are not ignored, and are not another's alias."""
        text = "\n".join((*self.optimizers.values(), self.others))
        names = {
            stem(name)
            for name, _, state in _ENTRY.findall(text)
            if state.strip() != "[ignored]" and not re.match(r"-[a-z]", state)
        }
        return (names - set(_RETIRED.findall(self.descriptions))) | set(self.param_bounds())

    def param_bounds(self) -> dict[str, Param]:
        def number(text: str) -> int | None:
            return int(text) if re.fullmatch(r"-?\d+", text.strip()) else None

        found = {
            name: Param(number(default), number(least) or 0, number(most))
            for name, least, most, default in _PARAM.findall(self.params)
        }
        # In the older format, a maximum of 0 means that there is none.
        return found or {
            PARAM + name: Param(number(default), number(least), number(most) or None)
            for name, default, least, most in _PARAM_BEFORE_10.findall(self.params)
        }

    def enabled_at(self) -> dict[str, tuple[str, ...]]:
        """For each switch whose state is listed, the levels that turn it on."""
        levels: dict[str, tuple[str, ...]] = {}
        for level, text in self.optimizers.items():
            for name, argument, state in _ENTRY.findall(text):
                if not argument and state.strip() in ("[enabled]", "[disabled]"):
                    levels[name] = levels.get(name, ()) + ((level,) if "enabled" in state else ())
        return levels

    def options(self) -> list[Option]:
        """Every optimisation switch, choice and numeric param, as yet without group or safety class."""
        found: dict[str, Option] = {}
        for name, argument, _ in _ENTRY.findall(next(iter(self.optimizers.values()))):
            if name.startswith("-f") and not argument:
                found.setdefault(stem(name), Option.switch(stem(name)))
            elif name.startswith("-f") and (choices := re.fullmatch(r"=\[([\w|-]+)\]", argument)):
                found[name] = Option(name, tuple(f"{name}={value}" for value in choices[1].split("|")))
        for name, param in self.param_bounds().items():
            if param.default is not None:
                values = Range.around(param.default, param.least, param.most)
                found[name] = Option.ranged(name, replace(values, power_of_two=name.endswith("line-size")))
        return [option for option in found.values() if option.flags]
