import numpy as np
import pytest

from flagopt.space.definition import load_definition
from flagopt.space.resolve import modelled_space
from flagopt.strategies.breeding import Breeder
from flagopt.strategies.encoding import Encoding
from flagopt.strategies.prior import belief
from flagopt.strategies.surrogate import Fit, Posterior, Surrogate


def test_single_changes_are_forecast_like_the_whole_candidates_that_they_give():
    space = modelled_space(load_definition("gcc-4.9"))
    rng, encoding = np.random.default_rng(0), Encoding(space)
    sizes = np.array([len(option.settings) for option in space.options])
    genes = (rng.integers(sizes, size=(30, len(sizes))) * (rng.random((30, len(sizes))) < 0.3)).astype(np.uint8)
    points, surrogate = encoding.points(genes), Surrogate(encoding, belief(space, encoding, "time"))
    model = Posterior(surrogate, Fit(np.ones(len(encoding.names))), genes, points, rng.normal(0, 0.1, 30))

    options, values = Breeder(space, encoding).neighbours(genes[0], rng)
    changed = np.tile(genes[0], (len(options), 1))
    changed[np.arange(len(options)), options] = values
    whole = model.predict(changed, encoding.points(changed))[0] - model.predict(genes[:1], points[:1])[0]

    mean, _ = model.changes(genes[0], points[0], encoding.steps(genes[0], options, values))
    assert np.abs(whole).max() > 0.01
    assert mean == pytest.approx(whole, abs=1e-5)
