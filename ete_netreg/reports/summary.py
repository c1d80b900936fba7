"""The printed summary of a fit."""

import math
import re
import textwrap
from dataclasses import replace
from typing import Any

import numpy as np
from statsmodels.iolib.summary import summary_params
from statsmodels.iolib.table import SimpleTable
from statsmodels.iolib.tableformatting import fmt_params

from ete_netreg.evolution.processes import OU
from ete_netreg.inference.record import Findings, ParameterRow, Record
from ete_netreg.reports.notes import notes
from ete_netreg.reports.rendering import SecondSummary, Summary

_WIDTH = 78
_COLUMN_WIDTH = 12

#: A table's title, its header, and its rows by name.
type Cells = tuple[str, list[str], dict[str, list[str]]]


def summarise(
    found: Findings,
    yname: str | None,
    xname: list[str] | None,
    title: str | None,
    slim: bool,
    use_t: bool,
) -> Summary:
    record, overall = found.record, found.record.coefficients.overall()
    left = heading(found, yname) | {
        "Df Residuals:": f"{record.df_resid:#6d}",
        "Covariance Type:": record.cov_type,
    }
    right = {
        f"R-squared{'' if record.has_intercept else ' (uncentered)'}:": f"{record.rsquared:.3f}",
        "Adj. R-squared:": f"{record.rsquared_adj:.3f}",
        "F-statistic:": shown(overall.fvalue, ".4g", "-"),
        "Prob (F-statistic):": shown(overall.pvalue, ".3g", "-"),
        **likelihoods(record),
        "Df Model:": f"{overall.rank:#6d}",
    }
    tables = [] if slim else [_evolution_table(found)]
    title = title or "NetworkGLS Regression Results"
    return assembled(found, title, (left, right), xname, use_t, tables, notes(found))


def heading(found: Findings, yname: str | None) -> dict[str, str]:
    record = found.record
    depths = dict.fromkeys(f"{depth:.4g}" for depth in (found.depths.min(), found.depths.max()))
    return {
        "Dep. Variable:": yname or record.response,
        "Process:": record.process + " (auto)" * bool(record.choice),
        "Method:": record.method,
        "Taxa:": f"{record.num_taxa} of {found.match.num_tips} tips",
        "No. Observations:": f"{record.nobs:#6d}",
        "Hybrids:": str(len(found.graph.tags)),
        "Tip depths:": " to ".join(depths),
    }


def likelihoods(record: Record) -> dict[str, str]:
    return {
        "Log-Likelihood:": f"{record.llf:.3f}",
        "AIC:": f"{record.criterion('aic'):.2f}",
        "AICc:": shown(record.criterion("aicc"), ".2f", "-"),
        "BIC:": f"{record.criterion('bic'):.2f}",
    }


def assembled(
    found: Findings,
    title: str,
    sides: tuple[dict[str, str], dict[str, str]],
    xname: list[str] | None,
    use_t: bool,
    tables: list[Cells],
    lines: list[str],
) -> Summary:
    """The heading's two `sides`, the coefficients, a model's own `tables`, and its notes."""
    summary, yname = Summary(), found.record.response
    names = list(found.record.coefficients.names if xname is None else xname)

    def coefficients(fit: Record, title: str | None = None) -> SimpleTable:
        each = fit.coefficients.by_t(use_t).each
        ends = np.column_stack(each.interval(found.alpha))
        columns = None, each.estimate, each.se, each.estimate / each.se, each.pvalues(), ends
        return summary_params(columns, yname, names, found.alpha, use_t, title=title)

    pairs = ([(label, [value]) for label, value in side.items()] for side in sides)
    summary.add_table_2cols(None, title, *pairs, yname, names)
    summary.tables.append(coefficients(found.record))
    width = len(summary.tables[-1].as_text().partition("\n")[0])
    for own, header, rows in tables:
        first = width - len(header) * (_COLUMN_WIDTH + 1)
        layout = fmt_params | {"colwidths": [first, *[_COLUMN_WIDTH] * len(header)]}
        summary.tables.append(
            SimpleTable(list(rows.values()), header, list(rows), own, txt_fmt=layout)
        )
    if found.neutral is not None:
        summary.tables.append(coefficients(found.neutral, "The same model with tau fixed at 0.5"))
    summary.add_extra_txt(["Notes:", *(wrapped_note(*line) for line in enumerate(lines, 1))])
    return summary


