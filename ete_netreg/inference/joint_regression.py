"""Several responses under their options: the process that "auto" chooses, and the two maxima."""

from contextlib import suppress
from functools import cached_property

from ete_netreg.data.cells import Cells
from ete_netreg.errors import DataError, FitError
from ete_netreg.evolution.processes import BM
from ete_netreg.fitting.estimation import covariance_for
from ete_netreg.fitting.joint_estimation import JointEstimate, JointModel
from ete_netreg.fitting.joint_likelihood import Copies
from ete_netreg.inference.choice import MOST_GAIN
from ete_netreg.inference.joint_errors import JointErrors
from ete_netreg.options import Options
from ete_netreg.spelling import option

_BETTER = "Pagel's lambda fits significantly better than Brownian motion."


def model_for(cells: Cells, options: Options) -> JointModel:
    return JointModel(_copies(cells, options), cells, options)


def _copies(cells: Cells, options: Options) -> Copies:
    return Copies.of(covariance_for(cells.data.graph, cells.data.taxa, options), cells)


class JointRegression:
    """`choice` says why "auto" took the estimate's process. Inference waits for its first use."""

    def __init__(self, estimate: JointEstimate, options: Options, choice: str = "") -> None:
        self.estimate, self.options, self.choice = estimate, options, choice
        self.model, self.cells = estimate.model, estimate.cells

    @classmethod
    def of(cls, cells: Cells, options: Options) -> JointRegression:
        if not options.is_auto:
            return cls(model_for(cells, options).maximum(bool(options.reml)), options)
        restricted, choice = _chosen(cells, options)
        found = restricted if options.reml else _unrestricted(restricted)
        regression = cls(found, options, choice)
        regression.restricted = restricted
        return regression

    @cached_property
    def restricted(self) -> JointEstimate:
        """REML's maximum, on which all tests and intervals rest."""
        fit = self.estimate
        try:
            return fit if fit.reml else self.model.maximum(True, fit.shape)
        except FitError as error:
            raise FitError(f"Tests and intervals need the REML fit. {error}") from None

    @cached_property
    def errors(self) -> JointErrors:
        return JointErrors(self.restricted, self.estimate.params, self.options)

    @cached_property
    def objections(self) -> list[str]:
        """A caution, if the user named Brownian motion and "auto" would leave it."""
        if self.choice or type(self.model.covariance.process) is not BM:
            return []
        pagel = _under_lambda(self.model.copies, self.cells, self.options, self.restricted)
        advice = f"These p-values may be too small; {option('process', 'auto')} allows for that."
        return [f"{_BETTER} {advice}"] * _is_better(pagel, self.restricted)


def _unrestricted(restricted: JointEstimate) -> JointEstimate:
    try:
        return restricted.model.maximum(False, restricted.shape)
    except FitError as error:
        raise FitError(f"{error} With {option('reml', True)} there is a maximum.") from None


def _chosen(cells: Cells, options: Options) -> tuple[JointEstimate, str]:
    copies = _copies(cells, options)
    try:
        brownian = JointModel(copies, cells, options).maximum(True)
    except FitError as error:
        if (pagel := _under_lambda(copies, cells, options, None)) is None:
            raise
        return pagel, f"Brownian motion cannot be fitted. {error}"
    if (pagel := _under_lambda(copies, cells, options, brownian)) is None:
        return brownian, "Pagel's lambda cannot be estimated from these data."
    if _is_better(pagel, brownian):
        return pagel, _BETTER
    return brownian, "Pagel's lambda does not fit significantly better."


def _is_better(pagel: JointEstimate | None, brownian: JointEstimate) -> bool:
    return pagel is not None and pagel.llf > brownian.llf + MOST_GAIN / 2


def _under_lambda(
    copies: Copies, cells: Cells, options: Options, start: JointEstimate | None
) -> JointEstimate | None:
    with suppress(DataError, FitError):
        model = JointModel(
            copies._replace(covariance=copies.covariance.under_lambda), cells, options
        )
        if any(own.name == "lambda" for own in model.free):
            is_alike = start is not None and start.model.has_errors == model.has_errors
            return model.maximum(True, start.shape if start and is_alike else None)
    return None
