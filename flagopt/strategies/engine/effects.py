"""The effect of each change, told apart from the others by regression."""

from collections.abc import Mapping, Sequence

import numpy as np

from flagopt.space.space import Space
from flagopt.strategies.history import Floats, as_genes
from flagopt.strategies.prior.encoding import Encoding, Points

_FREEDOM = 3
_MOST_TRIALS = 600


def regress(
    points: Points,
    logs: Floats,
    mean: Floats,
    spread: Floats,
    rounds: int = 6,
    surprise: Floats | float = 0.0,
    noise: Floats | None = None,
) -> tuple[Floats, Floats]:
    """Each coordinate's effect and its variance. Effects and errors both have heavy tails: a few are huge.

    The first round widens each `spread` by `surprise`, or an effect far beyond its prior passes for noise.
    `noise` is a guess at the variance of each trial's error. Only their proportions are kept.
    """
    from scipy.linalg import cho_factor, cho_solve  # Slow to import, and most commands fit nothing.

    x, variance = points.astype(float), spread**2 + surprise**2
    guess = noise = np.full(len(logs), max(float(logs.var()) / 10, 1e-8)) if noise is None else noise
    for _ in range(rounds):
        inverse = cho_solve(cho_factor((x * variance) @ x.T + 1 + np.diag(noise)), np.eye(len(logs)))
        alpha = inverse @ (logs - np.median(logs) - x @ mean)
        effect = mean + variance * (alpha @ x)
        uncertainty = np.maximum(variance - variance**2 * ((inverse @ x) * x).sum(0), 0)
        errors = (noise * alpha) ** 2 + np.maximum(noise - noise**2 * np.diag(inverse), 0)
        variance = (_FREEDOM * spread**2 + (effect - mean) ** 2 + uncertainty) / (_FREEDOM + 1)
        noise = (_FREEDOM * np.median(errors / guess) * guess + errors) / (_FREEDOM + 1) + 1e-8
    return effect, uncertainty


def measured_effects(space: Space, trials: Sequence[tuple[Sequence[str], float]]) -> Mapping[str, float]:
    """From flags and their figures: what each change that was tried does to the figure's logarithm."""
    usable = [(flags, value) for flags, value in trials if value > 0][-_MOST_TRIALS:]
    if len(usable) < 2:
        return {}
    encoding = Encoding(space)
    points = encoding.points(as_genes([space.genome(flags) for flags, _ in usable]))
    spread = np.where(encoding.owner == 0, 0.3, 0.012)
    effect, _ = regress(points, np.log([value for _, value in usable]), np.zeros(len(spread)), spread)
    return {name: round(float(effect[i]), 4) for i, name in enumerate(encoding.names) if np.ptp(points[:, i])}
