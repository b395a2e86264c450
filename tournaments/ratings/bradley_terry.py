"""The Bradley-Terry model: P(i beats j) = logistic(strength of i - strength of j).

The fit takes all results at once, so it does not depend on the order in which they arrived.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import cg
from scipy.special import expit

from tournaments.ratings.results import Floats, Ints, Results

PRIOR_SD = 2.0
EXACT_UP_TO = 1500  # Entrants. Inverting a larger matrix takes seconds and gigabytes.
DRAWS = 32
MAX_NEWTON_STEPS = 500


class NoEstimate(Exception):
    """Without a prior, some strengths are infinite: these entrants never lost to the others."""

    def __init__(self, unbeaten: Ints) -> None:
        super().__init__()
        self.unbeaten = unbeaten


@dataclass(frozen=True, slots=True)
class Fit:
    results: Results
    strength: Floats  # In logits, averaging zero in each group.
    group: Ints  # Entrants linked by a chain of results share a number.
    precision: float  # Of the prior; zero without one.

    def rough_variance(self) -> Floats:
        """Each strength's variance if all the others were known: quick, and a little low."""
        information = self._information()
        return 1 / (self.results.total(information, information) + self.precision)

    def variance(self, baseline: int | None = None) -> Floats:
        """The variance of each strength less the field's mean, or less the baseline's."""
        size = self.results.size
        if size > EXACT_UP_TO:
            return self._sampled_variance(baseline)
        if self.precision:
            covariance = np.linalg.inv(self._hessian().toarray()) - 1 / (size * self.precision)
        else:
            # Nothing fixes the level of a group, so pin its mean while inverting.
            mean = (self.group[:, None] == self.group) / np.bincount(self.group)[self.group]
            covariance = np.linalg.inv(self._hessian().toarray() + mean) - mean
        variance: Floats = covariance.diagonal()
        if baseline is not None:
            variance = variance + variance[baseline] - 2 * covariance[baseline]
        return np.maximum(variance, 0)

    def _sampled_variance(self, baseline: int | None) -> Floats:
        """The rough variance, plus the part that opponents pass on, from posterior draws."""
        results, hessian, rough = self.results, self._hessian(), self.rough_variance()
        spread, random = np.sqrt(self._information()), np.random.default_rng(0)
        passed_on = np.zeros(results.size)
        for _ in range(DRAWS):
            push = spread * random.standard_normal(len(spread))
            noise = results.total(push, -push)
            noise += np.sqrt(self.precision) * random.standard_normal(results.size)
            draw = _solve(hessian, noise, tolerance=1e-3)
            draw -= draw.mean() if self.precision else _group_means(draw, self.group)
            passed_on += (draw - rough * (hessian @ draw)) ** 2 / DRAWS
        variance = rough + passed_on
        if baseline is None:
            return variance
        contrast = np.where(np.arange(results.size) == baseline, 1.0, 0.0)
        covariance = _solve(hessian, contrast - _group_means(contrast, self.group), tolerance=1e-8)
        covariance -= _group_means(covariance, self.group)
        relative = np.maximum(variance + covariance[baseline] - 2 * covariance, rough)
        return np.asarray(np.where(contrast, 0.0, relative))

    def _expected(self) -> Floats:
        return expit(self.strength[self.results.left] - self.strength[self.results.right])

    def _information(self) -> Floats:
        expected = self._expected()
        return self.results.games * expected * (1 - expected)

    def _gradient(self) -> Floats:
        surprise = self.results.left_wins - self.results.games * self._expected()
        return self.results.total(surprise, -surprise) - self.precision * self.strength

    def _hessian(self) -> "sparse.coo_array[np.float64, tuple[int, int]]":
        results, information = self.results, self._information()
        diagonal = results.total(information, information) + self.precision
        everyone = np.arange(results.size)
        rows = np.concatenate([results.left, results.right, everyone])
        columns = np.concatenate([results.right, results.left, everyone])
        values = np.concatenate([-information, -information, diagonal])
        return sparse.coo_array((values, (rows, columns)), shape=(results.size, results.size))


def fit(results: Results, *, prior: bool = True) -> Fit:
    """The most probable strengths. The prior keeps them finite for unbeaten entrants."""
    group = _groups(results)
    if not prior:
        _require_finite_estimate(results, group)
    current = Fit(results, np.zeros(results.size), group, PRIOR_SD**-2 if prior else 0.0)
    for _ in range(MAX_NEWTON_STEPS):
        gradient = current._gradient()
        step = _solve(current._hessian(), gradient - _group_means(gradient, group), tolerance=1e-3)
        step -= _group_means(step, group)
        # A Newton step is sure to improve the fit while no gap moves by more than 1.5 logits.
        largest = np.abs(step[results.left] - step[results.right]).max(initial=0)
        strength = current.strength + step * 1.5 / max(largest, 1.5)
        current = Fit(results, strength, group, current.precision)
        if largest < 1e-8:
            return current
    raise ArithmeticError(f"The fit did not settle in {MAX_NEWTON_STEPS} steps.")


def _solve(
    matrix: "sparse.coo_array[np.float64, tuple[int, int]]", target: Floats, *, tolerance: float
) -> Floats:
    scaling = sparse.diags_array(1 / matrix.diagonal())
    solution: Floats = cg(matrix, target, rtol=tolerance, atol=1e-14, M=scaling)[0]
    return solution


def _group_means(values: Floats, group: Ints) -> Floats:
    means: Floats = np.bincount(group, values) / np.bincount(group)
    return means[group]


def _groups(results: Results) -> Ints:
    counted = results.games > 0
    return _components(results.size, results.left[counted], results.right[counted], strong=False)


def _require_finite_estimate(results: Results, group: Ints) -> None:
    """It exists only if, within each group, a chain of wins leads from anyone to anyone."""
    won, lost = results.left_wins > 0, results.right_wins > 0
    winners = np.concatenate([results.left[won], results.right[lost]])
    losers = np.concatenate([results.right[won], results.left[lost]])
    circle = _components(results.size, winners, losers, strong=True)
    if circle.max() > group.max():
        across = circle[winners] != circle[losers]
        unbeaten = np.setdiff1d(circle[winners[across]], circle[losers[across]])
        raise NoEstimate(np.flatnonzero(np.isin(circle, unbeaten)))


def _components(size: int, sources: Ints, targets: Ints, *, strong: bool) -> Ints:
    graph = sparse.csr_array((np.ones(len(sources)), (sources, targets)), shape=(size, size))
    labels = csgraph.connected_components(graph, connection="strong" if strong else "weak")[1]
    return labels.astype(np.int64)
