"""The weak penalty that keeps a binomial or Poisson fit finite, and the test of whether it must.

The penalty is ``½ Σ u (x'b - centre)²`` over the rows, with u from an ordinary GLM's leverages.
It imitates Firth's, and does not depend on how the predictors are coded.
"""

import math
from itertools import compress

import numpy as np
from scipy import special
lazy from scipy.optimize import linprog

from ete_netreg.arrays import Floats
from ete_netreg.data.counts import Counts
from ete_netreg.fitting.sites import LINK_CODES, tilted


def expansion(counts: Counts, eta: Floats) -> Floats:
    """Each row's ℓ and site, if its η were known."""
    link = LINK_CODES[counts.family.link]
    return tilted(link, counts.endog, counts.trials, eta, np.zeros(len(eta)), eta)


class Penalty:
    def __init__(self, counts: Counts, basis: Floats) -> None:
        self._counts, self._basis = counts, basis
        family, total = counts.family, counts.endog.sum() + 0.5
        if family.is_binomial:
            self.centre = float(family.linear(total / (counts.trials.sum() + 1)))
            self.centre -= counts.offset.mean()
        else:
            self.centre = math.log(total) - special.logsumexp(counts.offset)
        spread = 3.0 if family.link == "probit" else math.pi**2
        self._weigh(np.full(len(basis), 1 / (len(basis) * spread)))
        self._slopes, weights = self._ordinary_fit()
        inverse = np.linalg.inv((basis.T * weights) @ basis)
        self._weigh(weights * np.vecdot(basis @ inverse, basis) / spread)

    def _weigh(self, weights: Floats) -> None:
        #: u, and the penalty as a quadratic on the design's basis.
        self.weights = weights
        self.precision = (self._basis.T * weights) @ self._basis
        self.shift = self.centre * (weights @ self._basis)
        self._constant = self.centre**2 * weights.sum() / 2

    def __call__(self, b: Floats) -> float:
        return float(b.dot(self.precision.dot(b) / 2 - self.shift)) + self._constant

    def _ordinary_fit(self) -> tuple[Floats, Floats]:
        """Each row's ℓ′ and -ℓ″ in the penalised fit that takes the rows as independent."""
        counts, basis = self._counts, self._basis
        b = np.linalg.solve(self.precision, self.shift)
        step, best = np.zeros(len(b)), -math.inf
        for _ in range(500):
            eta = basis @ (b + step) + counts.offset
            values, weights, shifts = expansion(counts, eta)
            value = values.sum() - self(b + step)
            if not value >= best - 1e-12 * abs(best):
                step /= 2
                continue
            b, best, found = b + step, value, (shifts - weights * eta, weights)
            score = found[0] @ basis + self.shift - self.precision @ b
            step = np.linalg.solve((basis.T * weights) @ basis + self.precision, score)
            if score @ step < 1e-8:
                break
        return found

    def separated(self) -> list[str]:
        """The columns along which the likelihood would rise for ever, without the penalty."""
        counts, basis, y = self._counts, self._basis, self._counts.endog
        side = 1.0 * ((y == counts.trials) & counts.family.is_binomial) - (y == 0)
        # Residuals with the signs of `side` that are orthogonal to the design rule it out. The
        # ordinary fit's are nearly orthogonal, so a small correction usually makes them so.
        sizes = np.where(side == 0, 1.0, np.maximum(np.abs(self._slopes), 1e-8))
        residuals = np.where(side == 0, self._slopes, side * sizes)
        correction = np.linalg.solve((basis.T * sizes) @ basis, residuals @ basis)
        if (side * (basis @ correction)).max() < 0.9:
            return []

        exog = counts.design.by_row(counts.groups)
        exog = exog / np.abs(exog).max(axis=0)
        signed, level = (side[:, None] * exog)[side != 0], exog[side == 0]
        zeros = np.zeros(len(signed)), np.zeros(len(level))
        best = linprog(-signed.sum(axis=0), -signed, zeros[0], level, zeros[1], bounds=(-1, 1))
        if not best.success or -best.fun <= 1e-7:
            return []
        return list(compress(counts.design.names, np.abs(best.x) > 1e-7))
