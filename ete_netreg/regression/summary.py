"""The printed summary of a fit."""

import copy
import csv
import html
import io
import math
import re
import textwrap
from typing import Any

import numpy as np
from statsmodels.iolib import summary as first_layout
from statsmodels.iolib import summary2 as second_layout
from statsmodels.iolib.table import SimpleTable
from statsmodels.iolib.tableformatting import fmt_params

from ete_netreg.covariance.structure import SHARE
from ete_netreg.formats.tables_writing import as_text_cell
from ete_netreg.regression import notes
from ete_netreg.regression.estimation import Estimate

_WIDTH = 78
_LATEX = {
    "τ": r"$\tau$",
    "σ": r"$\sigma$",
    "²": "$^2$",
    "γ": r"$\gamma$",
    "\\": r"\textbackslash{}",
}


class Summary(first_layout.Summary):
    """statsmodels' summary, in which users' names stay text in every format."""

    def __repr__(self) -> str:
        return self.as_text()

    def as_html(self) -> str:
        safe = copy.deepcopy(self)
        for table in safe.tables:
            table.title = table.title and html.escape(table.title)
            for cell in (cell for row in table for cell in row):
                cell.data = html.escape(html.unescape(str(cell.data)))
        safe.extra_txt = html.escape(self.extra_txt)
        return first_layout.Summary.as_html(safe)

    def as_csv(self) -> str:
        rows = [[str(cell.data).strip() for cell in row] for table in self.tables for row in table]
        rows += [[line.strip()] for line in self.extra_txt.splitlines()]
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(
            [cell if re.fullmatch(r"-[\d.e+-]+", cell) else as_text_cell(cell) for cell in row]
            for row in rows
        )
        return text.getvalue()

    def as_latex(self) -> str:
        safe = copy.copy(self)
        safe.extra_txt = re.sub(
            r"[τσ²γ\\#$%&_{}]", lambda found: _LATEX.get(found[0], f"\\{found[0]}"), self.extra_txt
        )
        return first_layout.Summary.as_latex(safe)


class _SecondSummary(second_layout.Summary):
    def as_html(self) -> str:
        return f"<pre>{html.escape(self.as_text())}</pre>"


def summarise(
    results: Any,
    fit: Estimate,
    yname: str | None,
    xname: list[str] | None,
    title: str | None,
    alpha: float,
    slim: bool,
) -> Summary:
    structure, match = fit.likelihood.structure, results.match
    depths = structure.edges.tip_depth
    left = [
        ("Dep. Variable:", None),
        ("Process:", [structure.process.name]),
        ("Method:", ["REML" if fit.likelihood.reml else "ML"]),
        ("Taxa:", [f"{len(match.taxa)} of {match.num_tips} tips"]),
        ("No. Observations:", None),
        ("Hybrids:", [str(len(structure.graph.tags))]),
        ("Tip depths:", [f"{depths.min():.4g} to {depths.max():.4g}"]),
        ("Df Residuals:", None),
        ("Covariance Type:", [results.cov_type]),
    ]
    right = [
        ("R-squared:", [f"{results.rsquared:.3f}"]),
        ("Adj. R-squared:", [f"{results.rsquared_adj:.3f}"]),
        ("F-statistic:", [f"{results.fvalue:.4g}"]),
        ("Prob (F-statistic):", [f"{results.f_pvalue:.3g}"]),
        ("Log-Likelihood:", [f"{results.llf:.3f}"]),
        ("AIC:", [f"{results.aic:.2f}"]),
        ("AICc:", [f"{results.aicc:.2f}"]),
        ("BIC:", [f"{results.bic:.2f}"]),
        ("Df Model:", None),
    ]
    summary = Summary()
    heading = title or "NetworkGLS Regression Results"
    summary.add_table_2cols(results, heading, left, right, yname, xname)
    summary.add_table_params(results, yname, xname, alpha, results.use_t)
    if not slim:
        summary.tables.append(_evolution_table(results, fit, alpha))
    neutral = None if slim else notes.neutral_refit(results, fit)
    if neutral is not None:
        heading = "The same model with tau fixed at 0.5"
        summary.tables.append(
            first_layout.summary_params(neutral, yname, xname, alpha, results.use_t, title=heading)
        )
    lines = notes.notes(results, fit, neutral, None if slim else alpha)
    summary.add_extra_txt(
        ["Notes:", *(_wrapped(number, line) for number, line in enumerate(lines, 1))]
    )
    return summary


def summarise2(
    results: Any,
    fit: Estimate,
    yname: str | None,
    xname: list[str] | None,
    title: str | None,
    alpha: float,
    float_format: str,
) -> Any:
    summary = _SecondSummary()
    summary.add_base(results, alpha, float_format, title, xname, yname)
    summary.add_dict(
        {f"{name}:": value for name, value in fit.values.items()} | {"sigma2:": fit.sigma2}
    )
    for number, line in enumerate(notes.notes(results, fit, None, alpha), 1):
        summary.add_text(f"[{number}] {line}")
    return summary


def _evolution_table(results: Any, fit: Estimate, alpha: float) -> SimpleTable:
    intervals, errors = results.evo_conf_int(alpha), results.evo_bse
    limits = {axis.name: (0.0,) if axis.slot == SHARE else axis.bounds for axis in fit.axes}
    rows = {}
    for name, value in notes.fixed_parameters(fit).items():
        rows[name] = [f"{value:.4g}", "fixed", "", ""]
    values = fit.values | {"sigma": math.sqrt(fit.sigma2)}
    for (name, value), at_bound in zip(values.items(), [*fit.at_bound, False], strict=True):
        ends = [
            f"{end:.4g}" + "*" * (end in limits.get(name, (0.0,))) for end in intervals.loc[name]
        ]
        error = "" if np.isnan(errors[name]) else f"{errors[name]:.4g}"
        rows[name] = [f"{value:.4g}" + "*" * at_bound, error, *ends]
    rows["sigma2"] = [f"{fit.sigma2:.4g}", "", *(f"{end**2:.4g}" for end in intervals.loc["sigma"])]
    if notes.has_half_life(fit):
        ends = intervals.loc["alpha"].tolist()[::-1] if "alpha" in fit.values else []
        half_lives = [f"{notes.half_life(end):.4g}" for end in ends] or ["", ""]
        rows["half-life"] = [f"{notes.half_life(notes.process_value(fit)):.4g}", "", *half_lives]
    header = ["estimate", "std err", f"[{alpha / 2:g}", f"{1 - alpha / 2:g}]"]
    title = "Evolutionary parameters, with profile intervals (* at a bound)"
    return SimpleTable(list(rows.values()), header, list(rows), title=title, txt_fmt=fmt_params)


def _wrapped(number: int, text: str) -> str:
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
