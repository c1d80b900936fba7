"""From a peak over θ to the maximum over θ and the responses' covariance together.

The shape has too many entries for a grid or for differences. It has an exact slope, though, and
an information matrix, which starts a quasi-Newton ascent.
"""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from ete_netreg.arrays import Bools, Floats, Ints
from ete_netreg.errors import FitError
from ete_netreg.fitting.joint_likelihood import JointLikelihood, Score, inverse_root
from ete_netreg.fitting.surface import Surface
from ete_netreg.spelling import option

_MOST_STEPS = 400
# The gain per cell at which to stop, and the gain that rounding may leave out of reach.
_ENOUGH_GAIN, NEGLIGIBLE_GAIN = 3e-11, 1e-4
# Next to a singular Σ the curvature is rough, and can promise this much where there is nothing.
_DOUBTFUL_GAIN = 1e-2
# While steps gain more than this, the curvature is worked out anew for each.
_FAR_GAIN = 10.0
_SPACING = 1e-4
# The least root of a variance in a shape, whose largest is near 1. Errors allow a singular Σ,
# next to which the slope is lost in rounding.
_FLOOR, _FLOOR_WITH_ERRORS = 1e-7, 1e-4
# Responses are one if a mixture of them, each of variance 1, has less variance than this.
_SINGULAR = 1e-8


class Position:
    """A shape, and then θ's coordinates on a surface."""

    def __init__(self, likelihood: JointLikelihood, surface: Surface, x: Floats) -> None:
        self.likelihood, self.surface, self.x = likelihood, surface, x
        size = len(surface.free)
        self.shape, self.point = x[: len(x) - size], x[len(x) - size :]
        # Two more θ on each axis cost nothing, since a sweep takes four.
        sides = np.where(self.point + _SPACING > surface.upper, -2.0, 1.0)
        others = np.where(self.point - _SPACING < surface.lower, 2.0, -1.0)
        self._steps = _SPACING * np.array([sides, others])
        theta = surface.theta(self.point + np.vstack([np.zeros(size), *map(np.diag, self._steps)]))
        self._fits, self.theta = likelihood.fits(theta, self.shape), theta[:1]
        self.fit, self.llf = self._fits[0], float(self._fits["llf"][0])

    def moved(self, x: Floats) -> Position:
        return Position(self.likelihood, self.surface, x)

    @cached_property
    def score(self) -> Score:
        return Score(self.likelihood, self.theta, self.shape, self.fit)

    @cached_property
    def _by_theta(self) -> tuple[Floats, Floats]:
        """The slope and the downward bend along each axis; 0 next to a singular V."""
        rises = (self._fits["llf"][1:] - self.llf).reshape(self._steps.shape)
        (one, two), (a, b) = np.where(np.isfinite(rises), rises, 0.0) / self._steps, self._steps
        return (one * b - two * a) / (b - a), 2 * (one - two) / (b - a)

    @cached_property
    def slope(self) -> Floats:
        return np.append(self.score.slope, self._by_theta[0])

    def curvature(self) -> Floats:
        slope, bend = np.abs(self._by_theta)
        matrix = np.diag(np.append(self.shape, np.maximum(bend, 4 * slope + 1e-3)))
        matrix[: len(self.shape), : len(self.shape)] = self.score.curvature()
        # At a root of 0 the information vanishes, and the step must stay finite.
        return matrix + np.diag(np.maximum(2 * np.abs(self.slope) - matrix.diagonal(), 0.0))


