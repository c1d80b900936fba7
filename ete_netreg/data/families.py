"""The distributions of binary and count responses, their links, and the options that suit them."""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any

import numpy as np
from scipy import special

from ete_netreg.arrays import Floats
from ete_netreg.checks import checked_choice
from ete_netreg.errors import NetregError
from ete_netreg.evolution.parameters import NEUTRAL_TAU
from ete_netreg.options import AUTO, DECLARED
from ete_netreg.spelling import option

#: Each family's links, the default first.
LINKS = {"binomial": ("logit", "probit"), "poisson": ("log",)}
#: The options whose defaults differ from those of a Gaussian fit.
DEFAULTS = {"process": "bm", "tau": NEUTRAL_TAU}
_IN_THE_FAMILY = "The family sets a row's error. Give successes with their trials, or an offset."
#: The options that only a Gaussian fit has, and why.
GAUSSIAN_ONLY = {
    "measurement_error": "Overdispersion is always estimated, and a taxon may have several rows.",
    **dict.fromkeys(("se", "sd", "n"), _IN_THE_FAMILY),
    "reml": "The coefficients are averaged over the variances, which serves the same end.",
    "cov_type": "Errors always allow for the uncertainty of the variances.",
}


@dataclass(frozen=True)
class Family:
    name: str
    link: str

    @property
    def is_binomial(self) -> bool:
        return self.name == "binomial"

    @property
    def link_variance(self) -> float:
        """That of the noise which, added to η and cut at 0, gives the link. 1 for counts."""
        return math.pi**2 / 3 if self.link == "logit" else 1.0

    def attenuation(self, variance: float) -> float:
        """k: a taxon's own coefficients over those of the average over taxa."""
        return math.sqrt(1 + variance / self.link_variance) if self.is_binomial else 1.0

    def linear(self, mean: Any) -> Floats:
        return {"logit": special.logit, "probit": special.ndtri, "log": np.log}[self.link](mean)

    def mean(self, linear: Any) -> Floats:
        return {"logit": special.expit, "probit": special.ndtr, "log": np.exp}[self.link](linear)

    def slope(self, linear: Floats) -> Floats:
        """The derivative of `mean`."""
        if self.link == "probit":
            return np.exp(-(linear**2) / 2) / math.sqrt(2 * math.pi)
        return self.mean(linear) * (self.mean(-linear) if self.is_binomial else 1.0)


def as_family(family: Any, link: Any = None) -> Family:
    """From names, or from statsmodels' families and links."""

    def name_of(given: Any) -> Any:
        kind = given if isinstance(given, type) else type(given)
        if kind.__module__.startswith("statsmodels."):
            return kind.__name__.lower()
        return given.lower() if isinstance(given, str) else given

    advice = "Both allow for overdispersion. For a continuous response use pgls."
    name = checked_choice("family", name_of(family), tuple(LINKS), advice)
    if link is None and not isinstance(family, str | type):
        link = family.link
    link = LINKS[name][0] if link is None else name_of(link)
    if link not in LINKS[name]:
        choices = " or ".join(f'"{own}"' for own in LINKS[name])
        raise NetregError(f"The link of the {name} family must be {choices}, not {link!r}.")
    return Family(name, link)


def takes_family[Result](function: Callable[..., Result]) -> Callable[..., Result]:
    """Where a call has a `family`, give it the `DEFAULTS`, and refuse the Gaussian options."""
    default = inspect.signature(function).parameters["family"].default

    @wraps(function)
    def call(*args: Any, **keywords: Any) -> Result:
        if keywords.get("family", default) is None:
            return function(*args, **keywords)
        for name, reason in GAUSSIAN_ONLY.items():
            usual = DECLARED[name]["default"]
            given = keywords.pop(name, usual)
            if type(given) is not type(usual) or given != usual:
                raise NetregError(
                    f"{option(name)} has no meaning for a binary or count response. {reason}"
                )
        if str(keywords.get("process")).lower() == AUTO:
            raise NetregError(
                f"{option('process', AUTO)} is for continuous responses. Leave it out for Brownian "
                f"motion, or name a process, as in {option('process', 'ou')}."
            )
        return function(*args, **DEFAULTS | keywords)

    return call
