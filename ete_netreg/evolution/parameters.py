"""θ, the parameters of a covariance: their names, their bounds, and the scales to search on."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from ete_netreg.arrays import Floats
from ete_netreg.compiling import kernel

#: A batch of θ: a record array, with a field for each parameter.
type Theta = NDArray[np.void]

#: The fields of τ, and of the share h of the variance that is measurement error. That of a
#: process's parameter has the parameter's name, which the spaces keep apart from these.
TAU, SHARE = "hybrid tau", "error share"
NEUTRAL_TAU = 0.5


def theta_of(values: dict[str, float]) -> Theta:
    """A batch of one θ."""
    return np.array([tuple(values.values())], _record_type(tuple(values)))


@lru_cache
def _record_type(names: tuple[str, ...]) -> np.dtype:
    return np.dtype([(name, float) for name in names])


class SearchScale(NamedTuple):
    """The search is even in ``log((θ - below) / (above - θ))``: closest next to those poles."""

    below: float = -math.inf
    above: float = math.inf
    #: Under this value the likelihood is a mere power of ``θ - below``, and few points will do.
    knee: float = -math.inf


class Parameter:
    """A free entry of θ. The search sees it as a coordinate from 0 to 1.

    Equal steps of the coordinate are equal steps in the log-odds of `scale`, except below its
    knee, where they grow exponentially.
    """

    def __init__(
        self,
        name: str,
        bounds: tuple[float, float],
        scale: SearchScale,
        neutral: float | None,
        field: str | None = None,
    ) -> None:
        #: What users call it, and its field in θ.
        self.name, self.field = name, field or name
        #: `neutral` is its value under plain Brownian motion, if it has one.
        self.bounds, self.scale, self.neutral = bounds, scale, neutral
        low, high = bounds
        far = 10 * (high - low)  # A pole this far away leaves the scale nearly linear.
        below = max(scale.below, low - far) if scale.below < low else low - far
        above = min(scale.above, high + far) if scale.above > high else high + far
        start, end = (math.log((value - below) / (above - value)) for value in bounds)
        knee = -math.inf
        if low < scale.knee < high:
            knee = math.log((scale.knee - below) / (above - scale.knee))
            start, end = (odds + special.wrightomega(knee - odds) for odds in (start, end))
        #: The length of the range in log-odds.
        self.span = end - start
        self._shape = np.array([low, high, below, above, start, self.span, knee])

    def values(self, points: Floats, axis: int) -> Floats:
        """Its value at each coordinate in a column of `points`."""
        return _stretch(points, axis, self._shape, False)

    def slopes(self, points: Floats, axis: int) -> Floats:
        """The derivative of `values`."""
        return _stretch(points, axis, self._shape, True)


@kernel
def _stretch(points: Floats, axis: int, shape: Floats, gives_slopes: bool) -> Floats:
    low, high, below, above, start, span, knee = shape
    found = np.zeros(len(points))
    for k in range(len(points)):
        u = points[k, axis]
        bend = math.exp(knee - (start + span * u))
        odds = math.exp(start + span * u - bend)
        rise = (above - below) * odds / (1 + odds)
        value = low if u <= 0 else high if u >= 1 else below + rise
        found[k] = rise / (1 + odds) * (1 + bend) * span if gives_slopes else value
    return found