def ascend(here: Position, is_far: bool, tick: Callable[[], object]) -> Position:
    """`tick` is called at each step."""
    likelihood, surface, size = here.likelihood, here.surface, here.likelihood.cells.size
    least = _FLOOR_WITH_ERRORS if likelihood.has_errors else _FLOOR
    floor = likelihood.shape(np.where(np.eye(size), least, -math.inf), np.full(size, 10 * _FLOOR))
    lower = np.append(floor, surface.lower)
    upper = np.append(np.full(len(floor), math.inf), surface.upper)
    gained = math.inf if is_far else 0.0
    for _ in range(4):  # From afar these steps are both cheaper and better than Newton's.
        if gained > _FAR_GAIN:
            shape = here.score.balanced()
            trial = here.moved(np.append(shape / np.abs(shape).max(), here.point).clip(lower))
            if (gained := trial.llf - here.llf) > 0:
                here = trial
    curvature, age = None, 0
    for _ in range(_MOST_STEPS):
        tick()
        if _weakest(here)[0] < _SINGULAR or len(_vanishing(here)):
            break
        if curvature is None:
            curvature, age = here.curvature(), 0
        step = _newton_step(here, curvature, lower, upper)
        if (promise := step @ here.slope / 2) < _ENOUGH_GAIN * len(likelihood.cells.trait):
            # A root at 0 has no slope even where its variance has, which only the information sees.
            if not age or (here.shape > 10 * floor).all():
                return here
            curvature = None
            continue
        better = _line_search(here, step, lower, upper, 6 if promise < NEGLIGIBLE_GAIN else 20)
        if better is None:
            if promise < NEGLIGIBLE_GAIN:
                return here
            if not age and (lower == upper).sum() == len(here.point):
                if promise < _DOUBTFUL_GAIN:
                    return here
                break
            if (
                not age
            ):  # A peak over θ can be too fine for differences. That is left to the search.
                lower[len(floor) :] = upper[len(floor) :] = here.point
            curvature = None
            continue
        moved, turned, age = better.x - here.x, here.slope - better.slope, age + 1
        if better.llf - here.llf > _FAR_GAIN or age > 10 + len(step) // 2:
            curvature = None
        elif moved @ turned > 1e-3 * (moved @ (along := curvature @ moved)):  # BFGS.
            curvature += np.outer(turned, turned) / (moved @ turned)
            curvature -= np.outer(along, along) / (moved @ along)
        here = better
    raise failure(here)


def _newton_step(here: Position, curvature: Floats, lower: Floats, upper: Floats) -> Floats:
    """Coordinates at a bound stay there, if the slope or the step would take them past it."""

    def is_blocked(direction: Floats) -> Bools:
        return np.where(direction < 0, here.x <= lower, (direction > 0) & (here.x >= upper))

    free = ~is_blocked(here.slope)
    while True:
        root, step = inverse_root(curvature[free][:, free]), np.zeros(len(free))
        step[free] = root @ (here.slope[free] @ root)
        if not is_blocked(step).any():
            return step
        free &= ~is_blocked(step)


def _line_search(
    here: Position, step: Floats, lower: Floats, upper: Floats, tries: int
) -> Position | None:
    # A long leap could pass the maximum, for a singular Σ where the likelihood has no limit.
    diagonal = np.flatnonzero(np.equal(*here.likelihood.triangle))
    shrinks = (-step[diagonal] / here.x[diagonal]).max() / 0.6
    step = step / max(1.0, shrinks * (not here.likelihood.has_errors), np.abs(step).max())
    for _ in range(tries):
        if (trial := here.moved((here.x + step).clip(lower, upper))).llf > here.llf:
            return trial
        step = step / 3
    return None


def _weakest(here: Position) -> tuple[float, list[int]]:
    """The least variance of a mixture of the standardised responses, and those that are in it."""
    root, errors = here.likelihood.split(here.shape)
    total = root @ root.T + np.diag(errors**2)
    values, vectors = np.linalg.eigh(total / np.sqrt(np.outer(*[total.diagonal()] * 2)))
    weights = np.abs(vectors[:, 0])
    return values[0], np.flatnonzero(weights > 0.01 * weights.max()).tolist()


def _vanishing(here: Position) -> Ints:
    """The responses whose error is all but 0, while the likelihood still goes as its logarithm."""
    (_, errors), (_, slopes) = map(here.likelihood.split, (here.shape, here.score.slope))
    return np.flatnonzero((errors < 20 * _FLOOR) & (errors * slopes < -0.4))


def failure(here: Position) -> FitError:
    """Why there is no maximum here."""
    data, (variance, chosen) = here.likelihood.cells.data, _weakest(here)
    if len(vanishing := _vanishing(here)):
        cure = "fix" if here.likelihood.reml else f"use {option('reml', True)}, or fix"
        return FitError(
            f"The likelihood rises without limit as the measurement error of "
            f"{data.named(vanishing)} goes to 0. If a taxon's rows are equal, keep one. If a tip "
            f"is itself a hybrid, {cure} {option('tau', 0.5)}."
        )
    if variance > 1e-4:
        return FitError(
            f"The search for the covariance of {data.named(range(len(data.traits)))} did not "
            f"converge. The least determined part is that of {data.named(chosen)}. Leave out a "
            "response with few values, or choose a simpler process."
        )
    count = len(set(data.tip[~np.isnan(data.values[:, chosen]).any(axis=1)].tolist()))
    return FitError(
        f"The covariance of {data.named(chosen)} is undetermined: the likelihood rises until one "
        f"of them follows exactly from the others and the predictors. Either it is made from "
        f"them, or the taxa that have them all ({count}) are too few. Leave one of them out."
    )
