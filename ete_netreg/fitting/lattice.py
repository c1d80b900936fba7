"""Weights and a peak on the unit box, where each fit is dear and starts from a neighbour's.

Only the part of a lattice that has weight is visited, outwards from the best point so far.
"""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ete_netreg.arrays import Floats
from ete_netreg.fitting.propagation import Run

#: Steps are powers of 2, so coordinates are exact.
type Point = tuple[float, ...]

# A point's neighbours are visited if its log weight is within this of the highest. Further below
# than the second, its sites are not kept.
_REACH, _NEGLIGIBLE = 6.0, 14.0
_FINEST_STEP = 2.0**-16
# At the peak, no neighbour's likelihood is further below than this.
_FLAT = 0.01


class Lattice:
    """`fit` takes a point, a fit nearby and the `rival` of `Propagation.run`."""

    def __init__(
        self,
        fit: Callable[[Point, Run | None, float], Run],
        log_prior: Callable[[Point], float],
        start: Point,
        steps: Sequence[float],
    ) -> None:
        self._fit, self._log_prior, self._steps = fit, log_prior, list(steps)
        self.runs: dict[Point, Run] = {}
        #: By point: the log of its weight, and of its part in the coefficients' variance.
        self._scores: dict[Point, tuple[float, float]] = {}
        self._add(start, fit(start, None, -math.inf))
        while True:
            self._spread()
            self.points, self.weights = list(self._scores), self._weights()
            if not self._refine():
                break

    def _add(self, point: Point, run: Run) -> None:
        weight = run.marginal_llf + self._log_prior(point)
        self.runs[point] = run
        self._scores[point] = weight, weight + math.log(run.covariance.trace())

    def _neighbours(self, point: Point, axis: int, step: float) -> Iterator[Point]:
        for value in (point[axis] - step, point[axis] + step):
            if 0 <= value <= 1:
                yield (*point[:axis], value, *point[axis + 1 :])

    def _spread(self) -> None:
        """Visit the neighbours of every point that counts, the heaviest first.

        A light point still counts if its variance is large, or the tails would be cut off.
        """
        scores, waiting = self._scores, set(self._scores)
        top, top_part = map(max, zip(*scores.values(), strict=True))
        while waiting:
            point = max(waiting, key=scores.__getitem__)
            waiting.remove(point)
            if scores[point][0] < top - _REACH and scores[point][1] < top_part - _REACH:
                continue
            before = top
            for axis, step in enumerate(self._steps):
                for other in self._neighbours(point, axis, step):
                    if other not in scores:
                        rival = top - self._log_prior(other)
                        self._add(other, self._fit(other, self.runs[point], rival))
                        top, top_part = max(top, scores[other][0]), max(top_part, scores[other][1])
                        waiting.add(other)
            if top > before:
                for other, (weight, _) in scores.items():
                    if weight < top - _NEGLIGIBLE:
                        self.runs[other].sites = None

    def _weights(self) -> Floats:
        """By the trapezoid rule."""
        logs = np.array([weight for weight, _ in self._scores.values()])
        on_faces = (np.array(list(self._scores)) % 1 == 0).sum(axis=1)
        weights = np.exp(logs - logs.max()) / 2.0**on_faces
        return weights / weights.sum()

    def _refine(self) -> bool:
        """Halve the step of each axis on which one value has most of the weight, if any has."""
        before = list(self._steps)
        for axis, values in enumerate(np.array(self.points).T):
            totals = np.bincount(np.unique(values, return_inverse=True)[1], self.weights)
            if totals.max() > 0.5 and before[axis] > _FINEST_STEP:
                self._steps[axis] /= 2
        return self._steps != before

    def peak(self, axes: Sequence[int], start: Point | None = None) -> Point:
        """Where the penalised likelihood is highest, moving along `axes` alone."""
        runs, steps = self.runs, {axis: self._steps[axis] for axis in axes}
        best = max(runs, key=lambda point: runs[point].penalised_llf)

        def height(point: Point, near: Run, rival: float) -> float:
            known = runs.get(point)
            if known is None or (known.roughness > 1.5 and known.marginal_llf > rival - 1):
                runs[point] = self._fit(point, known or near, rival - 1)
            return runs[point].penalised_llf

        point, here = start or best, runs[best]
        while True:
            height(point, here, -math.inf)
            here, before = runs[point], (point, dict(steps))
            for axis, step in steps.items():
                around = {
                    other: height(other, here, here.marginal_llf)
                    for other in self._neighbours(point, axis, step)
                }
                if max(around.values()) > here.penalised_llf:
                    point = max(around, key=around.__getitem__)
                    break
                if min(around.values()) < here.penalised_llf - _FLAT and step > _FINEST_STEP:
                    steps[axis] /= 2
            if (point, steps) == before:
                return point
