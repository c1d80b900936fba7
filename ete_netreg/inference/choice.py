"""``process="auto"``: Brownian motion unless the data object, and then Pagel's λ.

Real traits have noise at the tips, and real trees have very short tip branches. Brownian motion
then gives a few contrasts all the weight, and its p-values are far too small.
"""

import numpy as np

from ete_netreg.arrays import Floats
from ete_netreg.data.design import Response
from ete_netreg.errors import DataError, FitError, warn
from ete_netreg.evolution.covariance import Covariance
from ete_netreg.evolution.processes import BM
from ete_netreg.fitting.estimate import Estimate
from ete_netreg.fitting.estimation import estimate
from ete_netreg.fitting.search import find_peaks
from ete_netreg.fitting.sharing import Siblings
from ete_netreg.fitting.surface import Fits
from ete_netreg.inference.gaussian import mixture_of
from ete_netreg.options import Options
from ete_netreg.spelling import option

# The 5% point of the likelihood-ratio test of a value at a bound. REML's likelihood is used
# because ML's leaves a true Brownian motion one time in five with a dozen taxa.
MOST_GAIN = 2.71
# The likelihood misses a pair of near-identical sisters, since the slope absorbs their contrast.
# At 1.25, a noisy real predictor (phytools' eels) left a true Brownian motion 22% of the time.
MOST_WIDENING = 1.28


def chosen_estimate(
    covariance: Covariance, response: Response, options: Options, siblings: Siblings | None = None
) -> Estimate:
    """The fit under the process of `options`, or under that which "auto" chooses."""
    if not options.is_auto:
        return estimate(covariance, response, options, siblings)
    try:
        brownian = estimate(covariance, response, options, siblings)
    except FitError as error:
        pagel = _under_lambda(covariance, response, options, siblings)
        if pagel is None:
            raise
        pagel.choice = f"Brownian motion cannot be fitted. {error}"
        return pagel
    pagel, reason = _judge(brownian)
    chosen = pagel or brownian
    chosen.choice = reason
    return chosen


def objections(fit: Estimate) -> list[str]:
    """A caution, if the user named Brownian motion and "auto" would leave it."""
    pagel, reason = _judge(fit) if type(fit.process) is BM and not fit.choice else (None, "")
    advice = f"These p-values may be too small; {option('process', 'auto')} allows for that."
    return [f"{reason} {advice}"] if pagel else []


def under_one_process(one: Estimate, other: Estimate) -> tuple[Estimate, Estimate]:
    """Two fits to be compared: both under λ, if "auto" chose it for just one."""
    if not (one.choice and other.choice) or one.process.name == other.process.name:
        return one, other
    warn('process="auto" took lambda for one of the two fits. Both are compared under lambda.')
    first, second = (
        _under_lambda(fit.covariance, fit.response, fit.options) for fit in (one, other)
    )
    if first is None or second is None:
        raise FitError("The other fit cannot estimate lambda. Name one process for both.")
    return first, second


def _judge(brownian: Estimate) -> tuple[Estimate | None, str]:
    """λ's fit if it is to be preferred, and the reason for the verdict."""
    response = brownian.response
    pagel = _under_lambda(
        brownian.covariance, response, brownian.options, brownian.likelihood.siblings
    )
    if pagel is None:
        return None, "Pagel's lambda cannot be estimated from these data."
    enough = _highest_reml(brownian) + MOST_GAIN / 2
    if pagel.fit["marginal_llf"] > enough or _highest_reml(pagel) > enough:
        return pagel, "Pagel's lambda fits significantly better than Brownian motion."
    if (is_slope := response.design.is_slope).any():
        wide, narrow = (_mean_square_errors(fit, brownian.params) for fit in (pagel, brownian))
        widening = np.sqrt(wide / narrow) * is_slope
        if widening.max() > MOST_WIDENING:
            return pagel, (
                f"Under Pagel's lambda the slope of {response.design.names[widening.argmax()]} is "
                f"{widening.max():.3g} times as uncertain as Brownian motion claims."
            )
    return None, "Pagel's lambda neither fits significantly better nor unsettles a slope."


def _mean_square_errors(fit: Estimate, centre: Floats) -> Floats:
    """Each coefficient's mean squared distance from `centre`, over θ."""
    mixture, inverse = mixture_of(fit), fit.response.design.inverse_triangle
    away = (fit.params - centre)[:, None] + inverse.dot(mixture.shifts.T)
    return (mixture.variances(inverse) + away**2).dot(mixture.weights)


def _under_lambda(
    covariance: Covariance, response: Response, options: Options, siblings: Siblings | None = None
) -> Estimate | None:
    """None if λ is uninformed, is the measurement error over again, or needs more taxa."""
    try:
        fit = estimate(covariance.under_lambda, response, options, siblings)
    except FitError, DataError:
        return None
    return fit if "lambda" in fit.values else None


def _highest_reml(fit: Estimate) -> float:
    def reml_llf(points: Floats, fits: Fits) -> Floats:
        return fits["marginal_llf"].copy()

    if fit.likelihood.reml or not fit.free:
        return float(fit.fit["marginal_llf"])
    return find_peaks(fit.surface, reml_llf)[0].value
