"""The highest peak of a Gaussian likelihood, and the numbers that follow from it."""

import copy
import math
from functools import cached_property

import numpy as np

from ete_netreg.engine.factor import Factor
from ete_netreg.evolution.parameters import SHARE, TAU, Parameter
from ete_netreg.fitting.diagnosis import describe_spike
from ete_netreg.fitting.known_errors import NETWORK
from ete_netreg.fitting.likelihood import Likelihood
from ete_netreg.fitting.search import Peak, find_peaks
from ete_netreg.fitting.surface import INSET, Fits, Surface
from ete_netreg.options import Options


class Estimate:
    """`uninformed` are the parameters that were left out of the search."""

    #: Why "auto" chose this process; empty if the user named it.
    choice = ""

    def __init__(
        self,
        likelihood: Likelihood,
        surface: Surface,
        peaks: list[Peak],
        uninformed: list[Parameter],
        options: Options,
    ) -> None:
        self.likelihood, self.surface, self.peaks = likelihood, surface, peaks
        self.covariance, self.response = likelihood.covariance, likelihood.response
        self.process, self.options = self.covariance.process, options
        self.free, self.uninformed = surface.free, uninformed
        #: Those that users see beside σ², which is free itself under known errors.
        self.reported = [own for own in self.free if own.field != NETWORK]
        self.point, self.fit = peaks[0].point, peaks[0].fit
        self.theta = likelihood.completed(surface.theta(self.point[None]))
        if likelihood.is_wide:
            self.fit = likelihood.fits(self.theta, is_full=True)[0]
        #: Which coordinates are at an end of the search.
        self.on_edge = [not INSET < u < 1 - INSET for u in self.point.tolist()]
        #: The free parameters that the others leave without effect, as λ = 0 does τ.
        self.undetermined = self._without_effect()
        for parameter in self.undetermined:
            self.theta[parameter.field] = surface.base[parameter.field].clip(*parameter.bounds)
        self.llf = float(self.fit["llf"])
        self.params = self.response.params(self.fit["coefficients"])
        #: The parameters that AIC counts: coefficients, σ² and the free θ.
        self.num_params = self.response.width + 1 + len(self.reported)
        #: The factor on the engine's V: its unbiased estimate, unless known errors fix it.
        self.scale = float(self.fit["scale"])
        self.sigma2 = likelihood.sigma2(self.theta, self.fit).item()
        self.sigma2_error = likelihood.sigma2_error(self.theta, self.fit).item()

    @property
    def fits(self) -> Fits:
        """`fit` as a batch of one."""
        return np.frombuffer(self.fit.tobytes(), self.fit.dtype)

    @cached_property
    def restricted(self) -> Estimate:
        """REML's estimate of the same parameters; this one itself if that has no maximum."""
        if self.likelihood.reml:
            return self
        likelihood = copy.copy(self.likelihood)
        likelihood.siblings = None
        likelihood.reml, likelihood.divisor = True, likelihood.nobs - self.response.width
        surface = Surface(likelihood, self.surface.base, self.free)
        peaks = find_peaks(surface)
        if not peaks or peaks[0].is_spike:
            return self
        return Estimate(likelihood, surface, peaks, self.uninformed, self.options)

    def value(self, field: str) -> float:
        return self.theta[field].item()

    def _without_effect(self) -> list[Parameter]:
        size = len(self.free)
        if size < 2 or not any(self.on_edge):
            return []
        points = np.tile(self.point, (size, 3, 1))
        points[range(size), :, range(size)] = 0.1, 0.5, 0.9
        llf = self.surface.fits(points.reshape(-1, size))["llf"].reshape(size, 3)
        changes = np.abs(llf - self.fit["llf"]).max(axis=1)
        return [own for own, change in zip(self.free, changes, strict=True) if change < 1e-8]

    @property
    def values(self) -> dict[str, float]:
        """The free parameters as users know them; NaN where undetermined."""
        values = {
            own.name: self.sigma2_error if own.field == SHARE else self.value(own.field)
            for own in self.reported
        }
        return values | {own.name: math.nan for own in self.undetermined}

    @property
    def fixed(self) -> dict[str, float]:
        """τ and the process's parameter, where they matter and are not estimated."""
        fields = {"tau": TAU} if self.covariance.graph.tags else {}
        if self.process.parameter is not None:
            fields[self.process.parameter] = self.process.parameter
        free = [own.field for own in self.free]
        return {name: self.value(field) for name, field in fields.items() if field not in free}

    @property
    def network_share(self) -> float:
        """The engine's V over the V of users, whose network part is multiplied by σ² alone."""
        return 1 - self.value(SHARE) or 1.0

    @cached_property
    def factor(self) -> Factor:
        return self.likelihood.system(self.theta).factor()

    def uninformed_cautions(self) -> list[str]:
        return [
            f"The data cannot inform {own.name}, which only rescales V here or acts through the "
            f"predictors. It is fixed at {self.value(own.field):g}."
            for own in self.uninformed
        ]

    def cautions(self) -> list[str]:
        """What the user should hear about the search."""
        found = self.uninformed_cautions()
        if self.peaks[-1].is_spike:
            spike = describe_spike(self.likelihood, self.surface, self.peaks[-1])
            found.append(f"{spike} That is no maximum; the highest other peak is reported.")
        return found
