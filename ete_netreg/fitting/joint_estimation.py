"""The estimate for several responses: the global search over θ, in turns with the ascent."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from ete_netreg.arrays import Floats
from ete_netreg.data.cells import Cells
from ete_netreg.data.design import Response
from ete_netreg.errors import FitError
from ete_netreg.evolution.parameters import SHARE, Theta
from ete_netreg.fitting.diagnosis import describe_spike
from ete_netreg.fitting.estimation import estimate
from ete_netreg.fitting.joint_ascent import NEGLIGIBLE_GAIN, Position, ascend, failure
from ete_netreg.fitting.joint_likelihood import Copies, Held, JointLikelihood, Score
from ete_netreg.fitting.search import Peak, find_peaks
from ete_netreg.fitting.surface import Surface
from ete_netreg.options import Options
from ete_netreg.parallel import progress
from ete_netreg.spelling import option

# A peak this far under the best, with the best's shape, may still win with a shape of its own.
_WITHIN_REACH = 6.0
_MOST_ROUNDS = 30


class JointModel:
    """Several responses under one process."""

    def __init__(self, copies: Copies, cells: Cells, options: Options) -> None:
        self.copies, self.cells, self.covariance = copies, cells, copies.covariance
        groups = cells.data.groups
        noise = np.random.default_rng(0).standard_normal(groups.nobs)
        #: Which of θ's entries the taxa can tell, and their prior, depend on no response's values.
        #: So they come from the fit of an arbitrary one.
        self.pilot = estimate(
            self.covariance, Response(noise, cells.design, groups), replace(options, reml=True)
        )
        self.free = [own for own in self.pilot.free if own.field != SHARE]
        self.has_errors = len(self.free) < len(self.pilot.free)
        self.base = self.pilot.surface.base.copy()
        self.base[SHARE] = self.has_errors / 2  # The shape does the rest.

    def likelihood(self, reml: bool) -> JointLikelihood:
        return JointLikelihood(self.copies, self.cells, reml, self.has_errors)

    def maximum(self, reml: bool, shape: Floats | None = None) -> JointEstimate:
        """The search starts from `shape`, or else from uncorrelated responses."""
        likelihood, size = self.likelihood(reml), self.cells.size
        start = likelihood.shape(np.eye(size), np.full(size, 0.5)) if shape is None else shape
        last = JointEstimate(self, reml, start, self.base)
        with progress("Fitting") as bar:
            search = _Search(shape is None, bar.update)
            for _ in range(_MOST_ROUNDS):
                best, gain = search.from_peaks_of(last)
                if gain:
                    last = JointEstimate(self, reml, best.shape, best.theta)
                    last.fit, last.score = best.fit, best.score
                if not (gain and self.free):
                    break
            else:
                if gain > NEGLIGIBLE_GAIN:
                    raise failure(best)
        last.abandoned = search.abandoned
        return last


class _Search:
    """The highest maximum so far, and the points of θ from which it was sought."""

    def __init__(self, is_far: bool, tick: Callable[[], object]) -> None:
        self._is_far, self._tick = is_far, tick
        self._best: Position | None = None
        self._tried: list[Floats] = []
        #: Why an ascent ended without a maximum, if one did.
        self.abandoned = ""

    def from_peaks_of(self, last: JointEstimate) -> tuple[Position, float]:
        """Ascend from each peak that has a chance. Return the best, and by how much that rose."""
        before = height = -math.inf if self._best is None else self._best.llf
        for peak in last.regular_peaks():
            is_new = all(np.abs(peak.point - old).max(initial=0) > 0.02 for old in self._tried)
            if peak.value > height + (-_WITHIN_REACH if is_new else 1e-6):
                self._tried.append(peak.point)
                start = Position(last.likelihood, last.surface, np.append(last.shape, peak.point))
                try:
                    found = ascend(start, self._is_far, self._tick)
                except FitError as error:
                    self.abandoned = self.abandoned or str(error)
                    continue
                self._tried.append(found.point)
                if found.llf > height + 1e-9:
                    self._best, height = found, found.llf
        if self._best is None:
            raise FitError(self.abandoned)
        return self._best, height - before


class JointEstimate:
    """A shape and a θ, and the numbers that follow from them in the users' units."""

    #: Why the ascent from another peak ended without a maximum, if one did.
    abandoned = ""

    def __init__(self, model: JointModel, reml: bool, shape: Floats, theta: Theta) -> None:
        self.model, self.reml, self.shape, self.theta = model, reml, shape, theta
        self.likelihood, self.cells = model.likelihood(reml), model.cells

    @cached_property
    def fit(self) -> np.void:
        return self.likelihood.fits(self.theta, self.shape)[0]

    @cached_property
    def score(self) -> Score:
        return Score(self.likelihood, self.theta, self.shape, self.fit)

    @cached_property
    def surface(self) -> Surface:
        """Over θ, with this shape."""
        held = Held(self.likelihood, self.shape, len(self.cells.data.taxa))
        return Surface(held, self.model.base, self.model.free)

    @cached_property
    def peaks(self) -> list[Peak]:
        return find_peaks(self.surface)

    def regular_peaks(self) -> list[Peak]:
        if regular := [peak for peak in self.peaks if not peak.is_spike]:
            return regular
        traits = self.cells.data.named(range(self.cells.size))
        cure = "Fix" if self.reml else f"Use {option('reml', True)}, or fix"
        raise FitError(
            f"The likelihood of {traits} has no maximum. {self._spike()} {cure} that parameter "
            f"(as with {option('tau', 0.5)}), or remove what is duplicated."
        )

    def _spike(self) -> str:
        if not self.peaks or not self.peaks[-1].is_spike:
            return ""
        return describe_spike(self.model.pilot.likelihood, self.surface, self.peaks[-1])

    def cautions(self) -> list[str]:
        spike = self._spike() if self.model.free else ""
        more = [f"{spike} That is no maximum; the highest other peak is reported."] * bool(spike)
        if self.abandoned:
            more.append(f"The highest maximum is reported. From another start: {self.abandoned}")
        return self.model.pilot.uninformed_cautions() + more

    @property
    def llf(self) -> float:
        return float(self.fit["llf"]) + self.cells.jacobian

    @property
    def params(self) -> Floats:
        """Trait after trait."""
        return self.cells.response.params(self.fit["coefficients"])

    @cached_property
    def variances(self) -> tuple[Floats, Floats]:
        """Σ, and each response's measurement error."""
        root, errors = self.likelihood.split(self.shape)
        sd = self.cells.spread * np.sqrt(self.likelihood.long.best_scale(self.fit))
        root, unit = sd[:, None] * root, self.model.copies.base(self.theta).error[0]
        return (1 - self.theta[SHARE].item()) * root @ root.T, unit * (sd * errors) ** 2

    @cached_property
    def values(self) -> dict[str, float]:
        """The free entries of θ. One that the others leave without effect is NaN."""
        values, free = {}, self.model.free
        for own in free:
            values[own.name] = self.theta[own.field].item()
            if len(free) > 1:
                theta = self.theta.repeat(3)
                theta[own.field] = own.values(np.array([[0.1], [0.5], [0.9]]), 0)
                if np.abs(self.surface.objective.fits(theta)["llf"] - self.fit["llf"]).max() < 1e-8:
                    values[own.name] = math.nan
        return values
