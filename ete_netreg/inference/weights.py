"""Weights over θ: how much each value counts, given the data.

A θ's weight is its marginal likelihood times a prior. The weights are those of the trapezoid
rule on a box that holds nearly all of that, with the points doubled until the results are stable.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ete_netreg.arrays import Floats, Ints
from ete_netreg.compiling import kernel
from ete_netreg.evolution.parameters import Theta
from ete_netreg.fitting.search import Peak
from ete_netreg.fitting.surface import Fits, Surface, joined, unit_grid

# A point counts while it adds this share of the largest term to some result. Few taxa can
# leave a long low plateau beside the peak.
_NOTABLE, _NOTABLE_IF_FEW = 1e-3, 3e-5
# The first box reaches to where the log-likelihood has fallen by this much.
_FALL = 11.0
# Halving the points may move a result by this share. The error left is a tenth or less.
# With many taxa the integrand is smooth, and each point is dear.
_STABLE, _STABLE_IF_SMOOTH = 0.01, 0.06
# By number of parameters: the first grid's intervals with few taxa, and the most points.
_INTERVALS, _MOST_POINTS = {1: 18, 2: 18, 3: 14, 4: 10}, {1: 2_000, 2: 4_000, 3: 20_000, 4: 40_000}


class Weighted(NamedTuple):
    """Many θ and their fits, with weights that sum to 1."""

    theta: Theta
    fits: Fits
    weights: Floats

    def thinned(self, most: int) -> Weighted:
        """At most this many, for work that is dear at each θ."""
        order = self.weights.argsort()
        weights = self.weights.copy()
        weights[order[weights[order].cumsum() < 1e-5]] = 0.0
        if np.count_nonzero(weights) > most:  # Evenly spaced draws along the weights.
            draws = np.floor(weights.cumsum() * most + 0.5)
            weights = np.diff(draws, prepend=0.0)
        kept = weights.nonzero()[0]
        return Weighted(self.theta[kept], self.fits[kept], weights[kept] / weights.sum())


def weighted_fits(
    surface: Surface,
    peaks: list[Peak],
    prior: Callable[[Floats, Fits], Floats],
    watched: Callable[[Fits], Floats],
) -> Weighted:
    """`prior` is a density by the coordinates. `watched` gives each fit a row of positive
    numbers, whose weighted means must come out right."""
    size, limits = len(surface.free), _limits(surface)
    box, intervals = limits, _INTERVALS[size]
    if not surface.has_few_taxa:
        box, intervals = _first_box(surface, peaks, limits), 8
        if size == 1:  # A whole bell needs fewer points than one that a bound cuts off.
            intervals = 10 if limits[0, 0] < box[0, 0] and box[1, 0] < limits[1, 0] else 14
    shape, grid = np.array([intervals] * size), unit_grid((intervals + 1,) * size)

    notable = _NOTABLE_IF_FEW if surface.has_few_taxa else _NOTABLE

    def weigh() -> tuple[Floats, float, int, Floats]:
        return _trapezoid(grid, shape, fits["marginal_llf"].copy(), density, results, notable)

    for _ in range(12):
        lower, width = box[0], box[1] - box[0]
        points = lower + grid * width
        fits = surface.fits(points)
        density, results = prior(points, fits), watched(fits)
        weights, change, axis, spread = weigh()
        box = box.copy()
        if not _move_box(box, spread, limits, intervals):
            break

    stable = _STABLE if surface.has_few_taxa else _STABLE_IF_SMOOTH
    while change > stable and len(grid) < _MOST_POINTS[size]:
        added = grid[grid[:, axis] < 1]
        shape[axis] *= 2
        added[:, axis] += 1 / shape[axis]
        points = lower + added * width
        more = surface.fits(points)
        grid, fits = np.concatenate([grid, added]), joined([fits, more])
        density = np.concatenate([density, prior(points, more)])
        results = np.concatenate([results, watched(more)])
        weights, change, axis, _ = weigh()
    theta = surface.theta(lower + grid * width)
    if weights.all():
        return Weighted(theta, fits, weights)
    return Weighted(theta[weights > 0], fits[weights > 0], weights[weights > 0])


def _limits(surface: Surface) -> Floats:
    """The search's box, less any slope up to a singular bound: that has no finite integral."""
    limits = np.array([surface.lower, surface.upper])
    for axis in surface.lower.nonzero()[0] if surface.has_singular else ():
        values = np.moveaxis(surface.grid_fits["marginal_llf"].reshape(surface.shape), axis, 0)
        profile = values.reshape(len(values), -1).max(axis=1)
        rising = np.flatnonzero(np.diff(profile) > 0)
        if profile[0] > profile[1] + 3 and len(rising):
            limits[0, axis] = rising[0] / (len(profile) - 1)
    return limits


