"""The options of a fit, declared once for every function and command that takes them."""

import inspect
import textwrap
from annotationlib import Format
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from functools import wraps
from typing import Any

from ete_netreg.checks import checked_choice, checked_number
from ete_netreg.errors import NetregError
from ete_netreg.spelling import option

#: What a fit takes in place of a process, to choose between Brownian motion and λ.
AUTO = "auto"
TAU_BOUNDS = (0.0, 10.0)


def _option(default: Any, meaning: str, **flag: Any) -> Any:
    """`flag` is what argparse needs to know. Without it, the command line has its own way."""
    return field(default=default, metadata={"meaning": meaning, "flag": flag})


@dataclass(frozen=True)
class Options:
    """What a user chooses about a fit."""

    taxon: str | None = _option(
        None, "The column of the taxa's names. By default the index, else the one that holds them."
    )
    process: Any = _option(
        AUTO,
        '"auto" is Brownian motion unless the data object, and then Pagel\'s λ. Or give a name, '
        'such as "bm", "lambda" or "ou", or an instance, such as ``Lambda(bounds=(0, 1.3))``.',
    )
    tau: float | None = _option(
        None, "Fix the hybrid parameter; 0.5 is neutral. By default it is estimated.", type=float
    )
    inheritance: str = _option(
        "file",
        "Weigh a hybrid's parents by the file's gamma, or equally.",
        choices=("file", "equal"),
    )
    measurement_error: bool = _option(
        False,
        "Estimate a variance that every row has of its own. Allows several rows per taxon.",
        action="store_true",
    )
    se: Any = _option(
        None, "The column of the response's known standard errors, on its scale.", metavar="COLUMN"
    )
    sd: Any = _option(
        None,
        "The column of standard deviations, if each row's response is a mean of individuals.",
        metavar="COLUMN",
    )
    n: Any = _option(None, "The column of the numbers of those individuals.", metavar="COLUMN")
    within: str = _option(
        "separate",
        "A number that varies within taxa gets two slopes (between and within taxa), or one for "
        "the rows, or one for the taxa's means. A category is taken row by row, except by mean.",
        choices=("separate", "rows", "mean"),
    )
    polytomies: str = _option(
        "soft",
        "Widen the errors for the splits that a polytomy may hide, or take it as real.",
        choices=("soft", "hard"),
    )
    rename: Any = _option(
        None,
        "Turn the tips' names into the table's: a dict, a function, or a file with the old and "
        "the new name in each row.",
    )
    unmatched: str = _option(
        "warn",
        "What to do about tips without a row, and rows without a tip.",
        choices=("warn", "raise", "drop"),
    )
    reml: bool = _option(False, "Use restricted maximum likelihood.", action="store_true")
    cov_type: str = _option(
        "integrated",
        "Allow for the uncertainty of tau and the process's parameter, or take them as known. "
        "Robust types are refused: they change with the arbitrary choice of contrasts.",
        choices=("integrated", "nonrobust"),
    )

    def __post_init__(self) -> None:
        for name, about in DECLARED.items():
            value, flag = getattr(self, name), about["flag"]
            if "choices" in flag:
                checked_choice(name, value, flag["choices"], about["meaning"])
            elif "action" in flag and type(value).__name__ != "bool":  # numpy's has that name too.
                raise NetregError(f"{name} must be True or False, not {value!r}.")
        if self.tau is not None:
            checked_number("tau", self.tau, *TAU_BOUNDS)
        if self.se is not None and not (self.sd is None and self.n is None):
            raise NetregError(
                f"Give either {option('se')}, or {option('sd')} with {option('n')}, not both."
            )
        if (self.sd is None) != (self.n is None):
            raise NetregError(
                f"{option('sd')} and {option('n')} go together. For standard errors of the means, "
                f"use {option('se')}."
            )

    @property
    def estimates_error(self) -> bool:
        """Whether a measurement has an error variance that is not known."""
        return bool(self.measurement_error) or self.sd is not None

    @property
    def allows_several_rows(self) -> bool:
        return self.estimates_error or self.se is not None

    @property
    def error_columns(self) -> list[str]:
        """The columns, or expressions, that `se`, `sd` and `n` name."""
        given = (self.se, self.sd, self.n)
        each = (own.values() if isinstance(own, Mapping) else [own] for own in given)
        return [name for names in each for name in names if isinstance(name, str)]

    @property
    def is_auto(self) -> bool:
        return isinstance(self.process, str) and self.process.lower() == AUTO


DECLARED = {own.name: {"default": own.default, **own.metadata} for own in fields(Options)}

# Keywords that users bring along from statsmodels, from R or from another of our functions.
_INSTEAD = {
    "family": "For a binary or count response use pglm.",
    "exposure": "Write offset(log(effort)) in the formula.",
    "weights": "Give the rows' standard errors as se=.",
    "model": "Name the process as process=.",
}


def takes_options[Result](
    *without: str,
) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    """Give a function each option as a keyword, in its signature and its help too.

    It receives them as one argument, `options`.
    """
    names = [name for name in DECLARED if name not in without]

    def decorate(function: Callable[..., Result]) -> Callable[..., Result]:
        @wraps(function)
        def call(*args: Any, **keywords: Any) -> Result:
            for name in keywords.keys() & foreign:
                raise TypeError(f"{function.__qualname__}() takes no {name}=. {_INSTEAD[name]}")
            given = {name: keywords.pop(name) for name in names if name in keywords}
            return function(*args, options=Options(**given), **keywords)

        signature = inspect.signature(function, annotation_format=Format.STRING)
        foreign = _INSTEAD.keys() - signature.parameters.keys()
        own = [part for part in signature.parameters.values() if part.name != "options"]
        lines = [inspect.getdoc(function) or "", "", "Other Parameters", "----------------"]
        for name in names:
            about, kind = DECLARED[name], inspect.Parameter.KEYWORD_ONLY
            own.append(inspect.Parameter(name, kind, default=about["default"]))
            values = ", ".join(map(repr, about["flag"].get("choices", ())))
            lines.append(f"{name} : {f'{{{values}}}, ' * bool(values)}default {about['default']!r}")
            lines.append(textwrap.indent(textwrap.fill(about["meaning"], 88), "    "))
        vars(call)["__signature__"] = signature.replace(parameters=own)
        call.__doc__ = "\n".join(lines)
        return call

    return decorate
