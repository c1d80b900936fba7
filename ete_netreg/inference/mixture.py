"""The distribution of the coefficients' error: a multivariate t at each θ, with θ's weight."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ete_netreg.arrays import Floats
from ete_netreg.compiling import kernel

#: The most numbers that a mixture, or a step on it, may hold.
MOST_CELLS = 2**24


@dataclass
class Mixture:
    """All is on the design's basis, where no offset or unit costs digits."""

    weights: Floats
    #: Each θ's coefficients less the estimate, and their covariance if that θ were known.
    shifts: Floats
    covariances: Floats
    #: The components' degrees of freedom; infinite for normal ones.
    df: float

    @classmethod
    def classical(cls, covariance: Floats, df: float) -> Mixture:
        return cls(np.ones(1), np.zeros((1, len(covariance))), covariance[None], df)

    def widened(self, factor: float) -> Mixture:
        return replace(self, covariances=self.covariances * factor**2) if factor != 1 else self

    def variances(self, rows: Floats) -> Floats:
        """A row for each of the contrasts `rows`, with its variance at each θ."""
        size = max(MOST_CELLS // 16 // max(rows.size, 1), 1)
        if size >= len(self.weights):
            return np.vecdot(rows @ self.covariances, rows).T
        parts = (self.covariances[at : at + size] for at in range(0, len(self.weights), size))
        return np.concatenate([np.vecdot(rows @ part, rows) for part in parts]).T

    def typical(self, df: float) -> Floats:
        """One covariance that describes the mixture. See `typical_spread`."""
        if len(self.weights) == 1:
            return self.covariances[0]
        return typical_spread(self.weights, self.shifts[None], self.covariances[None], df)[0]


def typical_spread(weights: Floats, shifts: Floats, covariances: Floats, df: float) -> Floats:
    """The scatter of a t distribution with `df` that is fitted to each of several mixtures.

    They share their `weights`, or have a row each.
    A mixture's own variance is ruled by its tail, and can be all but infinite. This one discounts
    a component by how far out it lies, and does not depend on how the coefficients are coded.
    """
    shifts, covariances = np.ascontiguousarray(shifts), np.ascontiguousarray(covariances)
    return _typical(np.atleast_2d(weights), shifts, covariances, float(min(df, 1e9)))


@kernel
def _typical(weights: Floats, shifts: Floats, covariances: Floats, df: float) -> Floats:
    """With M = covariance + shift shift', repeat Σ ← E[u M] / E[u], u = 1 / (df + tr Σ⁻¹M)."""
    width = shifts.shape[2]
    found, inverse = np.zeros((len(shifts), width, width)), np.zeros((width, width))
    for own in range(len(shifts)):
        before = math.inf
        for turn in range(500):
            total = 0.0
            for i in range(width):
                for j in range(width):
                    inverse[i, j] = found[own, i, j] if turn else 1.0 * (i == j)
                    found[own, i, j] = 0.0
            for pivot in range(width):  # Gauss and Jordan, in place.
                factor, inverse[pivot, pivot] = 1 / (inverse[pivot, pivot] + 1e-300), 1.0
                for j in range(width):
                    inverse[pivot, j] *= factor
                for i in range(width):
                    if i != pivot:
                        factor, inverse[i, pivot] = inverse[i, pivot], 0.0
                        for j in range(width):
                            inverse[i, j] -= factor * inverse[pivot, j]
            for k in range(weights.shape[1]):
                distance = 0.0
                for i in range(width if turn else 0):
                    for j in range(width):
                        spread = covariances[own, k, i, j] + shifts[own, k, i] * shifts[own, k, j]
                        distance += inverse[i, j] * spread
                share = weights[own % len(weights), k] / (df + distance)
                total += share
                for i in range(width):
                    for j in range(width):
                        spread = covariances[own, k, i, j] + shifts[own, k, i] * shifts[own, k, j]
                        found[own, i, j] += share * spread
            change = 0.0
            for i in range(width):
                for j in range(width):
                    found[own, i, j] /= total
                    change += inverse[i, j] * found[own, i, j]
            if turn and abs(change - width) < 1e-7 * width and not abs(total / before - 1) > 1e-7:
                break
            before = total
    return found
