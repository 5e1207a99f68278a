"""Which of a build's programs and libraries to tune, and why."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from flagopt.model.errors import InputError
from flagopt.workflows.init.products import Kind, Product
from flagopt.workflows.init.project_folder import base_name, is_auxiliary


@dataclass(frozen=True)
class Choice:
    product: Product
    reason: str


def named_product(products: Sequence[Product], wanted: str) -> Choice | None:
    """`wanted` is a path, or as much of its end as tells it from the others."""
    wanted = os.path.normpath(wanted)

    def has_that_name(product: Product) -> bool:
        aliases = (path for path in product.path.parent.iterdir() if path.resolve() == product.path)
        return any(f"/{name}".endswith(f"/{wanted}") for name in (product.name, *aliases))

    found = [each for each in products if each.name == wanted] or list(filter(has_that_name, products))
    if len(found) > 1:
        raise InputError(
            f"--artifact {wanted} could be {' or '.join(each.name for each in found[:6])}", "Give its whole path."
        )
    return Choice(found[0], "--artifact names it") if found else None


def choose_product(products: Sequence[Product], names: Collection[str], started: Collection[Product]) -> Choice:
    """`names` are the project's own, and `started` are the programs that the build ran."""
    if len(products) == 1:
        return Choice(products[0], "the build makes nothing else")
    for_target = [each for each in products if each.compiler.is_cross]
    candidates = for_target or list(products)
    libraries = [each for each in candidates if not each.is_program]

    def is_named(product: Product) -> bool:
        return base_name(product.name) in names or base_name(product.name) == "main"

    def is_secondary(product: Product) -> bool:
        if is_named(product):
            return is_auxiliary(str(PurePosixPath(product.name).parent)) and not product.is_program
        generates_code = product in started and not any(product.use_of(each) for each in libraries)
        return generates_code or is_auxiliary(product.name) or _is_made_from_auxiliary_sources(product)

    def rank(product: Product) -> tuple[bool | int, ...]:
        is_firmware = product.is_program and product.compiler.bare_metal
        return (
            not is_firmware,
            is_secondary(product),
            not product.is_program,
            is_firmware and any(_is_earlier_pass(product, each) for each in candidates),
            not is_named(product),
            product.kind is Kind.STATIC,
            -len(product.image),
        )

    best = min(candidates, key=rank)
    alike = [each for each in candidates if rank(each)[:-1] == rank(best)[:-1]]
    reasons = []
    if for_target and len(for_target) < len(products):
        reasons.append("it is cross-compiled, unlike the build's own tools")
    if is_named(best):
        reasons.append("it is named after the project" if base_name(best.name) in names else "it is called main")
    elif not is_secondary(best) and any(map(is_secondary, candidates)):
        reasons.append("it is no test, example, fuzzer or code generator")
    if not best.is_program and any(each.is_program for each in candidates):
        reasons.append("the programs look like tests, examples, fuzzers or tools")
    if best.is_program and libraries and not reasons:
        reasons.append("a program needs no driver")
    if best.kind is Kind.SHARED and any(
        base_name(each.name) == base_name(best.name) for each in libraries if each != best
    ):
        reasons.append("a shared library has a size of its own")
    if any(_is_earlier_pass(each, best) for each in candidates):
        reasons.append("it is the last of the build's links of that program")
    if len(alike) > 1:
        reasons.append(f"it is the largest of {len(alike)} that are as likely")
    return Choice(best, "; ".join(reasons) or f"it is the only {best.kind}")


def _is_earlier_pass(product: Product, other: Product) -> bool:
    """Whether `other` is linked later from most of the same objects, and a source that was generated since."""
    shared = set(product.made_by).intersection(other.made_by)
    is_mostly_same = 3 * len(shared) >= 2 * max(len(product.sources), len(other.sources), 1)
    sources = filter(Path.exists, (each.cwd / name for each in other.made_by for name in each.sources))
    return is_mostly_same and any(each.stat().st_mtime_ns >= product.path.stat().st_mtime_ns for each in sources)


def _is_made_from_auxiliary_sources(product: Product) -> bool:
    """A build may put all its programs in one folder, and then only their sources tell a test from a tool."""
    folders = [str(PurePosixPath(source).parent) for source in product.sources]
    return bool(folders) and all(map(is_auxiliary, folders))
