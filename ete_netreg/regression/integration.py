"""The coefficients' covariance, averaged over what the data leave open about θ.

The weight of a θ is its REML likelihood times a prior: the reference prior √det I with few
taxa, and one that is flat in θ with more. The average is taken by the trapezoid rule on a
box that holds all the weight, with the points doubled until the result is stable.
"""

import math

import numpy as np

from ete_netreg.arrays import Floats, Ints, kernel
from ete_netreg.errors import NetregError
from ete_netreg.regression.estimation import Estimate
from ete_netreg.regression.information import information
from ete_netreg.regression.likelihood import REML_LLF, RSS, STEP
from ete_netreg.regression.surface import FEW_TAXA, Surface, unit_grid

# A point counts while it adds this share of the largest term to some variance.
_NOTABLE = 1e-4
# Halving the points may move a variance by this share; the error left is about a third.
_STABLE = 0.015
_MOST_POINTS = 40_000


def checked_cov_type(cov_type: str) -> str:
    if cov_type not in ("integrated", "nonrobust"):
        raise NetregError(
            f'cov_type must be "integrated" or "nonrobust", not {cov_type!r}. Robust covariances '
            "are refused: they change with the arbitrary choice of contrasts."
        )
    return cov_type


def basis_covariance(estimate: Estimate, cov_type: str) -> Floats:
    """The coefficients' covariance on the design's basis. With no free θ the types agree."""
    if cov_type == "nonrobust" or not estimate.axes:
        return estimate.scale * estimate.unscaled
    return _integrate(estimate)


def standard_errors(estimate: Estimate, cov_type: str) -> Floats:
    sample = estimate.likelihood.sample
    return np.sqrt(sample.covariance(basis_covariance(estimate, cov_type)).diagonal())


def _integrate(estimate: Estimate) -> Floats:
    surface, size = estimate.surface, len(estimate.axes)
    limits = _limits(surface)
    lower, upper = _first_box(estimate, *limits)
    intervals = 16 if surface.likelihood.sample.num_taxa <= FEW_TAXA else 8
    for attempts_left in range(12, -1, -1):
        shape = np.full(size, intervals)
        grid = unit_grid((intervals + 1,) * size)
        fits, log_prior = _evaluate(surface, lower + grid * (upper - lower))
        mean, changes, first, last = _moments(estimate, grid, shape, fits, log_prior)
        # Move a side out while weight lies on it, and in when much of the box is empty.
        new_lower = np.where(first == 0, -0.5, first - 1 / intervals)
        new_upper = np.where(last == 1, 1.5, last + 1 / intervals)
        new_lower = np.maximum(lower + new_lower * (upper - lower), limits[0])
        new_upper = np.minimum(lower + new_upper * (upper - lower), limits[1])
        grows = ((new_lower < lower) | (new_upper > upper + 1e-12)).any()
        if not attempts_left or not (grows or (last - first < 0.3).any()):
            break
        lower, upper = new_lower, new_upper

    while changes.max() > _STABLE and len(grid) < _MOST_POINTS:
        axis = changes.argmax()
        added = grid[grid[:, axis] < 1]
        shape[axis] *= 2
        added[:, axis] += 1 / shape[axis]
        more_fits, more_prior = _evaluate(surface, lower + added * (upper - lower))
        grid, fits = np.concatenate([grid, added]), np.concatenate([fits, more_fits])
        log_prior = np.concatenate([log_prior, more_prior])
        mean, changes, _, _ = _moments(estimate, grid, shape, fits, log_prior)
    return mean


def _limits(surface: Surface) -> tuple[Floats, Floats]:
    """The search's box, less any slope up to a singular bound: that has no finite integral."""
    lower, upper = surface.lower.copy(), surface.upper
    for index in surface.lower.nonzero()[0]:
        values = np.moveaxis(surface.grid_fits[:, REML_LLF].reshape(surface.shape), index, 0)
        profile = values.reshape(len(values), -1).max(axis=1)
        rising = np.flatnonzero(np.diff(profile) > 0)
        if profile[0] > profile[1] + 3 and len(rising):
            lower[index] = rising[0] / (len(profile) - 1)
    return lower, upper