def interval_header(alpha: float) -> list[str]:
    return [f"[{alpha / 2:g}", f"{1 - alpha / 2:g}]"]


def summarise2(
    results: Any,
    found: Findings,
    yname: str | None,
    xname: list[str] | None,
    title: str | None,
    float_format: str,
) -> SecondSummary:
    """`results` are statsmodels', which fills the first tables from them."""
    summary, record = SecondSummary(), found.record
    summary.add_base(results, found.alpha, float_format, title, xname, yname)
    values = record.fixed | record.free | {"sigma2": record.sigma2}
    cells = {f"{name}:": "undetermined" if math.isnan(at) else at for name, at in values.items()}
    heading = {"Process:": record.process, "Method:": record.method}
    summary.add_dict(heading | cells, float_format=float_format)
    for number, line in enumerate(notes(replace(found, neutral=None)), 1):
        summary.add_text(f"[{number}] {line}")
    return summary


def shown(value: float, style: str = ".4g", if_undefined: str = "") -> str:
    return if_undefined if math.isnan(value) else format(value, style)


def _marked(row: ParameterRow) -> list[tuple[float, bool]]:
    """The estimate and its interval's ends, each with whether it is at a bound."""
    numbers = row.estimate, row.lower, row.upper
    return list(zip(numbers, (bool(row.bound), *row.ends_at_bound), strict=True))


def _evolution_table(found: Findings) -> Cells:
    def cells(row: ParameterRow, se: float, power: int = 1) -> list[str]:
        best, *ends = (shown(value**power) + "*" * is_bound for value, is_bound in _marked(row))
        return [best or "undetermined", shown(se), *ends]

    rows = {name: [shown(value), "fixed", "", ""] for name, value in found.record.fixed.items()}
    rows |= {name: cells(row, row.se) for name, row in found.parameters.items()}
    rows["sigma2"] = cells(found.parameters["sigma"], math.nan, 2)
    if isinstance(found.process, OU):
        rows["half-life"] = _half_lives(found, str(found.process.parameter))
    title = "Evolutionary parameters, with REML profile intervals (* at a bound)"
    return title, ["estimate", "std err", *interval_header(found.alpha)], rows


def _half_lives(found: Findings, name: str) -> list[str]:
    """The row of the half-life. One that comes from a bound of α is shown as a limit."""

    def half_life(alpha: float) -> str:
        return shown(math.log(2) / alpha if alpha else math.inf)

    if name in found.record.fixed:
        return [half_life(found.record.fixed[name]), "fixed", "", ""]
    alphas = _marked(found.parameters[name])
    if math.isnan(alphas[0][0]):
        return ["undetermined", "", "", ""]
    middle = (alphas[1][0] + alphas[2][0]) / 2
    best, longest, shortest = (
        f"{'>' if alpha < middle else '<'}{half_life(alpha)}*"
        if is_bound and alpha
        else half_life(alpha)
        for alpha, is_bound in alphas
    )
    return [best, "", shortest, longest]


def wrapped_note(number: int, text: str) -> str:
    # Formulas and phrases that users search for are not broken across lines.
    joined = re.sub(r"\S+ = \S+|0\.5 is neutral", lambda found: found[0].replace(" ", "\0"), text)
    lines = textwrap.fill(
        joined,
        _WIDTH,
        initial_indent=f"[{number}] ",
        subsequent_indent="    ",
        break_on_hyphens=False,
    )
    return lines.replace("\0", " ")
