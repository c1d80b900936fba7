"""The numbers of one regression, checked and in the form that the engine takes."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from scipy.linalg import lapack

from ete_netreg.arrays import Bools, Floats
from ete_netreg.data.groups import Groups
from ete_netreg.errors import DataError, listing


class Design:
    """The predictors as ``basis @ triangle`` with an orthonormal basis, which makes a fit
    independent of the columns' units.

    `exog` has a row per taxon. If a predictor varies within taxa, `deviations` has what each of
    the table's rows adds to that, and `within_basis` is their part of the basis.
    """

    def __init__(
        self, exog: Floats, names: Sequence[str], deviations: Floats | None = None
    ) -> None:
        num_taxa, width = exog.shape
        self.inner_width = 0 if deviations is None else _rank(deviations)
        #: The coefficients on which only differences between taxa bear.
        self.between_width = width - self.inner_width
        if num_taxa <= self.between_width:
            raise DataError(
                f"{num_taxa} {'taxon is' if num_taxa == 1 else 'taxa are'} too few for "
                f"{self.between_width} coefficients and the variance: at least "
                f"{self.between_width + 1} are needed. Use fewer predictors, or add taxa."
            )
        self.exog, self.names, self.deviations = exog, list(names), deviations
        stacked = exog if deviations is None else np.vstack([exog, deviations])
        packed, reflectors = lapack.dgeqrf(stacked)[:2]  # numpy's qr takes five times as long.
        triangle = packed[:width] * _upper(width)
        basis = lapack.dorgqr(packed, reflectors, overwrite_a=True)[0]
        self.basis, self.within_basis = basis[:num_taxa], basis[num_taxa:]
        own_part = np.abs(triangle.diagonal())
        redundant = own_part <= 1e-11 * np.abs(triangle).max(axis=0)
        if redundant.any():
            raise DataError(self._redundancy(stacked, triangle, int(redundant.argmax())))
        self.triangle = triangle
        self.inverse_triangle: Floats = lapack.dtrtri(triangle)[0]
        self.logdet = 2 * float(np.log(own_part).sum())
        #: The coefficients that give a column of ones, if there are any.
        self.constant: Floats | None = None
        ones = self.basis.sum(axis=0)
        if np.abs(self.basis @ ones - 1).max() < 1e-7:
            is_flat = ~self.is_slope & (exog[0] != 0)
            exact = is_flat / np.where(is_flat, exog[0], 1.0)
            self.constant = exact if is_flat.any() else self.inverse_triangle @ ones

    @classmethod
    def of_rows(cls, exog: Floats, names: Sequence[str], groups: Groups) -> Design:
        if not groups.num_within:
            return cls(exog, names)
        means = groups.means(exog)
        means[:, np.abs(means).max(axis=0) < 1e-12 * np.abs(exog).max(axis=0)] = 0.0  # Rounding.
        deviations = exog - means[groups.taxon]
        return cls(means, names, deviations if deviations.any() else None)

    def least_squares(self, means: Floats, inner: Any = None) -> tuple[Floats, Floats, Any]:
        """Of a response, or of one in each row of `means`: the ordinary coefficients, and what
        they leave of the taxa's `means` and of the rows' deviations `inner`."""
        offset = 0.0 if self.constant is None else means[..., :1]
        along = (means - offset) @ self.basis
        if inner is not None:
            along += inner @ self.within_basis
            inner = inner - self.within_basis @ along
        params = along.dot(self.inverse_triangle.T)
        if self.constant is not None:
            params += offset * self.constant
        return params, means - offset - along.dot(self.basis.T), inner

    def by_row(self, groups: Groups) -> Floats:
        rows = self.exog[groups.taxon]
        return rows if self.deviations is None else rows + self.deviations

    @cached_property
    def is_slope(self) -> Bools:
        """Which columns vary."""
        varies = np.array([(column != column[0]).any() for column in self.exog.T])
        return varies if self.deviations is None else varies | self.deviations.any(axis=0)

    @cached_property
    def slopes(self) -> Floats:
        """The directions on the basis that are orthogonal to a constant, as rows."""
        if self.constant is None:
            return np.eye(len(self.names))
        if not self.is_slope[0] and self.constant[0]:
            return np.eye(len(self.names))[1:]
        return np.linalg.svd(self.basis.sum(axis=0)[None])[2][1:]

    def _redundancy(self, stacked: Floats, triangle: Floats, column: int) -> str:
        name, values = self.names[column], self.exog[:, column]
        if (
            np.ptp(values) <= 1e-11 * np.abs(values).max()
            and not stacked[len(values) :, column].any()
        ):
            return f"{name} is the same ({values[0]:g}) for all {len(values)} taxa: leave it out."
        earlier = triangle[:column, :column]
        part = np.linalg.solve(earlier, triangle[:column, column]) * np.abs(earlier).max(axis=0)
        others = [self.names[i] for i in np.flatnonzero(np.abs(part) > 1e-7 * np.abs(part).max())]
        return f"{name} is collinear with {listing(others)} on these taxa: leave one of them out."


@lru_cache(maxsize=32)
def _upper(width: int) -> Floats:
    return np.triu(np.ones((width, width)))


def is_rounding(residual: Floats, means: Floats) -> Bools:
    return np.abs(residual).max(axis=-1) <= 1e-14 * np.abs(means).max(axis=-1)


def _rank(matrix: Floats) -> int:
    columns = matrix[:, matrix.any(axis=0)]
    return int(np.linalg.matrix_rank(columns / np.linalg.norm(columns, axis=0), 1e-9))


class Response:
    """A response with its design. `hidden_ss` is the sum of squares inside rows that are means.

    The engine sees the taxa's means, less their ordinary least-squares fit, so that a large
    offset or a close fit costs no digits. Individuals add only their cross-products.
    """

    def __init__(
        self, endog: Floats, design: Design, groups: Groups, name: str = "y", hidden_ss: float = 0.0
    ) -> None:
        self.endog, self.design, self.groups = endog, design, groups
        self.name, self.hidden_ss = name, hidden_ss
        self.num_taxa, self.width = design.exog.shape
        self.df_resid = self.num_taxa - design.between_width
        means = groups.means(endog)
        if means.min() == means.max():
            raise DataError(f"{name} is the same ({means[0]:g}) for all {len(means)} taxa.")
        inner = None if design.deviations is None else groups.deviations(endog)
        self.ols_params, residual, inner = design.least_squares(means, inner)
        if is_rounding(residual, means):
            raise DataError(
                f"{listing(design.names)} fit {name} exactly, which leaves no variance to "
                "estimate. Is the response among the predictors?"
            )
        self.columns = np.empty((self.num_taxa, self.width + 1))
        self.columns[:, :-1], self.columns[:, -1] = design.basis, residual
        #: Those columns' cross-products within taxa, as the engine keeps them, and what the
        #: individuals add to log|V|.
        self.within = self._cross_products(inner) if groups.has_individuals else None
        self.within_logdet = groups.logdet

    def _cross_products(self, residual: Any) -> Floats:
        """U'DU, with D on the diagonal of the unit triangle U."""
        side, groups = self.width + 1, self.groups
        if self.design.deviations is None:
            products = np.zeros((side, side))
            products[-1, -1] = (groups.contrasts(self.endog[:, None]) ** 2).sum()
        else:
            contrasts = groups.contrasts(np.column_stack([self.design.within_basis, residual]))
            root = np.asarray(np.linalg.qr(np.vstack([contrasts, np.zeros((side, side))]), "r"))
            # A column that does not vary still has a row, which later columns may use.
            lead = np.where(np.abs(root.diagonal()) > 1e-100, root.diagonal(), 1e-100)
            products = root / lead[:, None]
            np.fill_diagonal(products, lead**2)
        products[-1, -1] += self.hidden_ss
        return products

    def params(self, on_basis: Floats) -> Floats:
        """The coefficients, from those that the engine finds for the residual on the basis."""
        # dot is quicker than @ on such small matrices, and studies make many.
        return self.ols_params + self.design.inverse_triangle.dot(on_basis)
