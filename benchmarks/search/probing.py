"""The exact effect of every single change on one program. Changes that tend to do nothing share a compile."""

from collections import Counter
from pathlib import Path

import numpy as np

from flagopt.compiler.built import Built
from flagopt.model.events import ignore
from flagopt.model.study import Settings
from flagopt.strategies.encoding import Encoding
from flagopt.tuning.baselines import restart_study
from flagopt.tuning.dimensions import chosen_definition, study_space
from flagopt.tuning.rig import open_rig

CPU = "-mcpu=cortex-a53"
STARTS = (("-O3", CPU, "-funroll-loops"), ("-O3", CPU), ("-O2", "-marm", "-funroll-loops"), ("-O3", CPU, "-flto"))


def probe(manifest: Path, start: tuple[str, ...], earlier: list[dict]) -> dict[str, list[float] | None]:
    """By change: its effect on the logarithms of time and size, or `None` if the binary stays the same."""
    active = Counter(name for effects in earlier for name, effect in effects.items() if effect)
    with open_rig(Settings(str(manifest)), None, ignore) as rig:
        space = study_space(rig, chosen_definition(rig), ())
        encoding, evaluator = Encoding(space), restart_study(rig, None).evaluator
        base = np.frombuffer(space.genome(start), np.uint8)
        before = evaluator.evaluate(rig.build(rig.plan(space.flags(base.tobytes()))))
        axes = encoding.coordinates[base[0]]
        moves = {
            name: (owner, 0 if axis[base[owner]] else int(axis.argmax()))
            for name, owner, axis in zip(encoding.names, encoding.owner, axes, strict=True)
            if owner and axis.any() and (axis[base[owner]] or not base[owner] or len(space.options[owner].flags) > 1)
        }
        found = {}

        def sift(names: list[str], changed: bool = False) -> bool:
            """Whether any of these changes the binary. `changed` says that one is known to."""
            if len(names) == 1 or not changed:
                genes = base.copy()
                for owner, gene in map(moves.get, names):
                    genes[owner] = gene
                built = rig.build(rig.plan(space.flags(space.repair(genes.tobytes()))))
                if isinstance(built, Built) and built.binary.hash == before.binary.hash:
                    found.update(dict.fromkeys(names))
                    return False
            if len(names) > 1:
                first = sift(names[: len(names) // 2])
                return sift(names[len(names) // 2 :], not first) or True
            if "time" in (after := evaluator.evaluate(built).values):
                sign = 1 if moves[names[0]][1] else -1
                found[names[0]] = [sign * float(np.log(after[each] / before.values[each])) for each in ("time", "size")]
            return True

        def chance(name: str) -> float:
            return (active[name] + (0.04 if " " in name else 0.25)) / (len(earlier) + 1)

        groups: list[list[str]] = []
        for name in sorted(moves, key=chance):
            fits = (g for g in groups if sum(map(chance, [*g, name])) < 0.55 and len(g) < 40)
            group = next((g for g in fits if all(moves[name][0] != moves[each][0] for each in g)), None)
            groups += [] if group else [group := []]
            group.append(name)
        rig.each(sift, groups)
        return found
