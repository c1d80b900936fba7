"""One table that sets ordinary least squares, the major tree and the network side by side."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from ete_netreg.checks import checked_alpha
from ete_netreg.data.dataset import Dataset, from_table
from ete_netreg.data.formula import users_variables
from ete_netreg.errors import NetregError
from ete_netreg.evolution.parameters import NEUTRAL_TAU
from ete_netreg.evolution.processes import BM, PROCESSES, Process, as_process
from ete_netreg.evolution.validity import prune_for_fit
from ete_netreg.graph.graph import Graph
from ete_netreg.graph.pruning import major_graph
from ete_netreg.inference.averaging import averaged, weighed
from ete_netreg.inference.regression import Regression
from ete_netreg.models.results import NetworkGLSResults
from ete_netreg.options import Options, takes_options
from ete_netreg.parallel import run_tasks
from ete_netreg.reports.printing import PrintsAsTable
lazy from ete_netreg.plots.forest import plot_forest

_TERM_COLUMNS = ("coef", "se", "pvalue")


@dataclass(frozen=True, repr=False)
class Comparison(PrintsAsTable):
    """The models of `compare`, the best by AICc first."""

    table: pd.DataFrame
    #: The fit behind each row of the table; None where it failed.
    results: list[Any]

    def average(self, alpha: float = 0.05) -> pd.DataFrame:
        """The coefficients averaged by weight: coef, se, lower and upper.

        The intervals are those of the mixture of the models, and so allow for the choice.
        """
        weights = self.table["weight"][self.table["weight"] > 0]
        fits = (self.results[row]._record.coefficients for row in weights.index)
        parts = ((own.names, own.each) for own in fits)
        return averaged(parts, weights.to_numpy(), checked_alpha(alpha))

    def plot(self, term: str | None = None, ax: Any = None) -> Any:
        """A forest plot of one coefficient across the models; by default the first slope."""
        return plot_forest(self, term, ax)


@takes_options("process", "tau")
def compare(
    formula: str,
    data: Any,
    network: Any,
    *,
    process: str | Process | Iterable[str | Process] | None = None,
    n_jobs: int | None = None,
    eval_env: Any = None,
    options: Options,
) -> Comparison:
    """Fit one formula, on the same rows, under every model.

    The models are ordinary least squares; each process on the major tree; and each on the
    network, with τ = 0.5 and with τ estimated. `process` is one process or several, by default
    all. `eval_env` is as in statsmodels. A model that cannot be fitted keeps its row, with the
    reason in the column `note`.
    """
    processes, options = _processes(process), replace(options, tau=NEUTRAL_TAU)
    dataset = from_table(formula, data, network, options, users_variables(eval_env))
    models = list(_models(dataset, options, processes))
    rows, results = zip(
        *run_tasks(_fit, models, total=len(models), n_jobs=n_jobs, title="Models"), strict=True
    )
    if not any(results):
        raise NetregError(rows[-1]["note"])

    table = _table(list(rows), dataset, processes, options.estimates_error)
    return Comparison(table.reset_index(drop=True), [results[at] for at in table.index])


def _processes(chosen: str | Process | Iterable[str | Process] | None) -> list[Process]:
    if chosen is None:
        chosen = list(PROCESSES)
    if isinstance(chosen, str) or not isinstance(chosen, Iterable):
        return [as_process(chosen)]
    processes = [as_process(process) for process in chosen]
    if not processes:
        raise NetregError("process is empty. Name at least one, or leave it out for all.")
    return processes


def _table(
    rows: list[dict[str, Any]],
    dataset: Dataset,
    processes: list[Process],
    has_error: bool,
) -> pd.DataFrame:
    """The rows with their AICc weights, the best first, each under its original number."""
    own = dict.fromkeys(process.parameter for process in processes if process.parameter)
    terms = [f"{kind}[{name}]" for name in _slopes(dataset) for kind in _TERM_COLUMNS]
    columns = [
        *("graph", "process", "tau_fixed", "k", "llf", "aic", "aicc", "delta_aicc", "weight"),
        *("rsquared", "tau", *own, "sigma2", *["sigma2_error"] * has_error),
        *(*terms, "rmse", "rmse_loo", "note"),
    ]
    return weighed(pd.DataFrame(rows, columns=columns).astype({"k": "Int64"}))


def _models(
    dataset: Dataset, options: Options, processes: list[Process]
) -> Iterator[tuple[str, Dataset, Options]]:
    graph, taxa, names = dataset.graph, dataset.taxa, dataset.match.taxa
    # A star with equal edges is ordinary least squares, and gives individuals their error term.
    parent = np.concatenate([[-1], np.zeros(len(names), np.int64)])
    star = Graph.from_tree(["", *names], parent, parent + 1.0)
    yield (
        "none",
        replace(dataset, graph=star, taxa=star.tips),
        replace(options, process=BM(), polytomies="hard"),
    )
    has_hybrids = bool(prune_for_fit(graph, taxa, options.inheritance).graph.tags)
    tree = major_graph(graph)
    on_tree = replace(dataset, graph=tree.graph, taxa=np.searchsorted(tree.source, taxa))
    for process in processes:
        yield "tree", on_tree, replace(options, process=process)
        for tau in (NEUTRAL_TAU, None) if has_hybrids else ():
            yield "network", dataset, replace(options, process=process, tau=tau)


def _slopes(dataset: Dataset) -> list[str]:
    design = dataset.response.design
    return list(compress(design.names, design.is_slope)) or design.names


def _fit(graph: str, dataset: Dataset, options: Options) -> tuple[dict[str, Any], Any]:
    process = options.process
    label = process.name if process.value is None and process.bounds is None else repr(process)
    row: dict[str, Any] = {
        "graph": graph,
        "process": "ols" if graph == "none" else label,
        "tau_fixed": options.tau is not None,
    }
    try:
        regression = Regression.of(dataset, options)
        results = NetworkGLSResults.of(regression, is_quiet=True)
    except NetregError as error:
        return row | {"note": str(error)}, None
    record, response = regression.record, dataset.response
    row |= {"k": record.num_params, "sigma2_error": record.sigma2_error}
    row |= record.fixed | record.statistics()
    for name, cells in record.coefficients.table().to_dict("index").items():
        row |= {f"{kind}[{name}]": cells[kind] for kind in _TERM_COLUMNS}
    line = response.design.exog @ record.coefficients.params
    row["rmse"] = math.sqrt(np.mean((response.groups.means(response.endog) - line) ** 2))
    row["rmse_loo"] = math.sqrt((results.loo()["resid"] ** 2).mean())
    row["note"] = "" if graph == "none" else " ".join(record.cautions)
    return row, results
