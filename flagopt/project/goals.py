"""Keeping a build to what makes programs. Its default goal may go on to flash a board, or to deploy.

The build system is asked what it would do, so nothing is run in order to find out.
"""

import os
import re
import shlex
import textwrap
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path, PurePath

from flagopt.model.command_line import SOURCE_SUFFIXES

DryRun = Callable[[str], str]
"""Runs a shell command where the build's would run, and gives its output."""

_ONE_COMMAND = re.compile(r"((?:cd \S+ && )?)((?:make clean && )?)((?:[^;&|<>()`\n]|\(nproc\))+)")
_WORD = re.compile(r"""(?:[^\s'"]|'[^']*'|"[^"]*")+""")
_TAKES_A_VALUE = re.compile(r"-[CfIoW]|--(directory|file|makefile|include-dir|eval)")
_TRACED = re.compile(r"(?:.+:\d+|<builtin>): (?:update )?target '(.+?)' (?:due to|does not exist)")
_FROM_MAKE = re.compile(r"g?make(?:\[\d+\])?: (?:(Entering|Leaving) directory)?")
_SEPARATORS = set("&|;()")
_BEFORE_A_COMMAND = re.compile(r"\w+=.*|if|then|else|elif|do|fi|done|[!{}]|time|exec")
_STAYS_IN_THE_TREE = re.compile(
    r"true|false|:|exit|cd|ls|cat|mkdir|rm|ln|cp|mv|touch|chmod|cmp|diff|sed|grep|g?make"
    r"|(.*-)?(objcopy|objdump|nm|readelf|strip|ranlib)"
)
_ONLY_READS = re.compile(r"echo|printf|test|\[\[?|awk|stat|wc|du|cut|tr|head|tail|expr|bc|read|set|(.*-)?size")
_CHECKS_SIZE = re.compile(
    r"(?i)(\S*/)?(?=[^/]*(size|budget|usage|fits))"
    r"((check|verify|assert|test|max|limit|fw|firmware|image|bin|binary|code|flash|rom|ram|mem|memory|elf|sizes?|budget"
    r"|usage|fits)[-_]?)+(\.\w+)?"
)
_INTERPRETER = re.compile(r"(ba|da)?sh|python[\d.]*|perl|cmake")


@dataclass(frozen=True)
class Narrowed:
    command: str
    left_out: str
    """The first thing that the original command does, and this one does not."""
    avoided: tuple[str, ...] = ()
    """The lines of a Makefile that no other command must reach either. Those of its tests are not among them."""

    def is_bypassed_by(self, command: str, dry_run: DryRun) -> bool:
        """As by `make check`, where that depends on a default goal which flashes."""
        lines = dry_run(f"{command} --dry-run").replace("\\\n", " ").splitlines() if self.avoided else []
        return any(line in self.avoided for line in lines)

    def note(self, original: str) -> str:
        left_out = textwrap.shorten(self.left_out, 80, placeholder=" ...")
        return f"'{original}' does more than build ({left_out}), so flagopt runs only: {self.command}"


@dataclass
class _Rule:
    target: str
    nested: bool
    """Whether a recursive make runs it."""
    lines: list[str] = field(default_factory=list)
    objects: Collection[str] = ()
    """The names of the files that the whole plan compiles to, whatever their suffix."""

    @property
    def commands(self) -> list[list[str]]:
        return [words for line in self.lines for words in _simple_commands(line)]

    @property
    def links(self) -> list[str]:
        return [output for words in self.commands if (output := _linked(words, self.objects))]

    @property
    def recurses(self) -> bool:
        return any(PurePath(word).name in ("make", "gmake") for words in self.commands for word in words)

    @property
    def writes_its_target(self) -> bool:
        name = PurePath(self.target).name
        words = (word for words in self.commands if words[0] != "touch" for word in words[1:])
        return "." in name.lstrip(".") and any(re.split("[/=]", word)[-1] == name for word in words)


def narrowed(command: str, cwd: Path, tree: Path, wanted: Collection[str], dry_run: DryRun) -> Narrowed | None:
    """A command that links all that `command` does, and the files in `wanted`. `None` if `command` does no more."""
    if not (found := _ONE_COMMAND.fullmatch(command.strip())):
        return None
    enter, clean, words = found[1], found[2], _WORD.findall(found[3])

    def ask(words: Sequence[str]) -> str:
        return dry_run(enter + " ".join(words))

    match [PurePath(words[0]).name, *words[1:]]:
        case ["make" | "gmake", *_]:
            result = _for_make(words, tree, wanted, ask)
        case ["cmake", "--build", folder, *rest] if not {"--target", "-t", "--"} & set(rest):
            rules = cwd / enter[3:-4].strip("'\"") / folder.strip("'\"") / "CMakeFiles" / "Makefile2"
            cmake = [*words, "--target"]
            result = _for_cmake(cmake, rules, tree) if rules.is_file() else _for_ninja(cmake, folder, tree, ask)
        case ["ninja", "-C", folder] | ["meson", "compile", "-C", folder]:
            result = _for_ninja(["ninja", "-C", folder], folder, tree, ask)
        case ["ninja"]:
            result = _for_ninja(words, ".", tree, ask)
        case _:
            return None
    return result and replace(result, command=enter + clean + result.command)


