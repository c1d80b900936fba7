"""An objective as a function of its free parameters' coordinates, with a first grid of fits."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ete_netreg.arrays import Floats
from ete_netreg.evolution.parameters import TAU, Parameter, Theta

#: A record array with a fit for each θ. Every objective gives these fields, and may add others:
#:
#: - "llf", the value to maximise, or -inf where V is singular;
#: - "marginal_llf", the same with the coefficients integrated out, as in REML;
#: - "coefficients" on the design's basis, and their "covariance" if θ were known.
type Fits = NDArray[np.void]

#: How far inside a bound the search stays where V is singular on it.
INSET = 1e-6

#: Up to this many taxa the likelihood often has several peaks, and the prior matters.
FEW_TAXA = 60


class Objective(Protocol):
    """All that the search and the weights over θ know of a model."""

    num_taxa: int

    def fits(self, theta: Theta) -> Fits: ...


def joined(parts: Sequence[Fits]) -> Fits:
    return np.frombuffer(
        bytearray().join(part.data for part in parts), parts[0].dtype
    )  # concatenate checks each field.


class Surface:
    """Fits at points of the unit box. The entries of θ that are not free are those of `base`."""

    def __init__(self, objective: Objective, base: Theta, free: Sequence[Parameter]) -> None:
        self.objective, self.base, self.free = objective, base, tuple(free)
        self.has_few_taxa = objective.num_taxa <= FEW_TAXA
        self.shape = tuple(self._grid_size(parameter) for parameter in free)
        self.grid = unit_grid(self.shape)
        self.grid_fits = self.fits(self.grid)
        #: The box of coordinates to search.
        self.lower, self.upper = np.zeros(len(free)), np.ones(len(free))
        #: Whether V is singular somewhere on the grid, or at a bound.
        self.has_singular = -math.inf in self.grid_fits["llf"].tolist()
        if self.has_singular:
            self._avoid_singular_bounds()

    def theta(self, points: Floats) -> Theta:
        theta = self.base.repeat(len(points))
        for axis, parameter in enumerate(self.free):
            theta[parameter.field] = parameter.values(points, axis)
        return theta

    def slopes(self, points: Floats) -> list[Floats]:
        """The derivative of each parameter by its coordinate."""
        return [parameter.slopes(points, axis) for axis, parameter in enumerate(self.free)]

    def fits(self, points: Floats) -> Fits:
        return self.objective.fits(self.theta(points))

    def usable(self, parameter: Parameter) -> Parameter:
        """`parameter`, but cut off where V is singular from some value up, as for λ above 1."""
        axis = self.free.index(parameter)
        coordinate = self.grid[:, axis]
        usable = coordinate[self.grid_fits["llf"] > -math.inf]
        if not len(usable) or usable.max() == coordinate.max():
            return parameter
        low, high, face = usable.max(), 1.0, self.grid[coordinate == coordinate.max()]
        while high - low > 1e-14:
            face[:, axis] = middle = (low + high) / 2
            is_usable = self.fits(face)["llf"].max() > -math.inf
            low, high = (middle, high) if is_usable else (low, middle)
        face[:, axis] = high + 1e-14
        start, end = parameter.bounds[0], float(parameter.values(face, axis)[0])
        scale = parameter.scale._replace(above=end + 1e-3 * (end - start))
        return Parameter(parameter.name, (start, end), scale, parameter.neutral, parameter.field)

    def _grid_size(self, parameter: Parameter) -> int:
        # What the data say of τ comes from the hybrids, which are few at any size.
        if parameter.field == TAU or self.has_few_taxa:
            return 4 * min(max(math.ceil(parameter.span), 4), 8) if len(self.free) < 4 else 12
        return 8 if self.objective.num_taxa > 200 else 12

    def _avoid_singular_bounds(self) -> None:
        singular = self.grid_fits["llf"] == -math.inf
        for axis in range(len(self.free)):
            self.lower[axis] += INSET * singular[self.grid[:, axis] == 0].all()
            self.upper[axis] -= INSET * singular[self.grid[:, axis] == 1].all()
        self.grid = np.clip(self.grid, self.lower, self.upper)
        self.grid_fits[singular] = self.fits(self.grid[singular])


@lru_cache(maxsize=64)
def unit_grid(shape: tuple[int, ...]) -> Floats:
    """Evenly spaced points of the unit box, one per row, in C order. Do not change them."""
    points = np.indices(shape).reshape(len(shape), math.prod(shape)).T
    return np.ascontiguousarray(points / (np.array(shape) - 1.0))
