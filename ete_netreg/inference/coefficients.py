"""The one coefficient table: every test and interval of a coefficient or a contrast."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special
from scipy.linalg import lapack

from ete_netreg.arrays import Floats
from ete_netreg.inference.marginals import Marginals
from ete_netreg.inference.mixture import MOST_CELLS, Mixture


class JointTest(NamedTuple):
    #: Wald's statistic under `Coefficients.covariance`, over the rank. It only describes.
    fvalue: float
    #: The number of independent constraints.
    rank: int
    pvalue: float


@dataclass
class Coefficients:
    """The coefficients, and what is known of their error.

    On the design's orthonormal basis the coefficients are ``triangle @ params``.
    """

    names: list[str]
    params: Floats
    triangle: Floats
    inverse_triangle: Floats
    #: The directions on the basis that are orthogonal to a constant, as rows.
    slopes: Floats
    error: Mixture
    #: The degrees of freedom that the taxa leave.
    df_resid: float

    def by_t(self, use_t: bool) -> Coefficients:
        """The same, or with normal components in the place of t."""
        return self if use_t else replace(self, error=replace(self.error, df=math.inf))

    @cached_property
    def on_basis(self) -> Floats:
        return self.error.typical(self.df_resid)

    @property
    def covariance(self) -> Floats:
        return self.covariance_of(np.eye(len(self.params)))

    def covariance_of(self, rows: Floats, others: Floats | None = None) -> Floats:
        left = rows.dot(self.inverse_triangle)
        right = left if others is None else others.dot(self.inverse_triangle)
        return left.dot(self.on_basis).dot(right.T)

    def standard_errors(self, rows: Floats | None = None) -> Floats:
        turned = self.inverse_triangle if rows is None else rows.dot(self.inverse_triangle)
        return np.sqrt(np.vecdot(turned.dot(self.on_basis), turned))

    @cached_property
    def each(self) -> Marginals:
        return self._marginals(self.params, self.standard_errors(), self.inverse_triangle)

    def contrasts(self, rows: Floats) -> Marginals:
        """Each of ``rows @ params`` by itself."""
        turned = rows.dot(self.inverse_triangle)
        return self._marginals(rows.dot(self.params), self.standard_errors(rows), turned)

    def intervals(self, rows: Floats, alpha: float) -> Floats:
        """A row of the two ends for each contrast, of which there may be very many."""
        parts = np.array_split(rows, 1 + len(rows) * len(self.error.weights) * 64 // MOST_CELLS)
        ends = (self.contrasts(part).interval(alpha) for part in parts if len(part))
        return np.concatenate([np.empty((0, 2)), *map(np.column_stack, ends)])

    def _marginals(self, estimate: Floats, se: Floats, turned: Floats) -> Marginals:
        error = self.error
        centres = estimate[:, None] + turned.dot(error.shifts.T)
        scales = np.sqrt(np.maximum(error.variances(turned), 0.0))
        return Marginals.of(estimate, se, error.weights, centres, scales, error.df)

    def table(self, alpha: float = 0.05, title: str = "coef") -> pd.DataFrame:
        return pd.DataFrame(self.each.columns(alpha, title, with_pvalues=True), self.names)

    def test(self, rows: Floats, values: Floats | float = 0.0) -> JointTest:
        """Test that ``rows @ params == values``, all at once."""
        turned = rows @ self.inverse_triangle
        # Rows of one size, or the rank would leave out a coefficient that is merely small.
        size = np.linalg.norm(turned, axis=1)
        size[size == 0] = 1
        # The same hypothesis in orthonormal rows: an offset leaves the given ones nearly parallel.
        mixing, strength, directions = np.linalg.svd(turned / size[:, None], full_matrices=False)
        rank = np.count_nonzero(strength > 1e-13)
        away = mixing.T[:rank] @ ((rows @ self.params - values) / size) / strength[:rank]
        return self._test(directions[:rank], away)

    def overall(self) -> JointTest:
        """The test against the intercept alone, or against 0 if there is no intercept."""
        return self._test(self.slopes, self.slopes.dot(self.triangle.dot(self.params)))

    def _test(self, directions: Floats, away: Floats) -> JointTest:
        """One constraint has its coefficient's test; several have the mean over θ of F's p."""
        rank, error = len(away), self.error
        if not rank:
            return JointTest(math.nan, 0, math.nan)
        fvalue = wald(directions, away, self.on_basis) / rank
        if rank == 1:
            return JointTest(fvalue, 1, self._marginals(away, away, directions).pvalues().item())
        parts = zip(away + error.shifts.dot(directions.T), error.covariances, strict=True)
        chi2 = np.array([wald(directions, *part) for part in parts])
        if error.df == math.inf:
            return JointTest(fvalue, rank, float(error.weights @ special.chdtrc(rank, chi2)))
        tails = special.fdtrc(rank, error.df, chi2 / rank)
        return JointTest(fvalue, rank, float(error.weights @ tails))


def wald(directions: Floats, away: Floats, covariance: Floats) -> float:
    """The squared length of `away`, in the metric of the covariance along `directions`."""
    if not len(away):
        return 0.0
    return float(away.dot(lapack.dposv(directions.dot(covariance).dot(directions.T), away)[1]))