def _for_make(
    words: list[str], tree: Path, wanted: Collection[str], ask: Callable[[Sequence[str]], str]
) -> Narrowed | None:
    def plan(words: Sequence[str]) -> list[_Rule]:
        return _traced_rules(ask([*words, "--dry-run", "--trace", "--print-directory", "--keep-going", "-j1"]))

    rules, names = plan(words), {PurePath(name).name for name in wanted}
    ends = [index for index, rule in enumerate(rules) if rule.links or PurePath(rule.target).name in names]
    if not ends or any(word.startswith("--eval=") for word in words):
        return None
    products = [output for rule in rules for output in rule.links]
    later = [rule for index, rule in enumerate(rules) if index > ends[0] and index not in ends and not rule.recurses]
    acting = [rule for rule in later if not rule.writes_its_target and _acts(rule.commands, products, tree)]
    if not acting:
        return None
    goals = [rules[index].target for index in ends if not rules[index].nested]
    only = [*_without_goals(words), *map(shlex.quote, goals)]
    needed, trailing = plan(only) if goals else [], rules[ends[-1] + 1 :]
    # A rule between two links may feed the second without saying so, unless it takes the first as its argument.
    between = (rule for rule in acting if goals and not rule.nested and _names_any(rule.commands, products))
    unwanted = [rule for rule in (*between, *(each for each in acting if each in trailing)) if rule not in needed]
    if not unwanted:
        return None
    left_out = unwanted[0].lines[0]
    avoided = tuple(line for rule in unwanted if not re.search("check|test", rule.target) for line in rule.lines)
    kept = [rule for rule in rules[: ends[-1] + 1] if rule not in unwanted]
    if sorted(line for rule in kept for line in rule.lines) == sorted(line for rule in needed for line in rule.lines):
        return Narrowed(" ".join(only), left_out, avoided)
    # Those goals would build something else, as when `all` sets variables or recurses. So turn the recipes off.
    silenced = {rule.target for rule in (*unwanted, *trailing) if not rule.recurses} - {rule.target for rule in kept}
    option = shlex.quote(f"{' '.join(sorted(silenced))}: private SHELL = true")
    return Narrowed(" ".join([*words, f"--eval={option}"]), left_out, avoided) if silenced else None


def _traced_rules(trace: str) -> list[_Rule]:
    rules: list[_Rule] = []
    current: list[_Rule | None] = []  # For each level of recursion.
    for line in trace.replace("\\\n", " ").splitlines():
        if said := _FROM_MAKE.match(line):
            current = [*current, None] if said[1] == "Entering" else current[:-1] if said[1] else current
        elif current and (traced := _TRACED.match(line)):
            rules.append(_Rule(traced[1], nested=len(current) > 1))
            current[-1] = rules[-1]
        elif current and current[-1] and line.strip():
            current[-1].lines.append(line)
    compiles = (words for rule in rules for words in rule.commands if "-c" in words)
    objects = {PurePath(output).name for words in compiles for output in _outputs(words)}
    return [replace(rule, objects=objects) for rule in rules]


def _without_goals(words: list[str]) -> Iterator[str]:
    yield words[0]
    for before, word in pairwise(words):
        is_count = before in ("-j", "-l") and (word.isdigit() or "$" in word)
        if word.startswith("-") or "=" in word or is_count or _TAKES_A_VALUE.fullmatch(before):
            yield word


