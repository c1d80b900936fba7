"""A data set under its options: the one place from which a fit and all its findings come."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

from ete_netreg.data.dataset import Dataset
from ete_netreg.errors import FitError
from ete_netreg.evolution.covariance import Covariance
from ete_netreg.evolution.parameters import NEUTRAL_TAU
from ete_netreg.evolution.validity import doubts
from ete_netreg.fitting.estimate import Estimate
from ete_netreg.fitting.estimation import covariance_for, estimate
from ete_netreg.inference.choice import chosen_estimate, objections
from ete_netreg.inference.gaussian import record_of
from ete_netreg.inference.influence import influence_cautions
from ete_netreg.inference.profiles import parameter_rows
from ete_netreg.inference.record import Findings, ParameterRow, Record
from ete_netreg.options import Options


@dataclass(eq=False)
class Regression:
    """Everything is worked out on first use."""

    dataset: Dataset
    options: Options
    covariance: Covariance
    #: For a fit that was saved: why "auto" chose the process that `options` now names.
    choice: str = ""

    @classmethod
    def of(cls, dataset: Dataset, options: Options, choice: str = "") -> Regression:
        return cls(dataset, options, covariance_for(dataset.graph, dataset.taxa, options), choice)

    def __post_init__(self) -> None:
        self._rows: dict[float | None, dict[str, ParameterRow]] = {}

    @cached_property
    def estimate(self) -> Estimate:
        fit = chosen_estimate(self.covariance, self.dataset.response, self.options)
        fit.choice = fit.choice or self.choice
        return fit

    @cached_property
    def record(self) -> Record:
        return record_of(self.estimate)

    @cached_property
    def cautions(self) -> list[str]:
        return self.record.cautions + objections(self.estimate)

    @cached_property
    def neutral(self) -> Record | None:
        fit, options = self.estimate, replace(self.options, tau=NEUTRAL_TAU)
        if "tau" in fit.values:
            with suppress(FitError):
                return record_of(estimate(fit.covariance, fit.response, options))
        return None

    def parameters(self, alpha: float | None) -> dict[str, ParameterRow]:
        if alpha not in self._rows:
            self._rows[alpha] = parameter_rows(self.estimate, alpha)
        return self._rows[alpha]

    def findings(self, alpha: float, slim: bool = False) -> Findings:
        """`slim` leaves out what takes further fits: intervals, τ = 0.5, and leaving out taxa."""
        covariance, design = self.estimate.covariance, self.dataset.response.design
        deviations = design.deviations
        hinges = (
            []
            if slim or self.record.link
            else influence_cautions(self.estimate, self.record, alpha)
        )
        return Findings(
            record=self.record,
            options=self.options,
            match=self.dataset.match,
            process=covariance.process,
            graph=covariance.graph,
            depths=covariance.edges.tip_depth,
            num_polytomies=covariance.polytomies.count,
            varying=[]
            if deviations is None
            else list(compress(design.names, map(any, deviations.T))),
            alpha=alpha,
            parameters=self.parameters(None if slim else alpha),
            neutral=None if slim else self.neutral,
            cautions=self.cautions + doubts(covariance.whole) + hinges,
        )
