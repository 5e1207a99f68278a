"""Looking at a space without tuning."""

from typing import Any

from flagopt.compiler.toolchain import find_toolchain
from flagopt.model.platform import Platform
from flagopt.space.definition import DEFAULT_SPACE, load_definition
from flagopt.space.option import Option
from flagopt.space.resolve import fitted_space, modelled_space
from flagopt.space.space import Space
from flagopt.targets.cpus import named_platform
from flagopt.targets.qemu.target import DEFAULT_CPU


def describe_space(name: str | None, cc: str | None = None, cpu: str | None = None) -> dict[str, Any]:
    """A model as it is written; or, given `cc` or a space that is discovered, as it fits that compiler."""
    family = find_toolchain(None, cc).name if cc else DEFAULT_SPACE
    definition = load_definition(name or family, family)
    if not (cc or any(file.discover for _, file in definition.layers)):
        return _document(modelled_space(definition), None)
    toolchain = find_toolchain(None, cc)
    definition.require_for(toolchain.name)
    definition = definition.for_bare_metal() if toolchain.bare_metal else definition
    is_arm = toolchain.arch in ("arm", "aarch64")
    platform = named_platform(toolchain.arch, cpu or DEFAULT_CPU) if is_arm else Platform(toolchain.arch)
    compiler = {"name": toolchain.name, "version": toolchain.version, "target": toolchain.triple}
    return _document(fitted_space(definition, toolchain, platform), compiler)


def _document(space: Space, compiler: dict[str, str] | None) -> dict[str, Any]:
    def option(each: Option) -> dict[str, Any]:
        bounds = {"default": each.range.default, "min": each.range.low, "max": each.range.high} if each.range else {}
        unsafe = {flag: space.caveats[flag] for flag in each.flags if flag in space.caveats}
        described = {"name": each.name, "kind": each.kind, "group": each.group, "safety": each.safety}
        return described | {"flags": list(each.flags), **bounds} | ({"flag_safety": unsafe} if unsafe else {})

    flags = {flag for each in space.options for flag in each.flags}
    return {
        "name": space.name,
        "compiler": compiler,
        "options": list(map(option, space.options)),
        "conflicts": [list(conflict) for conflict in space.conflicts if flags.issuperset(conflict)],
        "needs": {flag: list(needed) for flag, needed in space.needs.items() if flag in flags},
        "dropped": dict(space.dropped),
    }