def _for_cmake(words: list[str], rules: Path, tree: Path) -> Narrowed | None:
    """Its Makefiles cannot be run dry, so they are read. Each target has a folder NAME.dir."""
    text, build = rules.read_text(errors="replace"), rules.parents[1]
    default = list(dict.fromkeys(re.findall(r"(?m)^(?:(?!CMakeFiles)\S)*all: (\S+\.dir)/all$", text)))
    compiled = [each for each in default if (build / each / "flags.make").is_file()]
    products = [PurePath(each).stem for each in compiled]
    edges, dependent = re.findall(r"(?m)^(\S+\.dir)/all: (\S+\.dir)/all$", text), set(compiled)
    while more := {target for target, needed in edges if needed in dependent} - dependent:
        dependent |= more
    custom = [each for each in default if each in dependent and each not in compiled]
    for target in (each for each in custom if not any(needed == each and by in compiled for by, needed in edges)):
        recipes = (build / target / "build.make").read_text(errors="replace")
        for line in re.findall(r"(?m)^\t(?!.*\$\(CMAKE_COMMAND\))(.+)", recipes):
            if _acts(_simple_commands(line), products, tree):
                goals = (shlex.quote(PurePath(each).stem) for each in default if each not in custom)
                return Narrowed(" ".join([*words, *goals]), line)
    return None


def _for_ninja(words: list[str], folder: str, tree: Path, ask: Callable[[Sequence[str]], str]) -> Narrowed | None:
    def plan(*goals: str) -> list[str]:
        return ask(["ninja", "-C", folder, "-t", "commands", *goals]).splitlines()

    lines = plan()
    products = list(dict.fromkeys(_Rule("", False, lines).links))
    goals = list(map(shlex.quote, products))
    needed = set(plan(*goals)) if goals else set()
    for line in (each for each in lines if needed and each not in needed):
        if _names_any(commands := _simple_commands(line), products) and _acts(commands, products, tree):
            return Narrowed(" ".join([*words, *goals]), line)
    return None


def _simple_commands(line: str) -> list[list[str]]:
    lexer, commands = shlex.shlex(line, posix=True, punctuation_chars=True), [list[str]()]
    lexer.whitespace_split = True
    with suppress(ValueError):  # Not all that a dry run prints is a command.
        for word in lexer:
            if word and set(word) <= _SEPARATORS:
                commands.append([])
            elif commands[-1] or not _BEFORE_A_COMMAND.fullmatch(word):
                commands[-1].append(word)
    return [words for words in commands if words]


def _outputs(words: list[str]) -> list[str]:
    return [word[2:] or after for word, after in pairwise([*words, ""]) if word.startswith("-o")]


def _linked(words: list[str], objects: Collection[str]) -> str | None:
    """The program or library that a command makes. A compiler can have any name, so it is known by its arguments."""
    if re.fullmatch(r"(.*-)?ar(-[\d.]+)?", PurePath(words[0]).name):
        return next((word for word in words if word.endswith(".a")), None)
    has_input = any(word.endswith((".o", ".obj", ".lo", ".a", *SOURCE_SUFFIXES)) or word[:1] == "@" for word in words)
    has_input |= any(PurePath(word).name in objects for word in words)
    if not (has_input and (outputs := _outputs(words))) or {"-c", "-S", "-E", "-M", "-MM"} & set(words):
        return None
    return None if outputs[-1].endswith((".o", ".h", ".gch", ".pch", *SOURCE_SUFFIXES)) else outputs[-1]


def _names_any(commands: list[list[str]], products: Collection[str]) -> bool:
    """Whether an argument is one of `products`, or a file like it, as fw.bin is like fw.elf."""
    stems = {PurePath(each).stem for each in products}
    return any(stems & set(re.split(r"[\s/=:.@]", word)) for words in commands for word in words[1:])


def _acts(commands: list[list[str]], products: Collection[str], tree: Path) -> bool:
    """Whether they may do more than print, handle files in the tree, and try out a program that was just built."""

    def is_outside(word: str) -> bool:
        return (
            word.startswith(("/", "~", "$"))
            and word != "/dev/null"
            and not Path(os.path.normpath(word)).is_relative_to(tree)
        )

    names = {PurePath(each).name for each in products}
    for program, *arguments in commands:
        others = names - {PurePath(program).name}
        if others != names and not _names_any([[program, *arguments]], others):
            continue
        written = (path for sign, path in pairwise(arguments) if sign.endswith(">"))
        only_reads = _ONLY_READS.fullmatch(PurePath(program).name) and not any("system" in each for each in arguments)
        if _checks_size(program, arguments) or (only_reads and not any(map(is_outside, written))):
            continue
        if not _STAYS_IN_THE_TREE.fullmatch(PurePath(program).name) or any(map(is_outside, arguments)):
            return True
    return False


def _checks_size(program: str, arguments: Sequence[str]) -> bool:
    """Such a check decides whether the build passes, so it stays."""
    scripts = arguments if _INTERPRETER.fullmatch(PurePath(program).name) else []
    return bool(_CHECKS_SIZE.fullmatch(next((word for word in scripts if "." in word and word[0] != "-"), program)))
