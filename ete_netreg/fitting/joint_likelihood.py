"""The likelihood of several responses, with its slope and curvature in their covariance.

The measured cells are one long response, whose coefficients and scale are profiled out as ever.
What is left besides θ is a *shape*: the entries of a lower triangle L, with Σ ∝ LL', and then the
roots of any measurement errors. Its *linear* coordinates are those of LL' and the errors.
"""

import copy
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ete_netreg.arrays import Floats
from ete_netreg.data.cells import Cells
from ete_netreg.engine.stacking import Stack
from ete_netreg.engine.sweep import batches
from ete_netreg.engine.system import System
from ete_netreg.errors import LimitError
from ete_netreg.evolution.covariance import Covariance
from ete_netreg.evolution.parameters import Theta
from ete_netreg.fitting.likelihood import Likelihood
from ete_netreg.fitting.surface import Fits, joined

# Columns whitened at once, which bounds the memory.
_COLUMNS = 48


class Copies(NamedTuple):
    """A covariance, and a copy of its nodes for each trait. Its first tips are the fit's taxa."""

    covariance: Covariance
    stack: Stack

    @classmethod
    def of(cls, covariance: Covariance, cells: Cells) -> Copies:
        stack = Stack(covariance.layout, cells.size, covariance.tips[cells.taxon], cells.trait)
        try:
            stack.layout.plan  # noqa: B018
        except LimitError:
            raise LimitError(
                f"{cells.size} responses ({cells.data.named(range(cells.size))}) on "
                f"{len(covariance.tips)} taxa of this network are past the limit of a joint fit. "
                "On a tree, the taxa times the cube of the responses may reach about 40 million. "
                "Use fewer responses or taxa."
            ) from None
        return cls(covariance, stack)

    def base(self, theta: Theta) -> System:
        """One copy. Its tips have no error, which belongs to the cells."""
        return self.covariance.system(theta, np.full(len(self.covariance.tips), np.inf))


class JointLikelihood:
    def __init__(self, copies: Copies, cells: Cells, reml: bool, has_errors: bool) -> None:
        self.copies, self.cells, self.reml, self.has_errors = copies, cells, reml, has_errors
        self.long = Likelihood(copies.covariance, cells.response, reml)
        self.triangle = np.tril_indices(cells.size)

    def on(self, copies: Copies) -> JointLikelihood:
        """The same cells on a network with more tips."""
        other = copy.copy(self)
        other.copies = copies
        return other

    def split(self, shape: Floats) -> tuple[Floats, Floats]:
        """L and the errors' roots. Further axes of `shape` come last."""
        size, count = self.cells.size, len(self.triangle[0])
        root = np.zeros((size, size, *shape.shape[1:]))
        root[self.triangle] = shape[:count]
        return root, shape[count:] if self.has_errors else np.zeros(root.shape[1:])

    def shape(self, root: Floats, errors: Floats) -> Floats:
        return np.append(root[self.triangle], errors if self.has_errors else [])

    def system(self, base: System, shapes: Floats) -> System:
        """For one shape, or a row of `shapes` for each θ."""
        shapes = np.atleast_2d(shapes)
        roots, errors = self.split(shapes.take(range(len(base.error)), axis=0, mode="clip").T)
        return self.copies.stack.system(base, roots, errors**2 * base.error)

    def fits(self, theta: Theta, shapes: Floats) -> Fits:
        parts = []
        for batch in batches(len(theta), len(self.copies.stack.layout.parent)):
            own = shapes if shapes.ndim == 1 else shapes[batch]
            system = self.system(self.copies.base(theta[batch]), own)
            parts.append(self.long.fits_under(system, theta[batch], is_full=True))
        return joined(parts)


@dataclass
class Held:
    """The objective over θ, with the shape held."""

    likelihood: JointLikelihood
    shape: Floats
    num_taxa: int

    def fits(self, theta: Theta) -> Fits:
        return self.likelihood.fits(theta, self.shape)


