"""Which of statsmodels' functions may read a fit.

Many take any regression's results, and work on its rows as if they were independent. They offer
a subclass no hook, so the attributes that they start from look at who is reading them.
"""

import re
import sys
from types import FrameType
from typing import Any

from ete_netreg.errors import NetregError

# What is known to be right under any V. All else in statsmodels is refused, new functions too.
_SOUND = re.compile(
    r"""base\.model\. | iolib\. | formula\.
    | regression\.linear_model\.(?!\w+\.(compare_|_is_nested))
    | stats\.contrast\. | stats\.anova\.(?!anova_lm)
    | graphics\.utils\. | graphics\.regressionplots\.
      (abline_plot | plot_ccpr | plot_fit | partial_resids | plot_partial_residuals)""",
    re.VERBOSE,
)
# By a part of the function's full name. The first match counts.
_INSTEAD = {
    "compare_|anova": "Use compare_f_test or compare_lr_test, or compare the fits' aicc.",
    "reset|linear_|breaks_|recursive": "Add the curve or the break to the formula, and use f_test.",
    "influence|leverage|diagnostic": 'Use loo(), or plot("residuals").',
    "sandwich": "Use the default standard errors, or bootstrap().",
    "predstd": "Use predict_taxa(data), or get_prediction for the line.",
    "graphics": 'Use plot("fit", x=...) or plot_ccpr.',
    "": "Fit each regression with pgls, and use its t_test, f_test or bootstrap().",
}


def with_data[Held](held: Held | None) -> Held:
    if held is None:
        raise NetregError("This needs the data, which remove_data() has dropped.")
    return held


def reader() -> tuple[str, FrameType]:
    """For an attribute's getter: who reads it, by its name within statsmodels ("" outside)."""
    frame = sys._getframe(2)
    while frame.f_back and (
        frame.f_globals.get("__name__") == "statsmodels.base.wrapper"
        or frame.f_code.co_name == "__getattr__"
    ):
        frame = frame.f_back
    return _name_of(frame), frame


def _name_of(frame: FrameType) -> str:
    package, _, module = str(frame.f_globals.get("__name__")).partition(".")
    return f"{module}.{frame.f_code.co_qualname}" if package == "statsmodels" else ""


class Guarded:
    """An attribute that is kept from the functions which would ignore V.

    The results' wrapper looks at `model` for whatever it is asked, so that one guards them all.
    An owner for which the usual advice is wrong has its own, as `_instead`.
    """

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __set__(self, instance: Any, value: Any) -> None:
        instance.__dict__[self._name] = value

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        if instance is None:
            return self
        name, frame = reader()
        if name and not _SOUND.match(name) and not _is_plain_f_test(name, frame):
            raise _refusal(frame, getattr(instance, "_instead", ""))
        value = instance.__dict__[self._name]
        return with_data(value) if name.startswith("stats.anova.") else value


def _refusal(frame: FrameType, instead: str) -> NetregError:
    """Named after the function that the user called, rather than its helper or its decorator."""
    names = [_name_of(frame)]
    while frame.f_back and (name := _name_of(frame.f_back)):
        frame = frame.f_back
        if "<locals>" not in name:
            names.append(name)
    function = names[-1].removesuffix(".__init__").rpartition(".")[2]
    cures = (text for part, text in _INSTEAD.items() if re.search(part, " ".join(names)))
    return NetregError(
        f"statsmodels' {function} is refused: it ignores the fitted covariance between taxa. "
        f"{instead or next(cures)}"
    )


def _is_plain_f_test(name: str, frame: FrameType) -> bool:
    """Whether this is ``anova_lm(a, b)``, and its sums of squares give b's own test."""
    if name != "stats.anova.anova_lm" or len(frame.f_locals["args"]) != 2:
        return False
    restricted, full = frame.f_locals["args"]
    processes = {getattr(fit, "process", None) for fit in (restricted, full)}
    if full.cov_type != "nonrobust" or len(processes) > 1:
        return False
    full.compare_f_test(restricted)  # Refuses other rows or another V.
    return not (full.model.estimate.choice and len(full.evo_params))