def _first_box(surface: Surface, peaks: list[Peak], limits: Floats) -> Floats:
    """Around the peak as far as its curvature suggests, and around any rival."""
    peak, curvature = peaks[0], peaks[0].curvature
    if len(curvature) > 1 and np.linalg.eigvalsh(curvature)[-1] < 0:
        curvature = np.diag(1 / np.linalg.inv(curvature).diagonal())
    points, values = surface.grid, surface.grid_fits["marginal_llf"]
    for rival in peaks[1:]:
        points = np.vstack([points, rival.point])
        values = np.append(values, rival.fit["marginal_llf"])
    high = points[values > peak.fit["marginal_llf"] - _FALL]
    return _enclose(peak.point, peak.slope, curvature, high, limits)


@kernel
def _enclose(
    centre: Floats, slope: Floats, curvature: Floats, points: Floats, limits: Floats
) -> Floats:
    box = np.zeros((2, len(centre)))
    for axis in range(len(centre)):
        pull, bend = abs(slope[axis]), max(-curvature[axis, axis], 1e-9)
        reach = 2 * _FALL / (pull + math.sqrt(pull * pull + 2 * bend * _FALL))
        low, high = centre[axis] - reach, centre[axis] + reach
        for k in range(len(points)):
            low, high = min(low, points[k, axis]), max(high, points[k, axis])
        box[0, axis], box[1, axis] = max(low, limits[0, axis]), min(high, limits[1, axis])
    return box


@kernel
def _move_box(box: Floats, spread: Floats, limits: Floats, intervals: int) -> bool:
    """Fit the box to the weight. Return whether weight lay on a side, or in a small part."""
    matters = False
    for axis in range(box.shape[1]):
        low, high, first, last = box[0, axis], box[1, axis], spread[0, axis], spread[1, axis]
        matters |= last - first < 0.3
        first = -0.5 if first == 0 else first - 1 / intervals
        last = 1.5 if last == 1 else last + 1 / intervals
        box[0, axis] = max(low + first * (high - low), limits[0, axis])
        box[1, axis] = min(low + last * (high - low), limits[1, axis])
        matters |= box[0, axis] < low or box[1, axis] > high + 1e-12
    return matters


@kernel
def _trapezoid(
    grid: Floats, shape: Ints, llf: Floats, prior: Floats, watched: Floats, notable: float
) -> tuple[Floats, float, int, Floats]:
    """The weights of a grid in the unit box with `shape` intervals; how far a watched mean moves
    with every other point left out, on the worst axis; that axis; and the box of the weight."""
    size, width, top = grid.shape[1], watched.shape[1], -math.inf
    for k in range(len(grid)):
        top = max(top, llf[k])
    heights, weights, largest = np.zeros(len(grid)), np.zeros(len(grid)), np.zeros(width)
    # A row for the half grid of each axis and one for the whole; the last column is the weight.
    sums = np.zeros((size + 1, width + 1))
    for k in range(len(grid)):
        heights[k] = weights[k] = math.exp(llf[k] - top) * prior[k]
        for axis in range(size):
            weights[k] *= end_rule(grid[k, axis], shape[axis])
        for i in range(width):
            largest[i] = max(largest[i], heights[k] * watched[k, i])
        for axis in range(size + 1):
            share = weights[k]
            if axis < size:
                if int(grid[k, axis] * shape[axis] + 0.5) % 2:
                    continue
                share *= end_rule(grid[k, axis], shape[axis] // 2) / end_rule(
                    grid[k, axis], shape[axis]
                )
            sums[axis, width] += share
            for i in range(width):
                sums[axis, i] += share * watched[k, i]

    spread, change, worst = np.zeros((2, size)), 0.0, 0
    for axis in range(size):
        spread[0, axis] = 1.0
        for i in range(width):
            mean = sums[size, i] / sums[size, width]
            moved = abs(sums[axis, i] / (sums[axis, width] + 1e-300) / mean - 1)
            moved = max(moved, abs(2 * sums[axis, width] / sums[size, width] - 1) / 2)
            if moved > change:
                change, worst = moved, axis
            for k in range(len(grid)):
                if heights[k] * watched[k, i] >= notable * largest[i]:
                    spread[0, axis] = min(spread[0, axis], grid[k, axis])
                    spread[1, axis] = max(spread[1, axis], grid[k, axis])
    for k in range(len(grid)):
        weights[k] /= sums[size, width]
    return weights, change, worst, spread


@kernel
def end_rule(position: float, intervals: int) -> float:
    """The trapezoid rule's weight, with Gregory's correction for a slope at an end."""
    from_end = int(min(position, 1 - position) * intervals + 0.5)
    return 5 / 12 if from_end == 0 else 13 / 12 if from_end == 1 else 1.0