class Score:
    """The derivatives by the shape at one θ, from the nodes' values given the data."""

    def __init__(
        self, likelihood: JointLikelihood, theta: Theta, shape: Floats, fit: np.void
    ) -> None:
        self._likelihood, cells = likelihood, likelihood.cells
        self._root, self._errors = likelihood.split(shape)
        self._inverse = np.linalg.inv(self._root)
        stack, base = likelihood.copies.stack, likelihood.copies.base(theta)
        self._factor, self._unit = likelihood.system(base, shape).factor(), base.error[0]
        columns = cells.response.columns
        resid = columns @ np.append(-fit["coefficients"], 1.0)
        data = resid[:, None] / np.sqrt(likelihood.long.best_scale(fit))
        if likelihood.reml:  # The coefficients' errors take their part of what the data say.
            data = np.hstack([data, columns[:, :-1] @ root_of(fit["covariance"] / fit["scale"])])
        means, within_fronts = self._factor.moments(data)
        self._at_tips = stack.by_node(means)[likelihood.copies.covariance.tips, :, 0]
        products, told = stack.noise(base, means, within_fronts)
        # At a maximum, what is seen equals what is expected, for the copies and for the errors.
        self._seen, self._expected = products[0], told - products[1:].sum(axis=0)
        self._error_sums = np.ones((2, cells.size))
        if likelihood.has_errors:
            solved = self._factor.solve_whitened(self._factor.whiten(data))
            self._solved = solved[:, 0]
            expected = self._factor.precision_diagonal() - (solved[:, 1:] ** 2).sum(axis=1)
            sums = [np.bincount(cells.trait, own) for own in (self._solved**2, expected)]
            self._error_sums = self._unit * np.array(sums)

    @property
    def slope(self) -> Floats:
        by_root = self._inverse.T @ (self._seen - self._expected)
        return self._likelihood.shape(by_root, self._errors * np.subtract(*self._error_sums))

    def balanced(self) -> Floats:
        """The shape that would make the two equal. Without gaps or errors it is the maximum."""
        values, vectors = np.linalg.eigh(self._expected)
        root = self._root @ (vectors / np.sqrt(np.maximum(values, 1e-9))) @ vectors.T
        lower = np.linalg.qr((root @ root_of(self._seen)).T)[1].T
        seen, expected = np.maximum(self._error_sums, 1e-100)
        signs = np.where(np.diagonal(lower) < 0, -1.0, 1.0)
        return self._likelihood.shape(lower * signs, self._errors * np.sqrt(seen / expected))

    @cached_property
    def information(self) -> Floats:
        """In linear coordinates, the average of the observed and the expected information: half
        the products of each derivative of the cells' covariance times their solved residuals."""
        cells, (first, second) = self._likelihood.cells, self._likelihood.triangle
        smooth, trait = (self._at_tips @ self._inverse)[cells.taxon], cells.trait[:, None]
        design = np.linalg.qr(self._factor.whiten(cells.response.columns[:, :-1]))[0]

        def contrasts(columns: Floats) -> Floats:
            whitened = self._factor.whiten(columns)
            return whitened - design @ (design.T @ whitened)

        parts = []
        for at in range(0, len(first), _COLUMNS):
            i, j = first[at : at + _COLUMNS], second[at : at + _COLUMNS]
            parts.append(contrasts(np.where(trait == i, smooth[:, j], (trait == j) * smooth[:, i])))
        if self._likelihood.has_errors:
            by_trait = (trait == np.arange(cells.size)) * self._solved[:, None]
            parts.append(contrasts(self._unit * by_trait))
        whole = np.hstack(parts)
        return whole.T @ whole / 2

    def curvature(self) -> Floats:
        """The information about the shape. A variance that is pressed towards 0 bends it too."""
        (i, j), root = self._likelihood.triangle, self._root
        count, side = len(i), len(self.information)
        jacobian, bend = np.zeros((2, side, side))
        jacobian[:count, :count] = (i[:, None] == i) * root[j][:, j]
        jacobian[:count, :count] += (j[:, None] == i) * root[i][:, j]
        pressed = self._inverse.T @ root_of(self._expected - self._seen)
        bend[:count, :count] = (pressed @ pressed.T)[i][:, i] * (j[:, None] == j)
        if self._likelihood.has_errors:
            jacobian[count:, count:] = np.diag(2 * self._errors)
            bend[count:, count:] = np.diag(np.maximum(-np.subtract(*self._error_sums), 0.0))
        return jacobian.T @ self.information @ jacobian + bend


def root_of(matrix: Floats) -> Floats:
    """R with RR' the positive part of a symmetric matrix."""
    values, vectors = np.linalg.eigh(matrix)
    return vectors * np.sqrt(np.maximum(values, 0.0))


def inverse_root(information: Floats) -> Floats:
    """R with RR' the inverse. A direction without information comes out huge, and not infinite."""
    size = np.sqrt(np.maximum(information.diagonal(), 1e-200))
    values, vectors = np.linalg.eigh(information / np.outer(size, size))
    return vectors / np.sqrt(np.maximum(values, 1e-12)) / size[:, None]
