import numpy as np
import pytest

from flagopt.space.definition import load_definition
from flagopt.space.resolve import modelled_space
from flagopt.strategies.auto.breeding import Breeder
from flagopt.strategies.auto.surrogate import Fit, Posterior, Surrogate, likelihood_gradient
from flagopt.strategies.prior.encoding import Encoding
from flagopt.strategies.prior.table import prior_for


def test_single_changes_are_forecast_like_the_whole_candidates_that_they_give():
    space = modelled_space(load_definition("gcc-4.9"))
    rng, encoding = np.random.default_rng(0), Encoding(space)
    sizes = np.array([len(option.settings) for option in space.options])
    genes = (rng.integers(sizes, size=(30, len(sizes))) * (rng.random((30, len(sizes))) < 0.3)).astype(np.uint8)
    points, surrogate = encoding.points(genes), Surrogate(encoding, prior_for(space, encoding, "time"))
    model = Posterior(surrogate, Fit(np.ones(len(encoding.names))), genes, points, rng.normal(0, 0.1, 30))

    options, values = Breeder(space, encoding).neighbours(genes[0], rng)
    changed = np.tile(genes[0], (len(options), 1))
    changed[np.arange(len(options)), options] = values
    whole = model.predict(changed, encoding.points(changed))[0] - model.predict(genes[:1], points[:1])[0]

    mean, _ = model.changes(genes[0], points[0], encoding.steps(genes[0], options, values))
    assert np.abs(whole).max() > 0.01
    assert mean == pytest.approx(whole, abs=1e-5)


def test_a_change_is_as_doubtful_as_the_prior_says_until_it_is_tried():
    space = modelled_space(load_definition("gcc-4.9"))
    encoding = Encoding(space)
    prior = prior_for(space, encoding, "time")
    plain, changed = (np.frombuffer(space.genome(flags), np.uint8) for flags in (["-O3"], ["-O3", "-fno-tree-sink"]))
    option = np.flatnonzero(plain != changed)

    def forecast(genes, values):
        points, fit = encoding.points(genes), Fit(np.ones(len(encoding.names)), noise=1e-7)
        model = Posterior(Surrogate(encoding, prior), fit, genes, points, np.array(values))
        return np.ravel(model.changes(plain, points[0], encoding.steps(plain, option, changed[option])))

    said = prior.spread[0, encoding.names.index("-fno-tree-sink")]
    assert forecast(plain[None], [0.0])[1] == pytest.approx(said, rel=0.2)
    assert forecast(np.stack([plain, changed]), [0.0, -0.02]) == pytest.approx([-0.02, 0], abs=0.001)


def test_the_gradient_agrees_with_finite_differences():
    rng = np.random.default_rng(1)
    x, y = rng.normal(0, 0.05, (14, 5)), rng.normal(0, 0.1, 14)
    position = np.log([*rng.uniform(0.3, 3, 5), 1.4, 0.02, 1e-3])

    def log_likelihood(position):
        *relevances, scale, amplitude, noise = np.exp(position)
        distances = ((x[:, None] - x) ** 2) @ relevances * scale / amplitude / 2
        kernel = amplitude * sum(h * np.exp(-rate * distances) for h, rate in ((1, 0.2), (0.1, 4), (0.01, 60)))
        covariance = kernel + amplitude + noise * np.eye(len(y))
        return -(y @ np.linalg.solve(covariance, y) + np.linalg.slogdet(covariance)[1]) / 2

    steps = 1e-5 * np.eye(len(position))
    expected = np.array([(log_likelihood(position + h) - log_likelihood(position - h)) / 2e-5 for h in steps])
    found = likelihood_gradient(position, x, y)
    assert np.abs(expected).min() > 0.01
    assert found == pytest.approx(expected, rel=1e-3)