def _first_box(estimate: Estimate, lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
    """Around the peak as far as its curvature suggests, and any grid point with weight."""
    surface, peak = estimate.surface, estimate.peaks[0]
    if surface.likelihood.sample.num_taxa <= FEW_TAXA:
        return lower, upper
    fall, bend = 12.0, np.maximum(-peak.curvature.diagonal(), 1e-9)
    if len(bend) > 1 and np.linalg.eigvalsh(peak.curvature)[-1] < 0:
        bend = -1 / np.linalg.inv(peak.curvature).diagonal()
    reach = 2 * fall / (np.abs(peak.slope) + np.sqrt(peak.slope**2 + 2 * bend * fall))
    low, high = peak.point - reach, peak.point + reach
    rivals = surface.grid[surface.grid_fits[:, REML_LLF] > peak.fit[REML_LLF] - fall]
    for other in (
        *rivals,
        *(other.point for other in estimate.peaks if other.value > peak.value - fall),
    ):
        low, high = np.minimum(low, other), np.maximum(high, other)
    return np.maximum(low, lower), np.minimum(high, upper)


def _evaluate(surface: Surface, points: Floats) -> tuple[Floats, Floats]:
    """The fits at `points`, and the log of the prior's density by the coordinates."""
    fits = surface.fits(points)
    if surface.likelihood.sample.num_taxa <= FEW_TAXA:
        matrices = np.nan_to_num(information(surface, points, fits))
        return fits, np.log(np.maximum(np.linalg.det(matrices), 1e-200)) / 2
    theta = surface.theta(points)
    return fits, np.log(math.prod(axis.slope(theta[:, axis.slot]) for axis in surface.axes))


def _moments(
    estimate: Estimate, grid: Floats, shape: Ints, fits: Floats, log_prior: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    likelihood = estimate.likelihood
    free = likelihood.num_rows - likelihood.sample.width
    return _trapezoid(grid, shape, fits, log_prior, estimate.step, free)


@kernel
def _trapezoid(
    grid: Floats, shape: Ints, fits: Floats, log_prior: Floats, step: Floats, free: int
) -> tuple[Floats, Floats, Floats, Floats]:
    """The mean of the integrand over a grid in the unit box with `shape` intervals; by axis,
    how far a variance moves with every other point left out; and where the weight lies."""
    width, size = len(step), grid.shape[1]
    top = -math.inf
    for k in range(len(grid)):
        top = max(top, fits[k, REML_LLF] + log_prior[k])
    mean, total = np.zeros((width, width)), 0.0
    terms, largest = np.zeros((len(grid), width)), np.zeros(width)
    halves, half_totals = np.zeros((size, width)), np.zeros(size)
    for k in range(len(grid)):
        weight = share = math.exp(fits[k, REML_LLF] + log_prior[k] - top)
        for axis in range(size):
            if grid[k, axis] == 0 or grid[k, axis] == 1:
                share /= 2
        total += share
        for i in range(width):
            for j in range(width):
                term = fits[k, RSS] / free * fits[k, STEP + width + i * width + j]
                term += (fits[k, STEP + i] - step[i]) * (fits[k, STEP + j] - step[j])
                mean[i, j] += share * term
                if i == j:
                    terms[k, i] = weight * term
                    largest[i] = max(largest[i], weight * term)
        for axis in range(size):
            if share > 0 and int(grid[k, axis] * shape[axis] + 0.5) % 2 == 0:
                half_totals[axis] += share
                for i in range(width):
                    halves[axis, i] += share / weight * terms[k, i]

    changes, first, last = np.zeros(size), np.zeros(size), np.zeros(size)
    for i in range(width):
        for j in range(width):
            mean[i, j] /= total
    for axis in range(size):
        first[axis] = 1.0
        for i in range(width):
            half = halves[axis, i] / (half_totals[axis] + 1e-300)
            changes[axis] = max(changes[axis], abs(half / mean[i, i] - 1))
            for k in range(len(grid)):
                if terms[k, i] >= _NOTABLE * largest[i]:
                    first[axis] = min(first[axis], grid[k, axis])
                    last[axis] = max(last[axis], grid[k, axis])
    return mean, changes, first, last
